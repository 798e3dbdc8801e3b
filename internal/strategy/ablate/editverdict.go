package ablate

// An EditVerdict is what a certification concludes about an edit, or about one of the edit's checks.
type EditVerdict string

// The verdicts on an edit.
const (
	EditCertified EditVerdict = "certified" // every check keeps its rate, within its margin
	EditBetter    EditVerdict = "better"    // that, and one check is proved to pass more often
	EditWorse     EditVerdict = "worse"     // one check is proved to pass less often, or trials are proved dearer
	EditUndecided EditVerdict = "undecided" // the trials did not settle it, or nothing tests a changed unit
)

// A ChangeKind says what an edit did to a unit.
type ChangeKind string

// The kinds of change.
const (
	Added            ChangeKind = "added"
	Removed          ChangeKind = "removed"
	Reworded         ChangeKind = "reworded"
	Shortened        ChangeKind = "shortened" // some paragraphs or items went, and the rest is as it was
	Renamed          ChangeKind = "renamed"   // the same text under another heading
	Moved            ChangeKind = "moved"     // to another file, or to another place in its file
	DuplicateRemoved ChangeKind = "duplicate removed"
)

// A Change is one unit that an edit touched. "The ref" is the git revision that has the instructions from before the edit.
type Change struct {
	// ID is the unit's id now, or at the ref if the unit is gone. Was is its id at the ref, if that differs.
	ID   string     `json:"id"`
	Was  string     `json:"was,omitempty"`
	Kind ChangeKind `json:"kind"`
	// TokensBefore and TokensAfter estimate the unit's size.
	TokensBefore int `json:"tokens_before"`
	TokensAfter  int `json:"tokens_after"`
	// OnDemand means that the unit now loads on demand.
	OnDemand bool `json:"on_demand,omitempty"`
	// Dropped has the first words of each paragraph or item that went from a unit which is still there.
	Dropped []string `json:"dropped,omitempty"`
	// MovedTo lists the other files that some or all of the unit's text is now in.
	MovedTo []Destination `json:"moved_to,omitempty"`
	// Cases and Rules name the cases and the rule graders that guard the unit, then or now.
	Cases []string `json:"cases,omitempty"`
	Rules []string `json:"graders,omitempty"`
	// Untested says why nothing vouches for the change. It is "" if something does, or if the change needs no trial.
	Untested string `json:"untested,omitempty"`
}

// A Destination is a file that text has moved to.
type Destination struct {
	File string `json:"file"`
	// Delivery says when the file is sent. It is "" if the file is in every request.
	Delivery string `json:"delivery,omitempty"`
}

// A Check is the verdict on one case, one grader of a case, or one rule grader, on one harness and model.
// Its Evidence is an ablation's, so With counts the trials with the old text, and Without those with the edited text.
type Check struct {
	Evidence
	Verdict EditVerdict `json:"verdict"`
	// Reason is plain prose.
	Reason string `json:"reason"`
	// Claim is the case's claim, if it has one.
	Claim string `json:"claim,omitempty"`
	// Margin is the share of the old pass rate, from 0 to 1, whose loss the check must rule out.
	Margin float64 `json:"margin"`
	// Loss bounds the share that the trials leave possible. It is set once the check has kept its rate.
	Loss *Loss `json:"loss,omitempty"`
}

// An EditConclusion is the state of a certification's knowledge.
type EditConclusion struct {
	// Finished means that more trials would not change the verdict.
	Finished bool        `json:"finished"`
	Verdict  EditVerdict `json:"verdict"`
	// Summary gives the reason for the verdict, in a sentence or two.
	Summary string   `json:"summary"`
	Changes []Change `json:"changes"`
	Checks  []Check  `json:"checks"`
	// Untested holds the ids of the changed units that nothing vouches for.
	Untested []string `json:"untested"`
}
