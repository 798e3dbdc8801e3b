// Package ablate decides which units of instruction to keep and which to cut,
// in as few trials as it can. It is a [spec.Strategy], and does no I/O.
//
// Each case has a candidate set, which starts with only the units that must stay,
// and a reference set, which starts as the full set. A search has four stages:
//
//  1. Screen compares the candidate with the reference set.
//  2. Locate finds the unit behind a difference, by a noisy bisection called a hunt.
//  3. Confirm tests that unit on fresh trials. A needed unit joins the candidate,
//     a harmful unit leaves the reference set, and the case is screened again.
//  4. Certify runs a non-inferiority test of the set that prune would write
//     against the full set, on fresh trials of every case.
//
// A difference can be in the case's pass rate, in the pass rate of a grader with
// a narrow margin, or in the cost of a trial.
//
// Rule graders go through the same stages together, on shared trials that each of them reads (watch.go, share.go).
// They go first, and the cases start from the units that the graders need.
//
// The search gives two guarantees, each at the error rate stats.Alpha: no unit is
// falsely ruled keep or harmful, and no set is certified that has lost the margin
// on a covered case or rule grader. Screening and locating claim nothing, and are free to use
// heuristics. The guarantees rest on the e-processes that evidence.go introduces
// (signTest, coinTest, costTest and certificate) and on the alpha budget in alpha.go. Their
// callers must choose the arms, the bets and the alpha before the trials that they apply to.
package ablate

import "github.com/keepcut/keepcut/internal/spec"

// Version is bumped when the same Problem and outcomes would give other orders.
const Version = 2

// DefaultMargin is the relative loss of pass rate that a certificate rules out.
const DefaultMargin = 0.30

// ProhibitionMargin is the default margin of a grader that forbids something.
const ProhibitionMargin = 0.10

// LenientMargin is the default margin of a rule grader whose own units all stay.
const LenientMargin = 0.50

// Full is the arm name of the whole set.
const Full = "full"

// The values of [spec.Order.Step].
const (
	Screen  = "screen"
	Locate  = "locate"
	Confirm = "confirm"
	Certify = "certify"
)

// A Problem is all that a search depends on, apart from the outcomes.
type Problem struct {
	Units []Unit `json:"units"`
	Cases []Case `json:"cases"`
	// Rules are the rule graders, which are applied to every trial of every case.
	Rules []Rule `json:"rules,omitempty"`
	// Margin is between 0 and 1, exclusive; anything else means DefaultMargin.
	Margin float64 `json:"margin"`
	// CutUntested lets a unit be cut although no case names it.
	CutUntested bool   `json:"cut_untested,omitempty"`
	Seed        uint64 `json:"seed"`
	// Focused means that Units are those that the user asked about, and Cases those that cover them.
	// The caller keeps everything else in both arms.
	Focused bool `json:"focused,omitempty"`
	// Edit is set if the search is to certify an edit, and gives no unit a verdict.
	Edit *Edit `json:"edit,omitempty"`
}

// A Unit is a piece of instruction that an arm has or lacks.
type Unit struct {
	ID     string `json:"id"`
	Path   string `json:"path"`
	Tokens int    `json:"tokens"`
	Pinned bool   `json:"pinned,omitempty"`
	// Undelivered says why the unit never reaches the model, or is "" if it can.
	Undelivered string `json:"undelivered,omitempty"`
	// UnrunCover names a case that covers the unit and is not in this run. Such a unit is never removed.
	UnrunCover string `json:"unrun_guard,omitempty"`
	// Program marks a hook or a server. A trial reports its Path as reached when it has started.
	Program bool `json:"program,omitempty"`
}

// A Case is one case on one harness and model. Cases are never pooled: a unit
// is cut only if each can do without it. The lists index Problem.Units.
type Case struct {
	// Row.Runs is unused.
	spec.Row
	// Steers are the units that the case covers. They only set the search's prior.
	Steers []int `json:"steers,omitempty"`
	// Names are the units that the case covers by name. The case can support a cut of these only.
	Names []int `json:"names,omitempty"`
	// Unread are the units that the case's harness never loads.
	Unread []int `json:"unread,omitempty"`
	// OnDemand are the units for which Names, the case's or a rule grader's, counts only
	// once a trial of the Full arm has been seen to reach the unit's Path.
	OnDemand []int `json:"on_demand,omitempty"`
	// Idle means that an agent which does nothing passes the case, so the case supports no cut.
	Idle bool `json:"idle,omitempty"`
	// Graders are those that decide whether the case passes.
	Graders []Grader `json:"graders,omitempty"`
}

// A Grader is one of a case's graders, with the loss of its pass rate that a cut must rule out.
type Grader struct {
	Name string `json:"name"`
	// Margin is 0 if the grader uses the Problem's margin.
	Margin float64 `json:"margin,omitempty"`
}

// A Rule is a rule grader. A trial reports its outcome in [spec.Observation.Rules]. The lists index Problem.Units.
// If they name no unit that may be removed, the grader's own units are taken to stay.
type Rule struct {
	Name string `json:"name"`
	// Steers are the units that the grader covers, and Names those that it covers by name, as in a Case.
	Steers []int `json:"steers,omitempty"`
	Names  []int `json:"names,omitempty"`
	// Margin is set for a prohibition, and wherever the user chose a margin. If it is 0, the grader
	// has the Problem's margin, or LenientMargin in a set that has all of its units.
	Margin float64 `json:"margin,omitempty"`
	// LacksExamples means that nothing shows that the grader tells following from breaking, so it supports no cut.
	LacksExamples bool `json:"lacks_examples,omitempty"`
	// AppliesWhen completes the sentence "It needs a task in which ...", or is "".
	AppliesWhen string `json:"applies_when,omitempty"`
	Hint        Hint   `json:"hint,omitzero"`
}

// A Hint counts a rule grader's outcomes in saved conversations and earlier runs, with and without the grader's units.
// It steers the search and sizes its bets. It is never evidence.
type Hint struct {
	With    Tally `json:"with,omitzero"`
	Without Tally `json:"without,omitzero"`
}
