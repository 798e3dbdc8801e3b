package page

import (
	"errors"
	"io/fs"

	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// A search ties an ablation's verdicts to its text and its trials.
type search struct {
	Passages []Passage `json:"passages"`
	// Candidate is the arm that prune would write, or "" if that never ran.
	Candidate string `json:"candidate"`
	// Sets has, for each arm, a 1 or a 0 for each unit. Stored verdicts may list only some arms.
	Sets map[string]string `json:"sets"`
	// Behind runs parallel to the rulings and their evidence. An item is nil if its trials cannot be told from the others.
	Behind [][]*behind `json:"behind"`
}

// behind lists the trials that an ablate.Evidence counts.
type behind struct {
	With    []int `json:"with"`
	Without []int `json:"without"`
}

func newSearch(run *store.Run, rulings []ablate.Ruling, records []spec.Record) (*search, error) {
	stored, verdicts, err := result.LoadVerdicts(run)
	if err != nil {
		return nil, err
	}
	var text Instructions
	if err := run.Load(InstructionsFile, &text); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	conclusion := verdicts.Conclusion
	s := &search{Passages: text.Units, Candidate: conclusion.Arm, Sets: conclusion.Sets}
	var older *olderSearch
	if conclusion.Sets == nil {
		older = newOlderSearch(conclusion, stored.Problem.Focused, records)
		s.Sets = older.sets
	}
	for _, r := range rulings {
		found := []*behind{}
		for _, e := range r.Evidence {
			if older != nil {
				found = append(found, older.find(r.Verdict, e))
			} else {
				found = append(found, &behind{append([]int{}, e.WithTrials...), append([]int{}, e.WithoutTrials...)})
			}
		}
		s.Behind = append(s.Behind, found)
	}
	return s, nil
}
