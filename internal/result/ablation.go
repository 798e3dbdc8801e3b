package result

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/instruction/prune"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// The documents that an ablation stores beside its plan.
const (
	SearchFile   = "search.json"
	VerdictsFile = "verdicts.json"
)

// A Search is stored when an ablation starts. Together with the journal, it is enough to replay the search.
type Search struct {
	Schema  int            `json:"schema"`
	Version int            `json:"version"` // ablate.Version
	Problem ablate.Problem `json:"problem"`
}

// Verdicts are stored whenever an ablation stops. A later version of the search may decide differently, and must not
// change what a stored run says.
type Verdicts struct {
	Schema int `json:"schema"`
	// Trials is the number of trials that had ended when the verdicts were stored.
	Trials     int               `json:"trials"`
	Conclusion ablate.Conclusion `json:"conclusion"`
	// LoadBefore and LoadAfter are the tokens of instructions in every request, before and after the patch.
	LoadBefore int          `json:"load_before"`
	LoadAfter  int          `json:"load_after"`
	Patch      *prune.Patch `json:"patch"`
	// Diff is the text of the patch when the verdicts were stored, redacted.
	Diff string `json:"diff"`
}

// Caveats returns what the reader of a certified patch should know about its test.
func (v Verdicts) Caveats() []string {
	note := LenientNote(v.Conclusion.Rules)
	if !v.Conclusion.Certified || note == "" {
		return nil
	}
	return []string{note}
}

// An Ablation is the part of a Document that only ablate has. Its tokens are estimates.
type Ablation struct {
	Certified bool `json:"certified"`
	// Focused means that one unit was asked about, on its own cases alone.
	Focused  bool              `json:"focused"`
	Margin   float64           `json:"margin"`
	Units    []ablate.Ruling   `json:"units"`
	Covered  []ablate.Coverage `json:"covered"`
	SetAside []ablate.Coverage `json:"set_aside"`
	// RuleGraders says how each rule grader fared, on each harness and model.
	RuleGraders []ablate.RuleCoverage `json:"rule_graders,omitempty"`
	// Tokens counts the units that can reach the model, and Saved those that prune would remove.
	Tokens int `json:"tokens"`
	Saved  int `json:"saved_tokens"`
	// LoadBefore and LoadAfter count only what is sent with every request.
	LoadBefore int `json:"load_tokens"`
	LoadAfter  int `json:"load_tokens_after"`
	// TrialsLeft is roughly how many more trials would finish the search. CostLeft is their price, at the mean cost so
	// far.
	TrialsLeft int      `json:"trials_left"`
	CostLeft   *float64 `json:"cost_left_usd"`
	// Dearer means that trials were proved to cost more without some unit, which therefore stays.
	Dearer bool   `json:"costs_more"`
	Diff   string `json:"patch"`
	// Claims maps the name of a case to what the case claims to test.
	Claims map[string]string `json:"-"`
}

// LoadDiffers reports whether the tokens sent with every request differ from the units' tokens, as they do when some
// units load on demand. A difference of up to one token a unit is ignored, because units are counted one by one and a
// request is counted as one text.
func (a *Ablation) LoadDiffers() bool {
	apart := func(x, y int) bool { return max(x-y, y-x) > len(a.Units) }
	return a.LoadBefore > 0 && (apart(a.Tokens, a.LoadBefore) || apart(a.Saved, a.LoadBefore-a.LoadAfter))
}

// LenientNote says how many rule graders a certified set was held to at the lenient margin. It is "" if there are none.
func LenientNote(rules []ablate.RuleCoverage) string {
	lenient := map[string]bool{}
	for _, rule := range rules {
		if rule.Covered && rule.Lenient {
			lenient[rule.Grader] = true
		}
	}
	if len(lenient) == 0 {
		return ""
	}
	const format = "The margin is %s%% for %s whose own units stay; set margin on a grader to narrow it."
	return fmt.Sprintf(format, term.Percent(ablate.LenientMargin), term.Count(len(lenient), "rule grader"))
}

// The arms that an ablation's cells are counted under, beside ablate.Full.
const (
	Candidate = "candidate" // the set that prune would write
	Searched  = "search"    // every other subset
)

