package regrade

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/grade"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A Pool holds the trials of earlier runs that have a result, by key. Each can be taken once.
type Pool struct {
	*Regrader
	runs  []*store.Run
	byKey map[spec.Digest][]earlier
	// errored holds the keys of trials that ended in error.
	errored map[spec.Digest]bool
	// chosen holds the trials that Choose has found, by the id that they are to have.
	chosen map[int]earlier
}

type earlier struct {
	run    *store.Run
	record spec.Record
}

// NewPool reads the runs under root, but for the one with the id self, and
// leaves out the trials whose origins are used.
func NewPool(g *Regrader, root, self string, used map[string]bool) (*Pool, error) {
	p := &Pool{Regrader: g, byKey: map[spec.Digest][]earlier{}, errored: map[spec.Digest]bool{}}
	seen := maps.Clone(used)
	for _, run := range store.List(root) {
		if run.Plan.Run == self {
			continue
		}
		p.runs = append(p.runs, run)
		err := run.Records(func(r spec.Record) {
			// A search stops by its outcomes, but whether a trial was run never
			// depends on that trial's own. A copy is the same trial as its original.
			if origin := run.Origin(r); r.Outcome == spec.Error {
				p.errored[r.Key] = true
			} else if !seen[origin] && !strings.HasPrefix(origin, self+"/") {
				seen[origin] = true
				p.byKey[r.Key] = append(p.byKey[r.Key], earlier{run, r})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

// take prefers a trial of the same case: two cases that differ only in their graders have one key.
func (p *Pool) take(key spec.Digest, name string) (earlier, bool) {
	list := p.byKey[key]
	if len(list) == 0 {
		return earlier{}, false
	}
	i := max(0, slices.IndexFunc(list, func(e earlier) bool { return e.record.Case == name }))
	e := list[i]
	p.byKey[key] = slices.Delete(list, i, i+1)
	return e, true
}

// Choose picks the trials for a fixed plan, given all that it still needs, and
// returns how many there are and what to say of them.
func (p *Pool) Choose(ctx context.Context, specs func(yield func(spec.Spec) bool)) (int, []string, error) {
	p.chosen = map[int]earlier{}
	reasons := map[string]int{}
	blind := map[string]string{}
	total := 0
	for s := range specs {
		total++
		key := s.Key()
		e, ok := p.take(key, s.Case)
		if !ok {
			reasons[p.why(s, key)]++
			continue
		}
		var err error
		if e.record, err = p.apply(ctx, e.run, e.record, p.Plan.Case(s.Case), nil); err != nil {
			return 0, nil, err
		}
		if i := slices.IndexFunc(e.record.Findings, func(f spec.Finding) bool { return f.Unstored }); i >= 0 {
			blind[s.Case] = fmt.Sprintf("the grader %s of the case %s changed, and needs what was not stored", e.record.Findings[i].Grader, s.Case)
			if f := e.record.Findings[i]; f.Found == grade.Unasked {
				blind[s.Case] = fmt.Sprintf(
					"the model grader %s of the case %s, or its judge, changed; keepcut regrade can ask it about the stored trials",
					f.Grader,
					s.Case,
				)
			}
		}
		e.record.Origin = e.run.Origin(e.record)
		e.record.Order = s.Order
		p.chosen[s.ID] = e
	}
	from := map[string]int{}
	for id, e := range p.chosen {
		// None of such a case is reused: taking only the trials that stored enough would be a biased choice.
		if reason := blind[e.record.Case]; reason != "" {
			delete(p.chosen, id)
			reasons[reason]++
		} else {
			from[e.run.Plan.Run]++
		}
	}
	lines := []string{fmt.Sprintf("%d of the %d trials come from earlier runs", len(p.chosen), total)}
	for _, run := range slices.Sorted(maps.Keys(from)) {
		lines = append(lines, fmt.Sprintf("%d reused from %s", from[run], run))
	}
	for _, reason := range slices.SortedFunc(maps.Keys(reasons), func(a, b string) int { return cmp.Or(reasons[b]-reasons[a], cmp.Compare(a, b)) }) {
		lines = append(lines, fmt.Sprintf("%d not reused: %s", reasons[reason], reason))
	}
	return len(p.chosen), lines, nil
}

// why says why no earlier trial has a key.
func (p *Pool) why(s spec.Spec, key spec.Digest) string {
	if p.errored[key] {
		return "the earlier trial ended in an error"
	}
	for _, run := range slices.Backward(p.runs) {
		was := run.Plan
		if !slices.ContainsFunc(was.Rows, func(r spec.Row) bool { return r.Cell(s.Arm) == s.Cell }) ||
			!slices.ContainsFunc(was.Arms, func(a spec.PlannedArm) bool { return a.Name == s.Arm }) {
			continue
		}
		return cmp.Or(strings.Join(plan.CellChanges(was, p.Plan.Stored, s.Cell), "; "), "earlier runs have no more repeats of it")
	}
	return "no earlier run has that case, arm, harness and model"
}

// Offer says what a search can take from the pool.
func (p *Pool) Offer() []string {
	n := 0
	for _, list := range p.byKey {
		n += len(list)
	}
	return []string{
		fmt.Sprintf("the search may be guided by those of %d earlier trials that have the same key and graders", n),
		"not reused: any trial that confirms or certifies, since a verdict must rest on fresh ones",
	}
}

// Take returns an earlier trial for s, with its evidence copied to a run.
func (p *Pool) Take(s spec.Spec, to *store.Writer) (spec.Record, bool, error) {
	e, ok := p.chosen[s.ID]
	if p.chosen == nil {
		e, ok = p.take(s.Key(), s.Case)
		ok = ok &&
			slices.EqualFunc(e.record.Findings, s.Graders, func(f spec.Finding, g spec.Grader) bool { return p.holds(f, g.Hash(), s.Judge) })
	}
	if !ok {
		return spec.Record{}, false, nil
	}
	r, err := to.Adopt(e.run, e.record)
	r.Order = s.Order
	return r, true, err
}
