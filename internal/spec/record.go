package spec

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Schema numbers the format of everything that a run stores.
const Schema = 1

// An Outcome is the result of a trial, or of one grader.
type Outcome string

// The outcomes. Soft and Error never count as a pass or a fail.
const (
	Pass  Outcome = "pass"
	Fail  Outcome = "fail"
	Soft  Outcome = "soft"  // the harness showed too little to tell, or a contract's situation never arose
	Error Outcome = "error" // the trial says nothing about the agent
)

// A Record is the result of one trial.
type Record struct {
	Schema int `json:"schema"`
	Order
	Key     Digest  `json:"key"`
	Outcome Outcome `json:"outcome"`
	// Verdict is the outcome that a failed cleanup turned into Error.
	Verdict Outcome `json:"verdict_before_cleanup,omitempty"`
	// EndBeforeCleanup is how the agent had ended in such a trial.
	EndBeforeCleanup trace.End `json:"end_before_cleanup,omitempty"`
	// Attempts has at least one entry. The last one decided the outcome.
	Attempts []Attempt `json:"attempts"`
	Findings []Finding `json:"findings,omitempty"`
	// Rules holds a finding for each rule grader: Followed, Broken, DidNotApply or Soft. They have no part in Outcome.
	Rules    []Finding `json:"rules,omitempty"`
	Measures Measures  `json:"measures,omitzero"`
	// Trace names a blob that holds a trace.Trace, and Changes one that holds a
	// list of Change. Either is "" if there was nothing to store.
	Trace   Digest `json:"trace,omitempty"`
	Changes Digest `json:"changes,omitempty"`
	// Workspace is where a failed trial's files are, relative to the run's folder.
	Workspace string `json:"workspace,omitempty"`
	// Serial is the number of the trial's last attempt among all that the run started, from 1.
	Serial int `json:"serial,omitempty"`
	// Origin is RUN/ID for a trial that was taken from another run.
	Origin string `json:"origin,omitempty"`
}

// Last returns the attempt that decided the outcome.
func (r Record) Last() Attempt { return r.Attempts[len(r.Attempts)-1] }

// Score returns the weight of the graders that passed as a share of all, and false
// if some grader could not tell. An agent that did not finish scores 0.
func (r Record) Score() (float64, bool) {
	if r.Last().End != trace.Completed {
		return 0, r.Outcome == Fail
	}
	var passed, all float64
	for _, f := range r.Findings {
		weight := cmp.Or(f.Weight, 1)
		switch {
		case f.Indicator: // not scored
		case f.Outcome == Pass:
			passed += weight
			all += weight
		case f.Outcome == Fail:
			all += weight
		default:
			return 0, false
		}
	}
	return passed / max(all, math.SmallestNonzeroFloat64), all > 0
}

// An Attempt is one start of the agent.
type Attempt struct {
	trace.Summary
	// Seconds is how long the agent ran.
	Seconds float64 `json:"seconds"`
	// Untimed means that Seconds is unknown, as in an older tool's results.
	Untimed bool `json:"untimed,omitempty"`
	// Started is when the attempt began.
	Started time.Time `json:"started,omitzero"`
	// JudgeCost is the part of Cost that went to judges and to mocks that a model plays.
	JudgeCost float64 `json:"judge_cost_usd,omitempty"`
	// JudgeEstimated and JudgeAssumedCost are to JudgeCost what Estimated and AssumedCost are to Cost.
	JudgeEstimated   bool    `json:"judge_cost_estimated,omitempty"`
	JudgeAssumedCost float64 `json:"judge_assumed_cost_usd,omitempty"`
	// JudgeTestCost is the cost of a test question put to the judge before the agent started. It counts in the run's spending, but
	// is not part of Cost.
	JudgeTestCost float64 `json:"judge_test_cost_usd,omitempty"`
	// JudgeTestAssumedCost stands in for JudgeTestCost, if the judge has no known price.
	JudgeTestAssumedCost float64 `json:"judge_test_assumed_cost_usd,omitempty"`
	// Unstarted means that the agent never ran, so that nothing was paid.
	Unstarted bool `json:"unstarted,omitempty"`
}

// AgentCharge returns what the agent counts against the budget, and whether that is known.
func (a Attempt) AgentCharge() (float64, bool) {
	if a.Cost != nil {
		return max(*a.Cost-a.JudgeCost, 0), true
	}
	return a.AssumedCost, a.AssumedCost > 0
}

// JudgeCharge returns what the attempt's judges count against the budget.
func (a Attempt) JudgeCharge() float64 { return a.JudgeCost + a.JudgeAssumedCost }

// AddAnswer adds the cost of a judge's answer. If the agent's own cost is unknown, Cost stays unknown.
func (a *Attempt) AddAnswer(answer Answer) {
	a.Overage = a.Overage || answer.Overage
	a.JudgeAssumedCost += answer.AssumedCost
	if answer.Cost == nil {
		return
	}
	a.JudgeCost += *answer.Cost
	a.JudgeEstimated = a.JudgeEstimated || answer.Estimated
	if a.Cost != nil {
		a.Cost = new(*a.Cost + *answer.Cost)
	}
}

// A Finding is what one grader looked for, and what it found.
type Finding struct {
	Grader  string  `json:"grader"`
	Hash    Digest  `json:"hash"`
	Outcome Outcome `json:"outcome"`
	Wanted  string  `json:"wanted"`
	Found   string  `json:"found"`
	// Weight and Indicator are the grader's.
	Weight    float64 `json:"weight,omitempty"`
	Indicator bool    `json:"indicator,omitempty"`
	// Votes are the answers that Judge gave.
	Votes []Vote `json:"votes,omitempty"`
	Judge Judge  `json:"judge,omitzero"`
	// Step is the place, from 1, of the call that made the grader fail. It is 0 if no single call did.
	Step int `json:"step,omitempty"`
	// Reason explains a contract's soft outcome, or a failure that no single call caused. It holds nothing that the agent, a tool or
	// a CLI wrote.
	Reason string `json:"reason,omitempty"`
	// Unstored marks a soft finding on a stored trial that lacks what the grader needs.
	Unstored bool `json:"unstored,omitempty"`
	// Clues are what a rule grader's finding is made from. They are cleared before a finding leaves package grade.
	Clues `json:"-"`
}

// Clues say more of how a grader reached its outcome.
type Clues struct {
	// NeverArose marks a contract that is soft because it applied to no call.
	NeverArose bool
	// FirstMatch is the place, from 1, of the first call that the grader matched. Culprit is that of the call that made it fail.
	// Each is 0 if there is no such call.
	FirstMatch, Culprit int
}

// The kinds of Change.
const (
	Created = "created"
	Changed = "changed"
	Deleted = "deleted"
	// Unreadable is a folder whose files could not be listed, so any of them may have changed.
	Unreadable = "unreadable"
)

// A Change is a file that differs from how the fixture left it.
type Change struct {
	Path string `json:"path"`
	Kind string `json:"kind"`
	// Before and After hold the content, or for a symbolic link its target.
	Before []byte `json:"before,omitempty"`
	After  []byte `json:"after,omitempty"`
	Link   bool   `json:"link,omitempty"`
	// Omitted means that the content was too large to store.
	Omitted bool `json:"omitted,omitempty"`
	// Opaque marks what no diff shows: a binary file, or an installed dependency.
	Opaque bool `json:"opaque,omitempty"`
}

// Hides reports whether c is an unreadable folder, with path somewhere inside it.
func (c Change) Hides(path string) bool {
	return c.Kind == Unreadable && (c.Path == "." || strings.HasPrefix(path, c.Path+"/"))
}
