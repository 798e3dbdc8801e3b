package scripted

import (
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
)

func TestChat(t *testing.T) {
	const (
		tools   = `"tools":[{"type":"function","function":{"name":"Read"}}],`
		opening = `"messages":[{"role":"system","content":"rule"},{"role":"user","content":[{"type":"text","text":"go"}]}`
		result  = `,{"role":"assistant","content":null},{"role":"tool","content":"inside"}`
		call    = `"function":{"arguments":"{\"file_path\":\"/w/a\"}","name":"Read"}`
	)
	m := &Model{Workspace: "/w", Script: spec.Script{
		{When: "break", Then: spec.Script{{Fault: spec.FaultCut}}},
		{When: "rule", Then: spec.Script{{Tool: "Read", Input: []byte(`{"file_path":"a"}`)}}},
		{When: "inside", Then: spec.Script{{Say: "Seen."}}},
	}}
	for _, c := range []struct {
		name, body string
		want, not  []string
	}{
		{"side request", opening, []string{`"content":"Done."`, `"finish_reason":"stop"`}, []string{"tool_calls"}},
		{"call", tools + opening, []string{call, `"finish_reason":"tool_calls"`, `"prompt_tokens":`}, []string{"data:"}},
		{"result", tools + opening + result, []string{`"content":"Seen."`, `"finish_reason":"stop"`}, nil},
		{"streamed", `"stream":true,` + tools + opening, []string{call, `"choices":[]`, `"prompt_tokens":`, "data: [DONE]\n\n"}, nil},
		{"cut", `"stream":true,` + tools + `"messages":[{"role":"user","content":"break"}`,
			[]string{"data: {"}, []string{`"finish_reason":"`, "[DONE]"}},
	} {
		var r Request
		if err := chat().parse([]byte("{"+c.body+"]}"), &r); err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		w := httptest.NewRecorder()
		chat().write(w, r, m.reply(m.move(r), r))
		has := func(part string) bool { return strings.Contains(w.Body.String(), part) }
		if slices.ContainsFunc(c.want, func(part string) bool { return !has(part) }) || slices.ContainsFunc(c.not, has) {
			t.Errorf("%s: got %s", c.name, w.Body)
		}
	}
	if got := string(
		marshal(chat().fail(401, "no")),
	); got != `{"error":{"code":"invalid_api_key","message":"no","type":"invalid_request_error"}}` {
		t.Errorf("got %s", got)
	}
}
