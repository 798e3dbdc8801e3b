package regrade

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/grade"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/diff"
	"github.com/keepcut/keepcut/internal/store"
)

// A Pool holds the trials of earlier runs that have a result, by key. Each can be taken once.
type Pool struct {
	*Regrader
	runs  []*store.Run
	byKey map[spec.Digest][]storedTrial
	// errored holds the keys of trials that ended in error.
	errored map[spec.Digest]bool
	// chosen holds the trials that Choose picked, by their id in the new run.
	chosen map[int]storedTrial
}

// A storedTrial is a trial of an earlier run.
type storedTrial struct {
	run    *store.Run
	record spec.Record
}

// NewPool reads the runs under root, except the run with the id self. It leaves out the trials whose origins are in
// used.
func NewPool(g *Regrader, root, self string, used map[string]bool) (*Pool, error) {
	p := &Pool{Regrader: g, byKey: map[spec.Digest][]storedTrial{}, errored: map[spec.Digest]bool{}}
	seen := maps.Clone(used)
	for _, run := range store.List(root) {
		if run.Plan.Run == self {
			continue
		}
		p.runs = append(p.runs, run)
		err := run.Records(func(r spec.Record) {
			// A search's trials can be reused too. The search stops by its outcomes, but whether a trial ran never depends on that
			// trial's own outcome. A copy counts as the same trial as its original.
			origin := run.Origin(r)
			if r.Outcome == spec.Error {
				p.errored[r.Key] = true
			} else if !seen[origin] && !strings.HasPrefix(origin, self+"/") {
				seen[origin] = true
				p.byKey[r.Key] = append(p.byKey[r.Key], storedTrial{run, r})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

// take removes a trial with the given key from the pool. It prefers a trial of the named case, because two cases that
// differ only in their graders share a key.
func (p *Pool) take(key spec.Digest, name string) (storedTrial, bool) {
	list := p.byKey[key]
	if len(list) == 0 {
		return storedTrial{}, false
	}
	i := max(0, slices.IndexFunc(list, func(e storedTrial) bool { return e.record.Case == name }))
	e := list[i]
	p.byKey[key] = slices.Delete(list, i, i+1)
	return e, true
}

// Choose picks earlier trials for a fixed plan. specs yields the trials that the plan still needs. Choose returns the
// number of trials picked, and lines that explain the choice to the user.
func (p *Pool) Choose(ctx context.Context, specs func(yield func(spec.Spec) bool)) (int, []string, error) {
	p.chosen = map[int]storedTrial{}
	reasons := map[string]int{}
	ungradable := map[string]string{}
	total := 0
	for s := range specs {
		total++
		key := s.Key()
		e, ok := p.take(key, s.Case)
		if !ok {
			reasons[p.whyMissing(s, key)]++
			continue
		}
		regraded, err := p.apply(ctx, e.run, e.record, p.Plan.Project.Case(s.Case), nil)
		if err != nil {
			return 0, nil, err
		}
		e.record = regraded
		findings := slices.Concat(regraded.Findings, regraded.Rules)
		if i := slices.IndexFunc(findings, func(f spec.Finding) bool { return f.Unstored }); i >= 0 {
			ungradable[s.Case] = whyUngradable(findings[i], s.Case)
		}
		e.record.Origin = e.run.Origin(e.record)
		e.record.Order = s.Order
		p.chosen[s.ID] = e
	}
	from := map[string]int{}
	for id, e := range p.chosen {
		// No trial of such a case is reused: taking only the trials that stored enough would bias the rate.
		if reason := ungradable[e.record.Case]; reason != "" {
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
	mostFrequentFirst := func(a, b string) int { return cmp.Or(reasons[b]-reasons[a], cmp.Compare(a, b)) }
	for _, reason := range slices.SortedFunc(maps.Keys(reasons), mostFrequentFirst) {
		lines = append(lines, fmt.Sprintf("%d not reused: %s", reasons[reason], reason))
	}
	return len(p.chosen), lines, nil
}

// whyUngradable tells the user why a finding that is marked Unstored keeps a case's trials from being reused.
func whyUngradable(f spec.Finding, caseName string) string {
	if f.Found == grade.Unasked {
		const format = "the model grader %s of the case %s, or its judge, changed; keepcut regrade can ask it about the stored trials"
		return fmt.Sprintf(format, f.Grader, caseName)
	}
	return fmt.Sprintf("the grader %s of the case %s changed, and needs what was not stored", f.Grader, caseName)
}

// whyMissing tells the user why the pool has no trial with the key of s.
func (p *Pool) whyMissing(s spec.Spec, key spec.Digest) string {
	if p.errored[key] {
		return "the earlier trial ended in an error"
	}
	for _, run := range slices.Backward(p.runs) {
		was := run.Plan
		hasRow := slices.ContainsFunc(was.Rows, func(r spec.Row) bool { return r.Cell(s.Arm) == s.Cell })
		hasArm := slices.ContainsFunc(was.Arms, func(a spec.PlannedArm) bool { return a.Name == s.Arm })
		if !hasRow || !hasArm {
			continue
		}
		return cmp.Or(strings.Join(diff.Cell(was, p.Plan.Stored, s.Cell), "; "), "earlier runs have no more repeats of it")
	}
	return "no earlier run has that case, arm, harness and model"
}

// Offer returns lines that tell the user what a search can take from the pool.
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
		stands := func(f spec.Finding, g spec.Grader) bool { return p.findingStands(f, g.Hash(), s.Judge) }
		rules, rulesStand := p.standingRules(e.record.Rules, s)
		ok = ok && rulesStand && slices.EqualFunc(e.record.Findings, s.Graders, stands)
		e.record.Rules = rules
	}
	if !ok {
		return spec.Record{}, false, nil
	}
	r, err := to.Adopt(e.run, e.record)
	r.Order = s.Order
	return r, true, err
}

// standingRules returns the stored finding of each of a trial's rule graders. It reports false if a grader is new or has changed.
func (p *Pool) standingRules(stored []spec.Finding, s spec.Spec) ([]spec.Finding, bool) {
	var findings []spec.Finding
	for _, rule := range s.Rules {
		f, stands := p.standing(stored, rule, s.Judge)
		if !stands {
			return nil, false
		}
		findings = append(findings, f)
	}
	return findings, true
}