// LoadVerdicts returns what an ablation concluded. If the ablation was killed before it stored its verdicts, they are
// recomputed from the journal, and have no patch.
func LoadVerdicts(run *store.Run) (Search, Verdicts, error) {
	var search Search
	var stored Verdicts
	seen := map[int]spec.Observation{}
	searchErr := run.Load(SearchFile, &search)
	recordsErr := run.Records(func(r spec.Record) { seen[r.ID] = r.Observation() })
	err := errors.Join(searchErr, recordsErr)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s: this ablation lacks its %s; restore the run, or remove its folder", input.Display(run.Dir), SearchFile)
	}
	if err != nil {
		return search, stored, err
	}
	err = run.Load(VerdictsFile, &stored)
	replayable := search.Version == ablate.Version
	switch {
	case err == nil && (stored.Trials == len(seen) || !replayable):
		return search, stored, nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return search, stored, err
	case !replayable:
		return search, Verdicts{Conclusion: allUndecided(search.Problem)}, nil
	}
	return search, Verdicts{Trials: len(seen), Conclusion: replay(search.Problem, seen)}, nil
}

// allUndecided returns the conclusion of a killed run that this version of the search cannot replay.
func allUndecided(p ablate.Problem) ablate.Conclusion {
	const reason = "the run was killed, and was made by another version of the search"
	c := ablate.Conclusion{Margin: p.Margin}
	for _, u := range p.Units {
		c.Units = append(c.Units, ablate.Ruling{ID: u.ID, Tokens: u.Tokens, Verdict: ablate.Undecided, Reason: reason})
	}
	return c
}

// replay runs a search on stored observations, by trial id, up to the first trial that has none.
func replay(p ablate.Problem, seen map[int]spec.Observation) ablate.Conclusion {
	s := ablate.New(p)
	for {
		order, ok := s.Next()
		if !ok || seen[order.ID].Outcome == "" {
			return s.Conclusion()
		}
		s.Observe(seen[order.ID])
	}
}

// startAblation sets the builder up to count an ablation's trials under three arms.
func (b *builder) startAblation(run *store.Run) error {
	search, v, err := LoadVerdicts(run)
	if err != nil {
		return err
	}
	c := v.Conclusion
	b.Ablation = &Ablation{
		Certified: c.Certified, Focused: search.Problem.Focused, Margin: c.Margin, Units: c.Units,
		Covered: append([]ablate.Coverage{}, c.Covered...), SetAside: append([]ablate.Coverage{}, c.SetAside...),
		LoadBefore: v.LoadBefore, LoadAfter: v.LoadAfter, TrialsLeft: c.TrialsLeft, Diff: v.Diff,
		RuleGraders: c.Rules, Claims: map[string]string{},
	}
	for _, planned := range b.plan.Cases {
		b.Claims[planned.Name] = planned.Claim
	}
	for _, u := range c.Units {
		if u.Verdict != ablate.Undelivered {
			b.Tokens += u.Tokens
		}
		if u.Remove {
			b.Saved += u.Tokens
		}
		if slices.ContainsFunc(u.Evidence, func(e ablate.Evidence) bool { return e.Dearer != nil }) {
			b.Dearer = true
		}
	}
	b.Complete = c.Finished
	b.plan.Arms = []spec.PlannedArm{b.plan.Arms[0], {Name: Candidate}, {Name: Searched}}
	b.rename = func(arm string) string {
		switch arm {
		case ablate.Full:
			return arm
		case c.Arm:
			return Candidate
		}
		return Searched
	}
	return nil
}

// finishAblation completes an ablation's document. It makes no comparisons: the search chose how many trials to run by
// their outcomes, and a fixed-sample test of such counts would be wrong.
func (b *builder) finishAblation() {
	b.plan.Arms = b.plan.Arms[:2]
	b.means()
	if b.errors > 0 && slices.ContainsFunc(b.Units, func(u ablate.Ruling) bool { return u.Verdict == ablate.Undecided }) {
		b.Complete = false
	}
	if b.Spend != nil && b.Trials > 0 && b.TrialsLeft > 0 {
		b.CostLeft = new(round(*b.Spend / float64(b.Trials) * float64(b.TrialsLeft)))
	}
	b.caveats()
}
