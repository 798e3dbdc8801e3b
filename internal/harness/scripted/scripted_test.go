package scripted

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/spec"
)

func TestNext(t *testing.T) {
	script := spec.Script{
		{When: "run the tests", Then: spec.Script{{Tool: "Bash"}}, Else: spec.Script{{Tool: "Read"}}},
		{WhenMatches: `fail(ed)?`, Then: spec.Script{{Say: "Broken."}}},
		{Tool: "Write"},
	}
	for turns, want := range map[string]string{
		"run the\n  tests":         "Bash",
		"hello":                    "Read",
		"run the tests|FAILED":     "Broken.",
		"run the tests|FAILED|and": "Done.",
		"hello|ok":                 "Write",
		"hello|ok|FAILED":          "Done.", // the branch was judged a turn earlier
	} {
		if m := Next(script, 1, strings.Split(turns, "|")); m.Tool+m.Say != want {
			t.Errorf("%q: got %+v, want %s", turns, m, want)
		}
	}
}

func TestChanceFollowsTheSeed(t *testing.T) {
	script := spec.Script{{Chance: new(0.3), Then: spec.Script{{Tool: "A"}, {Tool: "A"}}, Else: spec.Script{{Tool: "B"}, {Tool: "B"}}}}
	taken := 0
	for seed := range uint64(2000) {
		first := Next(script, seed, []string{""}).Tool
		if second := Next(script, seed, []string{"", ""}).Tool; second != first {
			t.Fatalf("seed %d: %s, then %s", seed, first, second)
		}
		if first == "A" {
			taken++
		}
	}
	if taken < 530 || taken > 670 {
		t.Errorf("taken %d times in 2000, want about 600", taken)
	}
}

func TestAnchor(t *testing.T) {
	for input, want := range map[string]string{
		``:                          `{}`,
		`{"z":1,"file_path":"a/b"}`: `{"z":1,"file_path":"/w/a/b"}`,
		`{"file_path": "a"}`:        `{"file_path":"/w/a"}`,
		`{"file_path":"/a"}`:        `{"file_path":"/a"}`,
		`{"command":"ls"}`:          `{"command":"ls"}`,
	} {
		if got := string(Anchor([]byte(input), "/w")); got != want {
			t.Errorf("%s: got %s, want %s", input, got, want)
		}
	}
}

func post(m *Model, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	m.ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	return w
}

func TestMessages(t *testing.T) {
	const opening = `"model":"m","system":[{"type":"text","text":"rule"}],"messages":[{"role":"user","content":"go"}`
	m := &Model{Workspace: "/w", Script: spec.Script{
		{When: "rule", Then: spec.Script{{Say: "Looking.", Tool: "Read", Input: []byte(`{"file_path":"a"}`)}}},
		{When: "inside", Then: spec.Script{{Say: "Seen."}}},
	}}
	type block struct {
		Type, Text, Name string
		Input            map[string]string
	}
	type message struct {
		Model   string
		Stop    string `json:"stop_reason"`
		Content []block
	}
	for rest, want := range map[string]message{
		``: {"m", "tool_use", []block{
			{Type: "text", Text: "Looking."},
			{Type: "tool_use", Name: "Read", Input: map[string]string{"file_path": "/w/a"}},
		}},
		`,{"role":"assistant","content":"a"},{"role":"assistant","content":"b"},` +
			`{"role":"user","content":[{"type":"tool_result","content":[{"type":"text","text":"inside"}]}]},{"role":"system","content":"c"}`: {
			"m", "end_turn", []block{{Type: "text", Text: "Seen."}},
		},
	} {
		var got message
		err := json.Unmarshal(post(m, "/v1/messages?beta=true", "{"+opening+rest+"]}").Body.Bytes(), &got)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("error %v (-want +got):\n%s", err, diff)
		}
	}

	w := post(m, "/v1/messages", `{"stream":true,`+opening+"]}")
	const oneBlock = "content_block_start content_block_delta content_block_stop "
	names := regexp.MustCompile(`event: (\w+)\ndata: \{.*\}\n\n`).ReplaceAllString(w.Body.String(), "$1 ")
	if names != "message_start "+oneBlock+oneBlock+"message_delta message_stop " || w.Header().Get("Content-Type") != "text/event-stream" ||
		!strings.Contains(w.Body.String(), `"partial_json":"{\"file_path\":\"/w/a\"}"`) {
		t.Errorf("streamed %s", w.Body)
	}
}

func TestFaults(t *testing.T) {
	const body = `{"stream":true,"messages":[{"role":"user","content":"go"}]}`
	for _, c := range []struct {
		fault, path, body string
		status            int
		want              string
	}{
		{"401", "/v1/messages", body, 401, "authentication_error"},
		{spec.FaultUsageLimit, "/v1/messages", body, 429, "rate_limit_error"},
		{spec.FaultCut, "/v1/messages", body, 200, "content_block_start"},
		{"", "/v1/messages", "{", 400, "invalid_request_error"},
		{"", "/other", body, 404, ""},
	} {
		w := post(&Model{Script: spec.Script{{Fault: c.fault}}}, c.path, c.body)
		if got := w.Body.String(); w.Code != c.status || !strings.Contains(got, c.want) || strings.Contains(got, "message_stop") {
			t.Errorf("%+v: got %d %s", c, w.Code, got)
		}
	}
}

func TestSubagentDoesNotReplayTheScript(t *testing.T) {
	m := &Model{Script: spec.Script{{Tool: "Agent", Input: []byte(`{"prompt":"look around"}`)}}}
	if got := post(
		m,
		"/v1/messages",
		`{"messages":[{"role":"user","content":"look around"}]}`,
	).Body.String(); !strings.Contains(
		got,
		"Done.",
	) {
		t.Errorf("got %s", got)
	}
}
