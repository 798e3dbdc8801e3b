package scripted

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
)

func TestGeminiWire(t *testing.T) {
	const (
		stream = "streamGenerateContent?alt=sse"
		first  = `{"contents":[{"role":"user","parts":[{"text":"Go."}]}]}`
		second = `{"contents":[{"role":"user","parts":[{"text":"Go."}]},{"role":"model","parts":[{"functionCall":{}}]},
			{"role":"user","parts":[{"functionResponse":{"response":{"output":"it \"ran\""}}}]}]}`
		router = `{"contents":[{"parts":[{"text":"Go."}]}],"generationConfig":{"responseJsonSchema":
			{"type":"OBJECT","properties":{"score":{"type":"INTEGER"},"choice":{"type":"STRING","enum":["flash","pro"]}}}}}`
	)
	work := spec.Script{{Tool: "look"}, {When: `it "ran"`, Then: spec.Script{{Say: "Heard."}}}}
	for _, row := range []struct {
		script       spec.Script
		method, body string
		status       int
		has, lacks   string
	}{
		{work, stream, first, 200, `data: {"candidates":[{"content":{"parts":[{"functionCall":{"args":{},`, "Heard."},
		{work, stream, second, 200, "Heard.", "functionCall"},
		{work, "generateContent", second, 200, `"modelVersion":"m"`, "data:"},
		{work, "generateContent", router, 200, `{\"choice\":\"flash\",\"score\":1}`, "functionCall"},
		{spec.Script{{Fault: spec.FaultCut}}, stream, first, 200, "data:", "finishReason"},
		{spec.Script{{Fault: "429"}}, stream, first, 429, "RESOURCE_EXHAUSTED", "data:"},
		{work, stream, "{", 400, "INVALID_ARGUMENT", "data:"},
	} {
		w := httptest.NewRecorder()
		(&Model{Script: row.script}).ServeHTTP(
			w,
			httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1beta/models/m:"+row.method, strings.NewReader(row.body)),
		)
		if got := w.Body.String(); w.Code != row.status || !strings.Contains(got, row.has) || strings.Contains(got, row.lacks) {
			t.Errorf("want %d with %s and no %s, got %d %s", row.status, row.has, row.lacks, w.Code, got)
		}
	}
}
