package scripted

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
)

func TestResponsesRequest(t *testing.T) {
	var r Request
	err := parseResponses([]byte(`{"model":"m","instructions":"base","tools":[{"type":"web_search"}],"input":[
		{"type":"additional_tools","role":"developer","tools":[{"type":"namespace","name":"functions","tools":[{"name":"exec"}]}]},
		{"role":"user","content":[{"type":"input_text","text":"ask"}]},
		{"type":"message","role":"assistant","content":"said"},
		{"type":"function_call","name":"exec"},
		{"type":"function_call_output","output":"answer"}]}`), &r)
	if err != nil || len(r.Turns) != 2 || Flatten(r.Turns[0]) != "base ask" || Flatten(r.Turns[1]) != "answer" ||
		!slices.Equal(r.Tools, []string{"web_search", "exec"}) {
		t.Errorf("turns %q, tools %q: %v", r.Turns, r.Tools, err)
	}
}

func TestResponsesReplies(t *testing.T) {
	for _, row := range []struct {
		move       spec.Move
		status     int
		has, lacks string
	}{
		{spec.Move{Say: "Hello."}, 200, "response.completed", "function_call"},
		{spec.Move{Tool: "look"}, 200, `"arguments":"{}"`, "output_text"},
		{spec.Move{Fault: spec.FaultCut}, 200, "response.created", "response.completed"},
		{spec.Move{Fault: "429"}, 429, "rate_limit_error", "usage_limit"},
		{spec.Move{Fault: spec.FaultUsageLimit}, 429, "usage_limit_reached", "rate_limit"},
	} {
		w := httptest.NewRecorder()
		m := &Model{Script: spec.Script{row.move}}
		m.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/v1/responses", strings.NewReader(`{"stream":true,"input":"Go."}`)))
		if body := w.Body.String(); w.Code != row.status || !strings.Contains(body, row.has) || strings.Contains(body, row.lacks) {
			t.Errorf("%+v: %d %s", row.move, w.Code, body)
		}
	}
}
