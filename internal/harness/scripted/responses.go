package scripted

import (
	"encoding/json"
	"net/http"
	"strings"
)

// responses is OpenAI's Responses API.
func responses() wireFormat {
	return wireFormat{path: "/responses", parse: parseResponses, write: writeResponses, fail: func(status int, message string) any {
		kind := "invalid_request_error"
		switch {
		case status == http.StatusTooManyRequests && strings.Contains(message, "usage limit"):
			kind = "usage_limit_reached" // only the body distinguishes this from a rate limit
		case status == http.StatusTooManyRequests:
			kind = "rate_limit_error"
		case status >= http.StatusInternalServerError:
			kind = "server_error"
		}
		return object{"error": object{"type": kind, "message": message}}
	}}
}

// A responsesItem is an entry of a request's input.
type responsesItem struct {
	Type, Role      string
	Content, Output content
	Tools           json.RawMessage
}

func parseResponses(body []byte, r *Request) error {
	var in struct {
		Model, Instructions string
		Stream              bool
		Tools, Input        json.RawMessage
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return err
	}
	// The input is either one string or a list of items.
	items := []responsesItem{{}}
	if json.Unmarshal(in.Input, (*string)(&items[0].Content)) != nil {
		if err := json.Unmarshal(in.Input, &items); err != nil {
			return err
		}
	}
	r.Model = in.Model
	r.Stream = in.Stream
	offerResponsesTools(r, in.Tools)
	r.addText(in.Instructions)
	for _, item := range items {
		switch {
		case item.Type == "additional_tools":
			offerResponsesTools(r, item.Tools)
		case item.Role == "assistant" || item.Type == "reasoning" || strings.HasSuffix(item.Type, "_call"):
			r.startTurn()
		default:
			r.addText(string(item.Content + item.Output))
		}
	}
	return nil
}

// offerResponsesTools adds tools to r. A tool in a namespace is named NAMESPACE__TOOL.
func offerResponsesTools(r *Request, definitions json.RawMessage) {
	var tools []struct {
		Type, Name string
		Tools      []struct{ Name string }
	}
	_ = json.Unmarshal(definitions, &tools)
	if len(tools) == 0 { // the request may have no tools
		return
	}
	r.ToolText += string(definitions)
	for _, t := range tools {
		switch {
		case t.Type == "namespace":
			for _, member := range t.Tools {
				r.Tools = append(r.Tools, strings.TrimPrefix(t.Name+"__"+member.Name, "functions__"))
			}
		case t.Name == "":
			r.Tools = append(r.Tools, t.Type)
		default:
			r.Tools = append(r.Tools, t.Name)
		}
	}
}

func writeResponses(w http.ResponseWriter, r Request, out reply) {
	var items []object
	if out.text != "" {
		items = append(items, object{
			"type": "message", "id": "msg_" + out.id, "role": "assistant", "status": "completed",
			"content": []object{{"type": "output_text", "text": out.text, "annotations": []object{}}},
		})
	}
	if c := out.call; c != nil {
		item := object{"id": "fc_" + out.id, "call_id": "call_" + out.id, "name": c.Tool, "status": "completed"}
		if c.Text != "" {
			item["type"] = "custom_tool_call"
			item["input"] = c.Text
		} else {
			item["type"] = "function_call"
			item["arguments"] = string(c.Input)
		}
		if c.Namespace != "" {
			item["namespace"] = c.Namespace
		}
		items = append(items, item)
	}
	response := object{"id": "resp_" + out.id, "object": "response", "model": r.Model, "status": "in_progress", "output": []object{}}
	if r.Stream {
		sendEvent(w, object{"type": "response.created", "response": response})
	}
	response["status"] = "completed"
	response["output"] = items
	response["usage"] = object{"input_tokens": out.input, "output_tokens": out.output, "total_tokens": out.input + out.output}
	switch {
	case out.cut && !r.Stream:
		panic(http.ErrAbortHandler)
	case out.cut:
	case !r.Stream:
		writeJSON(w, http.StatusOK, response)
	default:
		for i, item := range items {
			sendEvent(w, object{"type": "response.output_item.added", "output_index": i, "item": item})
			if item["type"] == "message" {
				sendEvent(w, object{"type": "response.output_text.delta", "output_index": i, "item_id": item["id"], "delta": out.text})
			}
			sendEvent(w, object{"type": "response.output_item.done", "output_index": i, "item": item})
		}
		sendEvent(w, object{"type": "response.completed", "response": response})
	}
}
