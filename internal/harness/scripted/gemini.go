package scripted

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
)

// gemini is Google's generateContent and streamGenerateContent.
func gemini() wireFormat {
	return wireFormat{path: "generatecontent", parse: parseGemini, write: writeGemini, fail: func(status int, message string) any {
		kind := map[int]string{
			400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED",
			404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE",
		}[status]
		return object{"error": object{"code": status, "message": message, "status": cmp.Or(kind, "INTERNAL")}}
	}}
}

type geminiContent struct {
	Role  string
	Parts []struct {
		Text             string
		FunctionResponse struct{ Response map[string]content }
	}
}

func (c geminiContent) text() string {
	var texts []string
	for _, part := range c.Parts {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
		response := part.FunctionResponse.Response
		for _, key := range slices.Sorted(maps.Keys(response)) {
			texts = append(texts, string(response[key]))
		}
	}
	return strings.Join(texts, "\n")
}

func parseGemini(body []byte, r *Request) error {
	var in struct {
		SystemInstruction geminiContent
		Contents          []geminiContent
		Tools             json.RawMessage
	}
	if err := json.Unmarshal(body, &in); err != nil {
		return err
	}
	model, method, _ := strings.Cut(path.Base(r.Path), ":")
	r.Model = model
	r.Stream = method == "streamGenerateContent"
	r.ToolText = string(in.Tools)
	var tools []struct{ FunctionDeclarations []struct{ Name string } }
	_ = json.Unmarshal(in.Tools, &tools) // the request may have no tools
	for _, group := range tools {
		for _, t := range group.FunctionDeclarations {
			r.Tools = append(r.Tools, t.Name)
		}
	}
	r.addText(in.SystemInstruction.text())
	for _, c := range in.Contents {
		if c.Role == "model" {
			r.startTurn()
		} else {
			r.addText(c.text())
		}
	}
	return nil
}

// A geminiSchema is the shape of the JSON that a request asks for.
type geminiSchema struct {
	Type       string
	Enum       []json.RawMessage
	Properties map[string]geminiSchema
}

// example returns the simplest value that matches the schema.
func (s geminiSchema) example() any {
	if len(s.Enum) > 0 {
		return s.Enum[0]
	}
	switch strings.ToLower(s.Type) {
	case "object":
		fields := object{}
		for name, field := range s.Properties {
			fields[name] = field.example()
		}
		return fields
	case "array":
		return []any{}
	case "integer", "number":
		return 1
	case "boolean":
		return false
	}
	return "scripted"
}

// geminiSideReply answers a request for JSON that matches a schema. The CLI makes such requests for itself,
// for example to choose a model, and repeats them until the reply matches.
func geminiSideReply(body []byte) (text string, ok bool) {
	var in struct {
		GenerationConfig struct{ ResponseJSONSchema, ResponseSchema *geminiSchema }
	}
	_ = json.Unmarshal(body, &in) // any part of the schema that fails to decode is answered with a string
	schema := cmp.Or(in.GenerationConfig.ResponseJSONSchema, in.GenerationConfig.ResponseSchema)
	if schema == nil {
		return "", false
	}
	return string(marshal(schema.example())), true
}

func writeGemini(w http.ResponseWriter, r Request, out reply) {
	if text, ok := geminiSideReply(r.Body); ok {
		out.text = text
		out.call = nil
		out.cut = false
	}
	if out.call == nil && slices.Contains(r.Tools, "complete_task") { // a subagent cannot finish with text
		out.call = &Call{Tool: "complete_task", Input: marshal(object{"result": object{"response": out.text}})}
	}
	var parts []object
	if out.text != "" {
		parts = append(parts, object{"text": out.text})
	}
	if c := out.call; c != nil && !out.cut {
		parts = append(parts, object{"functionCall": object{"id": "call_" + out.id, "name": c.Tool, "args": c.Input}})
	}
	candidate := object{"index": 0, "content": object{"role": "model", "parts": parts}}
	response := object{"responseId": "resp_" + out.id, "modelVersion": r.Model, "candidates": []object{candidate}}
	if !out.cut {
		candidate["finishReason"] = "STOP"
		response["usageMetadata"] = object{
			"promptTokenCount":     out.input,
			"candidatesTokenCount": out.output,
			"totalTokenCount":      out.input + out.output,
		}
	}
	switch {
	case r.Stream:
		sendEvent(w, response)
	case out.cut:
		panic(http.ErrAbortHandler)
	default:
		writeJSON(w, http.StatusOK, response)
	}
}
