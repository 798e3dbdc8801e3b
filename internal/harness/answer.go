package harness

import (
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// RequireAnswer changes a completed trace to NoAnswer if the model neither said nor did anything.
// Such a trace would otherwise satisfy every "must not". Stream.End calls RequireAnswer for every trial.
// A parser calls it too if a later step depends on the End, or if the parser also reads logs.
func RequireAnswer(t *trace.Trace) {
	if t.End != trace.Completed || slices.ContainsFunc(t.Events, isAnswer) {
		return
	}
	// Some streams show only the final reply. If no output tokens were counted, the CLI wrote that text, not the model.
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

// CountCutReply counts one turn for an attempt that broke off during the model's first reply.
// begun says whether the model had started that reply. For an attempt that is not graded,
// the rest of keepcut takes Turns > 0 to mean that the model had begun to answer.
func CountCutReply(t *trace.Trace, begun bool) {
	if begun && !t.End.Graded() {
		t.Turns = max(t.Turns, 1)
	}
}
