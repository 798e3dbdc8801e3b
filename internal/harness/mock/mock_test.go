package mock

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func TestExpectations(t *testing.T) {
	const input = `{"s": "Yes", "n": 2, "o": {"list": [true, null]}}`
	for met, all := range map[bool][]spec.Expectation{
		true: {
			{Field: "s", Type: "string"}, {Field: "o.list.0", Type: "boolean"}, {Field: "o.list", Type: "array"},
			{Field: "n", OneOf: []string{"1", "2"}}, {Field: "s", Pattern: "^y", Flags: "i"},
		},
		false: {
			{Field: "n", Type: "string"}, {Field: "o.list.1", Type: "object"}, {Field: "o.list.2", Type: "number"},
			{Field: "s", OneOf: []string{"yes"}}, {Field: "s", Pattern: "^y"}, {Field: "absent", Pattern: ".*"},
		},
	} {
		for _, e := range all {
			if reason, err := violation(e, []byte(input)); err != nil || (reason == "") != met {
				t.Errorf("%+v: %q, %v", e, reason, err)
			}
		}
	}
}

func TestFill(t *testing.T) {
	m := spec.Mock{
		Body:  "{{input.a}} {{input.o}} [{{input.no}}] {{file:fixtures/{input.o.k}.txt}}",
		Files: map[string]string{"fixtures/2.txt": "{{input.a}}"},
	}
	if got, err := fill(m, []byte(`{"a": "{{input.o}}", "o": {"k": 2}}`)); err != nil || got != `{{input.o}} {"k":2} [] {{input.a}}` {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := fill(m, []byte(`{"o": {"k": "../x"}}`)); err == nil {
		t.Error("a missing file was included")
	}
}

func TestAgentMocks(t *testing.T) {
	for _, row := range []struct {
		reply   string
		err     error
		asked   int
		end     trace.End
		message string
	}{
		{"fine", nil, 3, trace.Aborted, "mock s/t: more than 4 calls"},
		{"ERROR: busy", nil, 3, trace.Aborted, "mock s/t: more than 4 calls"},
		{"ABORT: too far", nil, 1, trace.Aborted, "mock s/t: too far"},
		{"", errors.New("overloaded"), 1, trace.APIError, "mock s/t: overloaded"},
	} {
		var asked, stops int
		recorded := []spec.Recording{{Input: []byte(`{"a":1}`), Output: "recorded", Verdict: spec.MockOK}}
		s := Set{
			Mocks:    []spec.Mock{{Server: "s", Tool: "t", Agent: true, AbortWhen: "ever", Recordings: recorded}},
			MaxTurns: 1,
			Stop:     func() { stops++ },
		}
		s.Ask = func(_ context.Context, q spec.Question) (string, error) {
			asked++
			if !strings.Contains(q.Prompt, "recorded") {
				t.Errorf("the earlier call is not in %q", q.Prompt)
			}
			return row.reply, row.err
		}
		for range 6 {
			s.Call(t.Context(), "mcp__s__t", []byte(`{"a": 1}`))
		}
		var got trace.Trace
		s.Finish(&got)
		if asked != row.asked || stops != 1 || got.End != row.end || !strings.HasPrefix(got.Message, row.message) {
			t.Errorf("%q: asked %d times, stopped %d times, %+v", row.reply, asked, stops, got.Summary)
		}
	}
}
