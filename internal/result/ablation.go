package result

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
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

// A Search is stored when an ablation starts. With the journal, it is enough to play the search again.
type Search struct {
	Schema  int            `json:"schema"`
	Version int            `json:"version"` // ablate.Version
	Problem ablate.Problem `json:"problem"`
}

// Verdicts are stored whenever an ablation stops, so that a later search, which
// may decide differently, does not change what a stored run says.
type Verdicts struct {
	Schema int `json:"schema"`
	// Trials is how many had ended.
	Trials     int               `json:"trials"`
	Conclusion ablate.Conclusion `json:"conclusion"`
	// LoadBefore and LoadAfter are the tokens of instructions in every request.
	LoadBefore int          `json:"load_before"`
	LoadAfter  int          `json:"load_after"`
	Patch      *prune.Patch `json:"patch"`
	// Diff is the patch as it was then, redacted.
	Diff string `json:"diff"`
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
	// Tokens counts the units that can reach the model, and Saved those that prune would remove.
	Tokens int `json:"tokens"`
	Saved  int `json:"saved_tokens"`
	// LoadBefore and LoadAfter count only what is sent with every request.
	LoadBefore int `json:"load_tokens"`
	LoadAfter  int `json:"load_tokens_after"`
	// TrialsLeft is roughly what finishing would take, and CostLeft its price so far.
	TrialsLeft int      `json:"trials_left"`
	CostLeft   *float64 `json:"cost_left_usd"`
	// Dearer means that trials were proved to cost more without some unit, which therefore stays.
	Dearer bool   `json:"costs_more"`
	Diff   string `json:"patch"`
}

// LoadDiffers reports whether the tokens in every request are another quantity than those of the units, as when
// some load on demand. A unit is counted alone and a request as one text, which by itself makes up to a token a unit.
func (a *Ablation) LoadDiffers() bool {
	apart := func(x, y int) bool { return max(x-y, y-x) > len(a.Units) }
	return a.LoadBefore > 0 && (apart(a.Tokens, a.LoadBefore) || apart(a.Saved, a.LoadBefore-a.LoadAfter))
}

// The arms that an ablation's cells are counted under, beside ablate.Full.
const (
	Candidate = "candidate" // the set that prune would write
	Searched  = "search"    // every other subset
)

// LoadVerdicts returns what an ablation concluded. If it was killed, that is
// worked out from its journal, and has no patch.
func LoadVerdicts(run *store.Run) (Search, Verdicts, error) {
	var search Search
	var stored Verdicts
	seen := map[int]spec.Observation{}
	err := errors.Join(run.Load(SearchFile, &search), run.Records(func(r spec.Record) { seen[r.ID] = r.Observation() }))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s: this ablation lacks its %s; restore the run, or remove its folder", input.Display(run.Dir), SearchFile)
	}
	if err != nil {
		return search, stored, err
	}
	switch err := run.Load(VerdictsFile, &stored); {
	case err == nil && (stored.Trials == len(seen) || search.Version != ablate.Version):
		return search, stored, nil
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return search, stored, err
	case search.Version != ablate.Version:
		c := ablate.Conclusion{Margin: search.Problem.Margin}
		for _, u := range search.Problem.Units {
			c.Units = append(
				c.Units,
				ablate.Ruling{
					ID:      u.ID,
					Tokens:  u.Tokens,
					Verdict: ablate.Undecided,
					Reason:  "the run was killed, and was made by another version of the search",
				},
			)
		}
		return search, Verdicts{Conclusion: c}, nil
	}
	s := ablate.New(search.Problem)
	for order, ok := s.Next(); ok && seen[order.ID].Outcome != ""; order, ok = s.Next() {
		s.Observe(seen[order.ID])
	}
	return search, Verdicts{Trials: len(seen), Conclusion: s.Conclusion()}, nil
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

// finishAblation makes no comparisons: the search chose how many trials to run
// by their outcomes, and a fixed-sample test of such counts would be wrong.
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
