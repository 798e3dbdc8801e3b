package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
)

// chat is OpenAI's Chat Completions API, which many other providers serve too.
func chat() wireFormat {
	return wireFormat{path: "/chat/completions", parse: parseChat, write: writeChat, fail: func(status int, message string) any {
		kind := "invalid_request_error"
		code := map[int]any{401: "invalid_api_key", 429: "rate_limit_exceeded"}[status]
		if status >= http.StatusInternalServerError {
			kind = "server_error"
		}
		return object{"error": object{"type": kind, "code": code, "message": message}}
	}}
}

func parseChat(body []byte, r *Request) error {
	var in struct {
		Model    string
		Stream   bool
		Tools    json.RawMessage
		Messages []roleMessage
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return err
	}
	r.Model = in.Model
	r.Stream = in.Stream
	r.ToolText = string(in.Tools)
	var tools []struct{ Function struct{ Name string } }
	_ = json.Unmarshal(in.Tools, &tools) // the request may have no tools
	for _, t := range tools {
		r.Tools = append(r.Tools, t.Function.Name)
	}
	r.addMessages(in.Messages)
	return nil
}

func writeChat(w http.ResponseWriter, r Request, out reply) {
	// A request with no tools is one that the CLI makes for itself, for example to get a title, and needs a text reply.
	if len(r.Tools) == 0 {
		out.call = nil
		out.text = cmp.Or(out.text, "Done.")
	}
	message := object{"role": "assistant", "content": out.text}
	finish := "stop"
	if c := out.call; c != nil && !out.cut {
		message["tool_calls"] = []object{{
			"index": 0, "id": "call_" + out.id, "type": "function", "function": object{"name": c.Tool, "arguments": string(c.Input)},
		}}
		finish = "tool_calls"
	}
	usage := object{"prompt_tokens": out.input, "completion_tokens": out.output, "total_tokens": out.input + out.output}
	completion := func(kind string, usage object, choices ...object) object {
		return object{
			"id": "chatcmpl-" + out.id, "object": kind, "created": 0, "model": r.Model, "choices": append([]object{}, choices...), "usage": usage,
		}
	}
	if !r.Stream {
		if out.cut {
			panic(http.ErrAbortHandler)
		}
		writeJSON(w, http.StatusOK, completion("chat.completion", usage, object{"index": 0, "message": message, "finish_reason": finish}))
		return
	}
	const chunk = "chat.completion.chunk"
	sendEvent(w, completion(chunk, nil, object{"index": 0, "delta": message, "finish_reason": nil}))
	if out.cut {
		return
	}
	sendEvent(w, completion(chunk, nil, object{"index": 0, "delta": object{}, "finish_reason": finish}))
	sendEvent(w, completion(chunk, usage))
	fmt.Fprint(w, "data: [DONE]\n\n")
}
