package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

// The claims about refusals.
const (
	MoreRefusals  Reading = "more refusals"
	FewerRefusals Reading = "fewer refusals"
)

// Refusals says how often an arm's agent was refused, whether or not it went on to succeed.
type Refusals struct {
	Arm     string `json:"arm"`
	Harness string `json:"harness"`
	Model   string `json:"model"`
	// Trials of the N in which it is known had a refusal. Rate is that share, with its 95% interval.
	N      int      `json:"n"`
	Trials int      `json:"trials_refused"`
	Rate   *float64 `json:"rate"`
	Low    *float64 `json:"low"`
	High   *float64 `json:"high"`
	// Total counts the refusals themselves, as IDs does by rule.
	Total int         `json:"total"`
	IDs   spec.Counts `json:"ids"`
	// Comparison is of Rate with the first arm's, case by case. The first arm has none.
	Comparison *Comparison `json:"comparison,omitempty"`
}

// refusals compares the arms by their share of trials with a refusal. The refusals of
// one trial are not independent, so they are not what is tested. These comparisons are a family of their own.
func (b *builder) refusals() {
	var family []Comparison
	var places []int
	for _, agent := range b.Agents {
		for i, arm := range b.plan.Arms {
			if len(b.rowsWith(agent, arm.Name)) == 0 {
				continue
			}
			r := Refusals{Arm: arm.Name, Harness: agent.Harness, Model: agent.Model, IDs: spec.Counts{}}
			for _, row := range b.rows(agent) {
				t := b.tally(row.Cell(arm.Name))
				r.N = r.N + t.refused.N
				r.Trials = r.Trials + t.refused.K
				r.Total = r.Total + int(t.sum(spec.Refused))
				r.IDs.Merge(t.ids[spec.Refused])
			}
			if r.N > 0 {
				r.Rate, r.Low, r.High = parts(stats.Wilson(stats.Count{K: r.Trials, N: r.N}), true)
			}
			if rows := b.rowsWith(agent, b.plan.Arms[0].Name, arm.Name); i > 0 && len(rows) > 0 {
				family = append(family, b.against(arm.Name, refusedCount, rows...))
				places = append(places, len(b.Refusals))
			}
			b.Refusals = append(b.Refusals, r)
		}
	}
	test(family)
	for i, c := range family {
		if claim, ok := map[Reading]Reading{Better: MoreRefusals, Worse: FewerRefusals}[c.Reading]; ok {
			c.Reading = claim
		}
		b.Refusals[places[i]].Comparison = &c
	}
}

func refusedCount(t *tally) stats.Count { return t.refused }

// worth notes each arm that takes more tokens than one it is compared with, and has nothing to show for them.
func (b *builder) worth() {
	for _, success := range b.Overall {
		own := func(arm, harness, model string) bool {
			return arm == success.Arm && harness == success.Harness && model == success.Model
		}
		means := b.Arms[slices.IndexFunc(b.Arms, func(a Arm) bool { return own(a.Arm, a.Harness, a.Model) })].Means
		refusals := *b.Refusals[slices.IndexFunc(b.Refusals, func(r Refusals) bool { return own(r.Arm, r.Harness, r.Model) })].Comparison
		i := slices.IndexFunc(means, func(m Mean) bool { return m.Metric == spec.Tokens })
		if i < 0 || success.Diff == nil || means[i].Diff == nil || *means[i].Diff == 0 {
			continue
		}
		if means[i].mayNotDiffer() {
			continue
		}
		// sign turns a difference from the baseline into one of the dearer arm from the cheaper.
		dear := success.Arm
		cheap := success.Baseline
		sign := 1.0
		ahead := success.Reading == Better || refusals.Reading == FewerRefusals
		behind := success.Reading == Worse || refusals.Reading == MoreRefusals
		if *means[i].Diff < 0 {
			dear, cheap, sign, ahead, behind = cheap, dear, -1, behind, ahead
		}
		if ahead {
			continue
		}
		where := ""
		if len(b.Agents) > 1 {
			where = " on " + strings.TrimSpace(success.Harness+" "+success.Model)
		}
		what := map[bool]string{true: "task success or refusals", false: "task success"}[refusals.Diff != nil]
		evidence := "It does worse."
		if !behind {
			evidence = b.room(success, refusals, cheap, sign)
		}
		takes := "takes"
		if means[i].N < stats.FewestForInterval {
			takes = "took" // so few trials support no general claim
		}
		b.notef("%s %s about %.0f more tokens a trial than %s%s, counting context and output, and shows no advantage in %s. %s",
			dear, takes, sign**means[i].Diff, cheap, where, what, evidence)
	}
}

// room says whether the dearer arm could have shown an advantage: had it been flawless, and the cheaper one as it was.
func (b *builder) room(success, refusals Comparison, cheap string, sign float64) string {
	faults, shown := 0, false
	for i, c := range []Comparison{success, refusals} {
		best := slices.Clone(c.tables)
		for j := range best {
			dear, other := &best[j].A, best[j].B
			if sign < 0 {
				dear, other = &best[j].B, best[j].A
			}
			dear.K = 0
			if i == 0 {
				dear.K, other.K = dear.N, other.N-other.K
			}
			faults += other.K
		}
		shown = shown || best != nil && stats.Significant(stats.Exact(best...)*float64(len(b.Overall)))
	}
	open := fmt.Sprintf(
		"An advantage of up to %.0f points of task success is not ruled out.",
		max(0, 100*max(sign**success.Low, sign**success.High)),
	)
	switch {
	case shown:
		return "This sample could have shown one. " + open
	case faults == 0:
		return fmt.Sprintf("This sample could not have shown one, since nothing went wrong for %s; add harder cases. %s", cheap, open)
	}
	return "This sample could not have shown one, even with no fault at all; add runs or cases. " + open
}
