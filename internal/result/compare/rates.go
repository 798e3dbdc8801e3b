package compare

import (
	"math"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// A tally counts a cell's trials. Copies of the other run's trials are counted only in copies.
type tally struct {
	ablate.Tally
	copies int
	// samples has one sample for each of metrics(), in that order.
	samples [2]stats.Sample
}

func metrics() [2]string { return [2]string{result.ContextTokens, result.Cost} }

func (t *tally) count() stats.Count { return stats.Count{K: t.Pass, N: t.Pass + t.Fail} }

func (s *side) tally(c spec.Cell) *tally {
	if s.cells == nil {
		s.cells = map[spec.Cell]*tally{}
	}
	if s.cells[c] == nil {
		s.cells[c] = &tally{}
	}
	return s.cells[c]
}

func (t *tally) add(r spec.Record) {
	t.Add(r.Outcome)
	if r.Outcome == spec.Error {
		return
	}
	last := r.Last()
	if last.Usage != nil && last.Usage.Lumped != trace.LumpedAll {
		t.samples[0].Add(float64(last.Usage.Context()))
	}
	if last.Cost != nil {
		t.samples[1].Add(*last.Cost)
	}
}

// count tallies both runs. A trial that both runs hold counts only in the earlier run, which leaves two independent
// samples.
func (b *builder) count() error {
	earlier, later := b.before, b.after
	if later.Plan.Created.Before(earlier.Plan.Created) {
		earlier, later = later, earlier
	}
	outcomes := map[string]spec.Outcome{}
	err := earlier.Records(func(r spec.Record) {
		outcomes[earlier.Origin(r)] = r.Outcome
		earlier.tally(r.Cell).add(r)
	})
	if err != nil {
		return err
	}
	err = later.Records(func(r spec.Record) {
		was, shared := outcomes[later.Origin(r)]
		if !shared {
			later.tally(r.Cell).add(r)
			return
		}
		now := r.Outcome
		later.tally(r.Cell).copies++
		if later == b.before {
			was, now = now, was
		}
		b.countShared(r.Case, was, now)
	})
	slices.SortFunc(b.Shared, func(x, y Shared) int { return strings.Compare(x.Case, y.Case) })
	return err
}

// countShared counts a trial that both runs hold, with its outcome in each.
func (b *builder) countShared(name string, was, now spec.Outcome) {
	i := slices.IndexFunc(b.Shared, func(s Shared) bool { return s.Case == name })
	if i < 0 {
		i = len(b.Shared)
		b.Shared = append(b.Shared, Shared{Case: name})
	}
	s := &b.Shared[i]
	s.Trials++
	switch {
	case was == now:
	case now == spec.Pass:
		s.NowPass++
	case now == spec.Fail:
		s.NowFail++
	case was == spec.Pass || was == spec.Fail:
		s.NowLost++
	}
}

// A stratum is one case in one arm, in both runs.
type stratum struct {
	pair
	was, now *tally
}

func (s stratum) table() stats.Table { return stats.Table{A: s.now.count(), B: s.was.count()} }

func (s stratum) hasResults() bool { return s.was.count().N > 0 && s.now.count().N > 0 }

// A group is an arm on some cases, of one pairing: harnesses and models are never pooled.
type group struct {
	Subject
	strata []stratum
}

func (b *builder) stratum(p pair, arms [2]spec.PlannedArm) stratum {
	return stratum{pair: p, was: b.before.tally(p.before.Cell(arms[0].Name)), now: b.after.tally(p.after.Cell(arms[1].Name))}
}

// groups returns a group for each cell that both runs planned, and for each arm over all its cases.
func (b *builder) groups() (cells, overall []group) {
	shared := b.arms()
	for _, p := range b.pairs {
		for _, arms := range shared {
			if !b.before.Plan.Has(p.before, arms[0].Name) || !b.after.Plan.Has(p.after, arms[1].Name) {
				continue
			}
			s := b.stratum(p, arms)
			whole := Subject{Arm: arms[1].Name, Pairing: p.pairing()}
			i := slices.IndexFunc(overall, func(g group) bool { return g.Subject == whole })
			if i < 0 {
				i = len(overall)
				overall = append(overall, group{Subject: whole})
			}
			overall[i].strata = append(overall[i].strata, s)
			whole.Case = p.after.Case
			cells = append(cells, group{whole, []stratum{s}})
		}
	}
	return cells, overall
}

// rates tests each arm in the second run against the same arm in the first. As within a run, the single cases are one
// family for Holm's correction, and the comparisons over all cases are another.
func (b *builder) rates() {
	cells, overall := b.groups()
	b.Comparisons = changes(cells)
	b.Overall = changes(overall)
}

// changes tests one family of groups.
func changes(family []group) []Change {
	all := make([]Change, len(family))
	tables := make([][]stats.Table, len(family))
	for i, g := range family {
		c := Change{Subject: g.Subject}
		for _, s := range g.strata {
			if s.hasResults() {
				tables[i] = append(tables[i], s.table())
			}
			if s.hasResults() || g.Case != "" {
				c.Before = c.Before.Plus(s.was.Tally)
				c.After = c.After.Plus(s.now.Tally)
			}
		}
		all[i] = c
		all[i].Cases = len(tables[i])
	}
	for i, t := range result.Tested(tables) {
		c := &all[i]
		c.Diff = t.Diff
		c.Low = t.Low
		c.High = t.High
		c.P = t.P
		c.Adjusted = t.Adjusted
		c.Reading = t.Reading
		c.RunsNeeded = t.RunsNeeded
		if c.Diff == nil && slices.ContainsFunc(family[i].strata, func(s stratum) bool { return s.was.copies+s.now.copies > 0 }) {
			c.Reading = SameTrials
		}
	}
	return all
}

func round(x float64) float64 { return math.Round(x*1e6)/1e6 + 0 }

func estimate(e stats.Estimate, hasInterval bool) Estimate {
	if !hasInterval {
		return Estimate{Value: round(e.Value)}
	}
	return Estimate{Value: round(e.Value), Low: new(round(e.Low)), High: new(round(e.High))}
}

// effects computes each arm's effect in both runs, and its change. The baseline is the first arm that both runs have.
// Only cases with results in all four cells count.
func (b *builder) effects() {
	cells, overall := b.groups()
	if len(cells) == 0 {
		return
	}
	baseline := b.arms()[0]
	for _, g := range slices.Concat(cells, overall) {
		var was, now []stats.Table
		for _, s := range g.strata {
			base := b.stratum(s.pair, baseline)
			if g.Arm != baseline[1].Name && s.hasResults() && base.hasResults() {
				was = append(was, stats.Table{A: s.was.count(), B: base.was.count()})
				now = append(now, stats.Table{A: s.now.count(), B: base.now.count()})
			}
		}
		g.Cases = len(was)
		if g.Cases > 0 {
			before, after, change := stats.Shift(was, now)
			b.Effects = append(b.Effects, Effect{
				Subject:  g.Subject,
				Baseline: baseline[1].Name,
				Before:   estimate(before, true),
				After:    estimate(after, true),
				Change:   estimate(change, true),
			})
		}
	}
}

func (b *builder) means() {
	_, overall := b.groups()
	for i, metric := range metrics() {
		for _, g := range overall {
			var pairs []stats.Pair
			var was, now stats.Sample
			for _, s := range g.strata {
				p := stats.Pair{A: s.now.samples[i], B: s.was.samples[i]}
				if p.A.N > 0 && p.B.N > 0 {
					pairs = append(pairs, p)
					was.Add(p.B.Mean)
					now.Add(p.A.Mean)
				}
			}
			g.Cases = len(pairs)
			if was.Mean+now.Mean > 0 {
				b.Means = append(b.Means, Mean{
					Subject: g.Subject,
					Metric:  metric,
					Before:  round(was.Mean),
					After:   round(now.Mean),
					Change:  estimate(stats.MeanDifference(pairs)),
					Range:   result.DifferenceRange(pairs),
				})
			}
		}
	}
}
