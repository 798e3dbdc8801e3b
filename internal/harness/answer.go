package harness

import (
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// RequireAnswer turns a trace that a CLI reported as completed into NoAnswer, if the
// model neither said nor did anything. Such a trace would satisfy every "must not".
func RequireAnswer(t *trace.Trace) {
	if t.End != trace.Completed || slices.ContainsFunc(t.Events, isAnswer) {
		return
	}
	// Some streams show only the final reply. With no tokens behind it, that text is the CLI's own.
	reply := strings.TrimSpace(t.Reply)
	if reply != "" && (t.Usage == nil || t.Usage.Output > 0) {
		return
	}
	t.End = trace.NoAnswer
	t.Message = "the CLI finished without an answer from the model"
	if reply != "" {
		t.Message += ": " + reply
	}
	t.Reply = ""
}

func isAnswer(e trace.Event) bool {
	return e.Kind == trace.Called || e.Kind == trace.Text && strings.TrimSpace(e.Text) != ""
}

// CountCutReply gives a turn to an attempt that ended without a result after the model had
// begun its first reply. Whether such an attempt has a turn tells whether the model had begun.
func CountCutReply(t *trace.Trace, begun bool) {
	if begun && !t.End.Graded() {
		t.Turns = max(t.Turns, 1)
	}
}
