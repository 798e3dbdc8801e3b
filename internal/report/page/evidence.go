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
	// Behind[i][j] lists the trials behind evidence j of ruling i. It is nil if those trials cannot be identified.
	Behind [][]*evidenceTrials `json:"behind"`
}

// evidenceTrials lists the trials that an ablate.Evidence counts.
type evidenceTrials struct {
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
		found := []*evidenceTrials{}
		for _, e := range r.Evidence {
			if older != nil {
				found = append(found, older.find(r.Verdict, e))
			} else {
				found = append(found, &evidenceTrials{With: append([]int{}, e.WithTrials...), Without: append([]int{}, e.WithoutTrials...)})
			}
		}
		s.Behind = append(s.Behind, found)
	}
	return s, nil
}
