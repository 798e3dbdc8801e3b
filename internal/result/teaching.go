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
	// N counts the trials for which refusals are known, and Trials those that had a refusal. Rate is Trials over N, with
	// its 95% interval.
	N      int      `json:"n"`
	Trials int      `json:"trials_refused"`
	Rate   *float64 `json:"rate"`
	Low    *float64 `json:"low"`
	High   *float64 `json:"high"`
	// Total counts the refusals themselves, and IDs counts them by rule.
	Total int         `json:"total"`
	IDs   spec.Counts `json:"ids"`
	// Comparison compares Rate with the first arm's, case by case. It is nil for the first arm.
	Comparison *Comparison `json:"comparison,omitempty"`
}

// refusals compares the arms by their share of trials with a refusal. The number of refusals is not tested, because
// the refusals of one trial are not independent. These comparisons are a family of their own.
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
				r.N += t.refused.N
				r.Trials += t.refused.K
				r.Total += int(t.sum(spec.Refused))
				r.IDs.Merge(t.ids[spec.Refused])
			}
			if r.N > 0 {
				r.Rate, r.Low, r.High = roundedParts(stats.Wilson(stats.Count{K: r.Trials, N: r.N}), true)
			}
			rows := b.rowsWith(agent, b.plan.Arms[0].Name, arm.Name)
			if i > 0 && len(rows) > 0 {
				family = append(family, b.against(arm.Name, refusedCount, rows...))
				places = append(places, len(b.Refusals))
			}
			b.Refusals = append(b.Refusals, r)
		}
	}
	testFamily(family)
	for i, c := range family {
		switch c.Reading {
		case Better:
			c.Reading = MoreRefusals
		case Worse:
			c.Reading = FewerRefusals
		}
		b.Refusals[places[i]].Comparison = &c
	}
}

func refusedCount(t *tally) stats.Count { return t.refused }

// noteWastedTokens adds a note for each arm that uses more tokens than the arm it is compared with, and shows no
// advantage.
func (b *builder) noteWastedTokens() {
	for _, success := range b.Overall {
		own := func(arm, harness, model string) bool {
			return arm == success.Arm && harness == success.Harness && model == success.Model
		}
		means := b.Arms[slices.IndexFunc(b.Arms, func(a Arm) bool { return own(a.Arm, a.Harness, a.Model) })].Means
		refusalsAt := slices.IndexFunc(b.Refusals, func(r Refusals) bool { return own(r.Arm, r.Harness, r.Model) })
		refusals := *b.Refusals[refusalsAt].Comparison
		i := slices.IndexFunc(means, func(m Mean) bool { return m.Metric == spec.Tokens })
		if i < 0 || success.Diff == nil || means[i].Diff == nil || *means[i].Diff == 0 {
			continue
		}
		if means[i].mayNotDiffer() {
			continue
		}
		// sign turns a difference from the baseline into the costlier arm's difference from the cheaper arm.
		costlier := success.Arm
		cheaper := success.Baseline
		sign := 1.0
		ahead := success.Reading == Better || refusals.Reading == FewerRefusals
		behind := success.Reading == Worse || refusals.Reading == MoreRefusals
		if *means[i].Diff < 0 {
			costlier, cheaper = cheaper, costlier
			ahead, behind = behind, ahead
			sign = -1
		}
		if ahead {
			continue
		}
		where := ""
		if len(b.Agents) > 1 {
			where = " on " + strings.TrimSpace(success.Harness+" "+success.Model)
		}
		what := "task success"
		if refusals.Diff != nil {
			what = "task success or refusals"
		}
		evidence := "It does worse."
		if !behind {
			evidence = b.describeHeadroom(success, refusals, cheaper, sign)
		}
		takes := "takes"
		if means[i].N < stats.FewestForInterval {
			takes = "took" // so few trials support no general claim
		}
		b.notef("%s %s about %.0f more tokens a trial than %s%s, counting context and output, and shows no advantage in %s. %s",
			costlier, takes, *means[i].Diff*sign, cheaper, where, what, evidence)
	}
}

// describeHeadroom says whether the sample could have shown an advantage for the costlier arm, had that arm been
// flawless and the cheaper arm unchanged.
func (b *builder) describeHeadroom(success, refusals Comparison, cheaper string, sign float64) string {
	faults := 0 // the cheaper arm's failures and refused trials
	shown := false
	for i, c := range []Comparison{success, refusals} {
		best := slices.Clone(c.tables)
		for j := range best {
			costlier, other := &best[j].A, best[j].B
			if sign < 0 {
				costlier, other = &best[j].B, best[j].A
			}
			if i == 0 { // task success: a flawless arm passes every trial
				costlier.K = costlier.N
				faults += other.N - other.K
			} else { // refusals: a flawless arm has none
				costlier.K = 0
				faults += other.K
			}
		}
		if best != nil && stats.Significant(stats.Exact(best...)*float64(len(b.Overall))) {
			shown = true
		}
	}
	open := fmt.Sprintf(
		"An advantage of up to %.0f points of task success is not ruled out.",
		max(0, 100*max(*success.Low*sign, *success.High*sign)),
	)
	switch {
	case shown:
		return "This sample could have shown one. " + open
	case faults == 0:
		return fmt.Sprintf("This sample could not have shown one, since nothing went wrong for %s; add harder cases. %s", cheaper, open)
	}
	return "This sample could not have shown one, even with no fault at all; add runs or cases. " + open
}
