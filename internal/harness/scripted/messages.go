package scripted

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"
)

// messages is Anthropic's Messages API.
func messages() wireFormat {
	return wireFormat{path: "/v1/messages", parse: parseMessages, write: writeMessages, fail: func(status int, message string) any {
		kind := map[int]string{
			400: "invalid_request_error", 401: "authentication_error", 403: "permission_error",
			404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error",
		}[status]
		if kind == "" {
			kind = "api_error"
		}
		return object{"type": "error", "error": object{"type": kind, "message": message}}
	}}
}

func parseMessages(body []byte, r *Request) error {
	var in struct {
		Model    string
		Stream   bool
		System   content
		Tools    json.RawMessage
		Messages []roleMessage
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return err
	}
	r.Model = in.Model
	r.Stream = in.Stream
	r.ToolText = string(in.Tools)
	var tools []struct{ Name string }
	_ = json.Unmarshal(in.Tools, &tools) // the request may have no tools
	for _, t := range tools {
		r.Tools = append(r.Tools, t.Name)
	}
	r.addText(string(in.System))
	r.addMessages(in.Messages)
	return nil
}

func writeMessages(w http.ResponseWriter, r Request, out reply) {
	type block struct{ whole, start, delta object }
	var blocks []block
	stop := "end_turn"
	if out.text != "" {
		blocks = append(blocks, block{
			whole: object{"type": "text", "text": out.text},
			start: object{"type": "text", "text": ""},
			delta: object{"type": "text_delta", "text": out.text},
		})
	}
	if c := out.call; c != nil {
		use := func(input any) object {
			return object{"type": "tool_use", "id": "toolu_" + out.id, "name": c.Tool, "input": input}
		}
		blocks = append(blocks, block{
			whole: use(c.Input),
			start: use(object{}),
			delta: object{"type": "input_json_delta", "partial_json": string(c.Input)},
		})
		stop = "tool_use"
	}
	whole := []object{}
	message := object{
		"id": "msg_" + out.id, "type": "message", "role": "assistant", "model": r.Model, "content": whole, "stop_reason": nil,
		"usage": object{"input_tokens": out.input, "output_tokens": out.output},
	}
	if !r.Stream {
		if out.cut {
			panic(http.ErrAbortHandler)
		}
		for _, b := range blocks {
			whole = append(whole, b.whole)
		}
		message["content"] = whole
		message["stop_reason"] = stop
		writeJSON(w, http.StatusOK, message)
		return
	}
	sendEvent(w, object{"type": "message_start", "message": message})
	for i, b := range blocks {
		sendEvent(w, object{"type": "content_block_start", "index": i, "content_block": b.start})
		if out.cut {
			return
		}
		sendEvent(w, object{"type": "content_block_delta", "index": i, "delta": b.delta})
		sendEvent(w, object{"type": "content_block_stop", "index": i})
	}
	sendEvent(w, object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": out.output}})
	sendEvent(w, object{"type": "message_stop"})
}

// limitHeaders sets the headers that say that a subscription's allowance is used up until reset.
func limitHeaders(h http.Header, reset time.Time) {
	h.Set("anthropic-ratelimit-unified-status", "rejected")
	h.Set("anthropic-ratelimit-unified-representative-claim", "five_hour")
	h.Set("anthropic-ratelimit-unified-reset", strconv.FormatInt(reset.Unix(), 10))
}
