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
	// FileTokens has the tokens of each whole file, where they are known.
	FileTokens map[string]int `json:"file_tokens"`
	// Candidate is the arm that prune would write, or "" if that never ran.
	Candidate string `json:"candidate"`
	// Sets has, for each arm, a 1 or a 0 for each unit. Stored verdicts may list only some arms.
	Sets map[string]string `json:"sets"`
	// Behind[i][j] lists the trials behind evidence j of ruling i. It is nil if those trials cannot be identified.
	Behind [][]*evidenceTrials `json:"behind"`
	ruleOutcomes
}

// An edit names the arms of a certification.
type edit struct {
	Before string `json:"before"`
	After  string `json:"after"`
	ruleOutcomes
}

// ruleOutcomes holds a search's rule graders, and their outcomes by trial id; see spec.PackRules.
type ruleOutcomes struct {
	Rules       []ruleGrader   `json:"rules"`
	RuleLetters map[int]string `json:"rule_letters"`
}

// A ruleGrader ties a rule grader to the units that it covers, which index the rulings.
type ruleGrader struct {
	Name        string `json:"name"`
	Units       []int  `json:"units"`
	AppliesWhen string `json:"applies_when"`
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
	s := &search{Passages: text.Units, FileTokens: text.fileTokens(rulings), Candidate: conclusion.Arm, Sets: conclusion.Sets}
	s.addRules(stored.Problem.Rules, records)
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

func newEdit(run *store.Run, records []spec.Record) (*edit, error) {
	var stored result.Search
	if err := run.Load(result.SearchFile, &stored); err != nil {
		return nil, err
	}
	e := &edit{Before: stored.Problem.Edit.Before, After: stored.Problem.Edit.After}
	e.addRules(stored.Problem.Rules, records)
	return e, nil
}

func (s *ruleOutcomes) addRules(rules []ablate.Rule, records []spec.Record) {
	var names []string
	for _, rule := range rules {
		names = append(names, rule.Name)
		s.Rules = append(s.Rules, ruleGrader{Name: rule.Name, Units: append([]int{}, rule.Steers...), AppliesWhen: rule.AppliesWhen})
	}
	s.RuleLetters = map[int]string{}
	for _, r := range records {
		if letters := spec.PackRules(names, r.Observation().Rules); letters != "" {
			s.RuleLetters[r.ID] = letters
		}
	}
}
