package audit

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A tally counts one grader's outcomes.
type tally struct {
	soft int
	// counts and models are indexed by presence. models counts conversations by their main model.
	counts [lacked + 1]stats.Count
	models [lacked + 1]map[string]int
	days   map[string]Day
}

func newTally() *tally {
	t := &tally{days: map[string]Day{}}
	for i := range t.models {
		t.models[i] = map[string]int{}
	}
	return t
}

// add counts a conversation in which the rule was followed or broken.
func (t *tally) add(outcome spec.Outcome, p presence, start time.Time, model string) {
	one := stats.Count{N: 1}
	if outcome == spec.Followed {
		one.K = 1
	}
	t.counts[p] = plus(t.counts[p], one)
	if model != "" {
		t.models[p][model]++
	}
	if start.IsZero() {
		return
	}
	date := start.UTC().Format(time.DateOnly)
	day, ok := t.days[date]
	if !ok {
		day = Day{Date: date, Models: map[string]int{}}
	}
	day.Applied++
	day.Followed += one.K
	day.Models[cmp.Or(model, "unknown")]++
	t.days[date] = day
}

func plus(a, b stats.Count) stats.Count { return stats.Count{K: a.K + b.K, N: a.N + b.N} }

// grader returns the counts as the Document has them.
func (t *tally) grader(rule spec.Grader) Grader {
	g := Grader{
		Name:    rule.Name,
		Guards:  []string{},
		Rate:    rateOf(plus(t.counts[unknown], plus(t.counts[had], t.counts[lacked]))),
		Soft:    t.soft,
		With:    rateOf(t.counts[had]),
		Without: rateOf(t.counts[lacked]),
		Days:    []Day{},
	}
	for _, guard := range rule.Covers {
		g.Guards = append(g.Guards, guard.Text)
	}
	for _, date := range slices.Sorted(maps.Keys(t.days)) {
		g.Days = append(g.Days, t.days[date])
	}
	g.ModelChange = modelChange(t.models[had], t.models[lacked])
	return g
}

// modelChange returns the model that gained the most share with a unit, and the one that lost the most. It returns
// nil unless the periods differ in the model of at least a quarter of their conversations.
func modelChange(with, without map[string]int) *ModelChange {
	if len(with) == 0 || len(without) == 0 {
		return nil
	}
	gain := shares(with)
	for model, share := range shares(without) {
		gain[model] -= share
	}
	var shifted float64
	for _, change := range gain {
		shifted += max(change, 0)
	}
	if shifted < 0.25 {
		return nil
	}
	models := slices.Sorted(maps.Keys(gain))
	byGain := func(a, b string) int { return cmp.Compare(gain[a], gain[b]) }
	return &ModelChange{With: slices.MaxFunc(models, byGain), Without: slices.MinFunc(models, byGain)}
}

func shares(counts map[string]int) map[string]float64 {
	total := 0
	for _, n := range counts {
		total += n
	}
	result := map[string]float64{}
	for key, n := range counts {
		result[key] = float64(n) / float64(total)
	}
	return result
}

func rateOf(c stats.Count) Rate {
	if c.N == 0 {
		return Rate{High: 1}
	}
	interval := stats.Wilson(c)
	return Rate{Applied: c.N, Followed: c.K, Low: interval.Low, High: interval.High}
}

func (r Rate) count() stats.Count { return stats.Count{K: r.Followed, N: r.Applied} }

// mainModel returns the model that answered most of a conversation's requests, subagents' aside.
func mainModel(c *trace.Saved) string {
	counts := map[string]int{}
	for _, r := range c.Requests {
		if !r.Subagent && r.Model != "" {
			counts[r.Model]++
		}
	}
	return commonest(counts)
}

// commonest returns the key with the highest count, or "". Of several, it returns the first in alphabetical order.
func commonest(counts map[string]int) string {
	best := ""
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		if counts[key] > counts[best] {
			best = key
		}
	}
	return best
}
