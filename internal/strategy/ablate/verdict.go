package ablate

// A Verdict is what a search concludes about a unit.
type Verdict string

// The verdicts.
const (
	Keep        Verdict = "keep"        // a case did worse without it, or cost more
	Harmful     Verdict = "harmful"     // a case did better without it, and none worse
	Cut         Verdict = "cut"         // the certified set does without it
	Ignored     Verdict = "ignored"     // it is followed under one time in five, and no effect was shown; it stays
	Untested    Verdict = "untested"    // no effect was seen, but no case really tests it
	Undecided   Verdict = "undecided"   // the trials did not settle it
	Pinned      Verdict = "pinned"      // the user has ruled that it stays
	Undelivered Verdict = "undelivered" // it never reaches the model
)

// A Conclusion is the state of a search's knowledge.
type Conclusion struct {
	Finished bool `json:"finished"`
	// Certified means that the set without the units marked Remove passed on every covered case.
	Certified bool    `json:"certified"`
	Margin    float64 `json:"margin"`
	// Arm names the set without the units marked Remove, or is "" if it was never run.
	Arm string `json:"arm"`
	// Sets has, for each arm that was run, a "1" for each unit that it has and a "0" for each that it lacks.
	Sets map[string]string `json:"sets,omitempty"`
	// Units is in the order of Problem.Units.
	Units    []Ruling   `json:"units"`
	Covered  []Coverage `json:"covered"`
	SetAside []Coverage `json:"set_aside"`
	// Rules has an entry for each rule grader on each harness and model.
	Rules []RuleCoverage `json:"rules,omitempty"`
	// TrialsLeft is roughly how many more trials would finish the search; 0 if Finished.
	TrialsLeft int `json:"trials_left"`
	// Edit is set in place of the verdicts on units, if the problem has an Edit.
	Edit *EditConclusion `json:"edit,omitempty"`
}

// A Ruling is the verdict on one unit.
type Ruling struct {
	ID      string  `json:"id"`
	Tokens  int     `json:"tokens"`
	Verdict Verdict `json:"verdict"`
	// Reason is plain prose. For Undecided it says what deciding would take.
	Reason string `json:"reason"`
	// Remove means that prune takes the unit out. Unless the conclusion is
	// certified, only a harmful unit has it.
	Remove   bool       `json:"remove"`
	Evidence []Evidence `json:"evidence,omitempty"`
	// Losses says what the certified set may cost the cases behind a cut. The first is the largest that is possible.
	Losses []Loss `json:"losses,omitempty"`
}

// Evidence counts the fresh trials of one case behind a verdict. A cut needs no
// trial with the unit while the case keeps passing, so With may be empty.
type Evidence struct {
	// Case is "" if the tallies count a rule grader's outcomes on several cases.
	Case    string `json:"case"`
	Harness string `json:"harness"`
	Model   string `json:"model"`
	// Grader is set if the tallies count one grader's outcomes, and not the case's.
	Grader string `json:"grader,omitempty"`
	// Rule means that Grader is a rule grader. Pass then counts "followed", and Fail "broken".
	Rule    bool  `json:"rule,omitempty"`
	With    Tally `json:"with"`
	Without Tally `json:"without"`
	// WithTrials and WithoutTrials are the ids of the trials that the tallies count.
	WithTrials    []int `json:"with_trials,omitempty"`
	WithoutTrials []int `json:"without_trials,omitempty"`
	// Dearer is set if what the trials proved is that they cost more without the unit.
	Dearer *Dearer `json:"dearer,omitempty"`
}

// The measures of what a trial costs.
const (
	Dollars = "usd"
	Tokens  = "tokens"
)

// Dearer gives the typical (geometric mean) cost of a trial with and without a unit, over some pairs of trials.
type Dearer struct {
	// Measure is Dollars or Tokens.
	Measure string  `json:"measure"`
	With    float64 `json:"with"`
	Without float64 `json:"without"`
	Pairs   int     `json:"pairs"`
}

// A Loss is the share of a pass rate that goes with the units that are cut.
type Loss struct {
	// Case is "" if the pass rate is a rule grader's on several cases.
	Case    string `json:"case"`
	Harness string `json:"harness"`
	Model   string `json:"model"`
	// Grader is set if the pass rate is one grader's, and not the case's.
	Grader string `json:"grader,omitempty"`
	// Rule means that Grader is a rule grader.
	Rule bool `json:"rule,omitempty"`
	// Seen is the loss in the trials, or 0 if the smaller set did no worse.
	Seen float64 `json:"seen"`
	// Possible is the largest loss that the trials have not ruled out. It is at most Margin.
	Possible float64 `json:"possible"`
	Margin   float64 `json:"margin"`
}

// Coverage says how a case fared.
type Coverage struct {
	Case    string `json:"case"`
	Harness string `json:"harness"`
	Model   string `json:"model"`
	// Full counts the case's trials of the full set, in every stage. It starts
	// again if the case is taken back after being set aside.
	Full Tally `json:"full"`
	// Candidate counts its trials in the latest attempt to certify, or, if it
	// took no part in one, those of the smaller set that it was last screened on.
	Candidate Tally  `json:"candidate"`
	Reason    string `json:"reason,omitempty"`
	// Pooled means that the case is a task, which is certified only on the average of all such tasks.
	Pooled bool `json:"pooled,omitempty"`
}

// RuleCoverage says how a rule grader fared on one harness and model.
type RuleCoverage struct {
	Grader  string `json:"grader"`
	Harness string `json:"harness"`
	Model   string `json:"model"`
	// Full counts the grader's outcomes with the full set, in every stage, and Candidate those in the latest attempt to certify.
	Full      Tally `json:"full"`
	Candidate Tally `json:"candidate"`
	// Covered means that a certified set must keep, or has kept, the grader's pass rate to within Margin.
	Covered bool    `json:"covered"`
	Margin  float64 `json:"margin,omitempty"`
	// Lenient means that Margin is LenientMargin because the grader's own units stay.
	Lenient bool `json:"lenient,omitempty"`
	// Reason says, as a clause, why the grader is not covered.
	Reason string `json:"reason,omitempty"`
}
