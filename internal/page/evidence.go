package page

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/keepcut/keepcut/internal/ablate"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A search ties an ablation's verdicts to its text and its trials.
type search struct {
	Passages []Passage `json:"passages"`
	// Candidate is the arm that prune would write, or "" if that never ran.
	Candidate string `json:"candidate"`
	// Sets has, for each arm, a 1 or a 0 for each unit. It is empty if another version of the search made the run.
	Sets map[string]string `json:"sets"`
	// Behind runs parallel to the rulings and their evidence. An item is nil if its trials cannot be told from the others.
	Behind [][]*behind `json:"behind"`
}

// behind lists the trials that an ablate.Evidence counts.
type behind struct {
	With    []int `json:"with"`
	Without []int `json:"without"`
}

// A step is the one or two trials that a case waited for together.
type step []spec.Record

func newSearch(run *store.Run, rulings []ablate.Ruling, records []spec.Record) (*search, error) {
	stored, verdicts, err := result.LoadVerdicts(run)
	if err != nil {
		return nil, err
	}
	var text Instructions
	if err := run.Load(InstructionsFile, &text); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	s := &search{Passages: text.Units, Candidate: verdicts.Conclusion.Arm, Sets: map[string]string{}}
	var steps map[spec.Cell][]step
	if stored.Version == ablate.Version {
		steps = s.replay(stored.Problem, records)
	}
	for u, r := range rulings {
		found := []*behind{}
		for _, e := range r.Evidence {
			found = append(found, s.find(u, r.Verdict, e, steps[spec.Cell{Case: e.Case, Harness: e.Harness, Model: e.Model}], stored.Problem.Focused))
		}
		s.Behind = append(s.Behind, found)
	}
	return s, nil
}

// replay plays the search again to learn its sets, and returns each case's steps, by a cell with no arm.
func (s *search) replay(problem ablate.Problem, records []spec.Record) map[spec.Cell][]step {
	again, steps := ablate.New(problem), map[spec.Cell][]step{}
	var waiting []spec.Record
	for {
		// A case has one step in flight, so its orders that come out together are that step.
		begun := map[spec.Cell]bool{}
		for order, ok := again.Next(); ok; order, ok = again.Next() {
			r := spec.Record{Order: order}
			if i, ran := slices.BinarySearchFunc(records, order.ID, func(r spec.Record, id int) int { return r.ID - id }); ran {
				r = records[i]
			}
			waiting = append(waiting, r)
			if s.Sets[order.Arm] == "" {
				s.Sets[order.Arm] = digits(again.Kept(order.Arm))
			}
			row := spec.Cell{Case: order.Case, Harness: order.Harness, Model: order.Model}
			if !begun[row] {
				begun[row], steps[row] = true, append(steps[row], nil)
			}
			last := &steps[row][len(steps[row])-1]
			*last = append(*last, r)
		}
		if len(waiting) == 0 || waiting[0].Outcome == "" {
			// The search has not seen what is still waiting, nor scored a step of which any is.
			for row := range steps {
				steps[row] = slices.DeleteFunc(steps[row], func(st step) bool { return len(waiting) > 0 && st[len(st)-1].ID >= waiting[0].ID })
			}
			return steps
		}
		again.Observe(waiting[0].Observation())
		waiting = waiting[1:]
	}
}

func digits(kept []bool) string {
	text := make([]byte, len(kept))
	for u, has := range kept {
		if text[u] = '0'; has {
			text[u] = '1'
		}
	}
	return string(text)
}

// find picks, from a case's steps, the trials that e counts for unit u. It returns nil unless their outcomes add up to e.
func (s *search) find(u int, verdict ablate.Verdict, e ablate.Evidence, steps []step, focused bool) *behind {
	claim := verdict == ablate.Keep || verdict == ablate.Harmful
	var with, without []spec.Record
	for _, st := range steps {
		switch {
		case claim && (len(st) != 2 || !focused && st[0].Step != ablate.Confirm || !differOnlyIn(u, s.Sets[st[0].Arm], s.Sets[st[1].Arm])):
			continue
		case !claim && !focused && st[0].Step != ablate.Certify:
			continue
		}
		for _, r := range st {
			if set := s.Sets[r.Arm]; u < len(set) && set[u] == '1' {
				with = append(with, r)
			} else {
				without = append(without, r)
			}
		}
	}
	// A focused search has one test, from its first trial. In any other, the test that decided was the last.
	pick := func(trials []spec.Record, want ablate.Tally) ([]int, bool) {
		n := min(max(want.Pass+want.Fail+want.Lost, 0), len(trials))
		if !focused {
			trials = trials[len(trials)-n:]
		}
		ids, got := []int{}, ablate.Tally{}
		for _, r := range trials[:n] {
			ids = append(ids, r.ID)
			got.Add(r.Outcome)
		}
		return ids, got == want
	}
	a, withAgrees := pick(with, e.With)
	b, withoutAgrees := pick(without, e.Without)
	if !withAgrees || !withoutAgrees {
		return nil
	}
	return &behind{a, b}
}

func differOnlyIn(u int, a, b string) bool {
	return u < len(a) && len(a) == len(b) && a[u] != b[u] && a[:u] == b[:u] && a[u+1:] == b[u+1:]
}
