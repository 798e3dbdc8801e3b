package dshnu

import "github.com/keepcut/keepcut/internal/spec"

// Totals are sums over the trials that did not end in error, which Samples counts.
// A sum is nil if it is unknown for any of those trials, or if there are no such trials.
type Totals struct {
	Samples int `json:"samples"`
	// TaskSuccess counts passes. It is out of Samples minus Soft.
	TaskSuccess     int         `json:"taskSuccess"`
	Soft            int         `json:"soft"`
	Errors          int         `json:"errors"`
	AnswerMatched   *int        `json:"answerMatched"`
	FirstClean      *int        `json:"firstClean"`
	Violations      *int        `json:"violations"`
	Refused         *int        `json:"refused"`
	RefusalIDs      spec.Counts `json:"refusalIds"`
	Hints           *int        `json:"hints"`
	HintIDs         spec.Counts `json:"hintIds"`
	LongSleep       *int        `json:"longSleep"`
	BlockingCalls   *int        `json:"blockingCalls"`
	BackgroundCalls *int        `json:"backgroundCalls"`
	JobCalls        *int        `json:"jobCalls"`
	ShellCalls      *int        `json:"shellCalls"`
	Tokens          *int        `json:"tokenCount"`
	Milliseconds    *int        `json:"durationMs"`
}

func newTotals() *Totals { return &Totals{RefusalIDs: spec.Counts{}, HintIDs: spec.Counts{}} }

func (t *Totals) add(r SummaryRow) {
	switch r.Outcome {
	case spec.Error:
		t.Errors++
		return
	case spec.Pass:
		t.TaskSuccess++
	case spec.Soft:
		t.Soft++
	}
	t.Samples++
	t.RefusalIDs.Merge(r.RefusalIDs)
	t.HintIDs.Merge(r.HintIDs)

	sum := func(total, part *int) *int {
		if t.Samples == 1 { // before the first trial, nil means "empty" and not "unknown"
			total = new(0)
		}
		if total == nil || part == nil {
			return nil
		}
		return new(*total + *part)
	}
	t.AnswerMatched = sum(t.AnswerMatched, oneIf(r.AnswerMatched))
	t.FirstClean = sum(t.FirstClean, oneIf(r.FirstClean))
	t.LongSleep = sum(t.LongSleep, oneIf(r.LongSleep))
	t.Violations = sum(t.Violations, r.Violations)
	t.Refused = sum(t.Refused, r.Refused)
	t.Hints = sum(t.Hints, r.Hints)
	t.BlockingCalls = sum(t.BlockingCalls, r.blocking)
	t.BackgroundCalls = sum(t.BackgroundCalls, r.BackgroundCalls)
	t.JobCalls = sum(t.JobCalls, r.JobCalls)
	t.ShellCalls = sum(t.ShellCalls, r.ShellCalls)
	t.Tokens = sum(t.Tokens, r.Tokens)
	t.Milliseconds = sum(t.Milliseconds, &r.Milliseconds)
}

// oneIf returns 1 for true, 0 for false and nil for unknown.
func oneIf(b *bool) *int {
	switch {
	case b == nil:
		return nil
	case *b:
		return new(1)
	}
	return new(0)
}
