package result

import (
	"cmp"
	"slices"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/grade"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A Trigger says how often a skill fired on the queries of its trigger sets.
type Trigger struct {
	Skill     string `json:"skill"`
	Harness   string `json:"harness"`
	Model     string `json:"model"`
	Should    Firing `json:"should"`
	ShouldNot Firing `json:"should_not"`
	// Instead lists the other skills that fired when this skill should have, the most frequent first.
	Instead []Rival `json:"instead"`
}

// A Firing counts how often a skill fired in the N trials of some queries. Trials that ended in an error are left out.
type Firing struct {
	Queries int `json:"queries"`
	N       int `json:"n"`
	Fired   int `json:"fired"`
	// Unknown counts the trials, among N, in which the skill may have fired unseen.
	Unknown int `json:"unknown"`
	// Rate is the mean of the queries' rates. Repeats of a query tend to agree, so the 95% interval takes the queries as
	// the sample. If Unknown is not 0, Rate is nil, and the interval allows for the unknown trials having gone either way.
	Rate *float64 `json:"rate"`
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
}

// A Rival is a skill that fired in Count of the trials in which another should have.
type Rival struct {
	Skill string `json:"skill"`
	Count int    `json:"count"`
}

// A query accumulates one case of a trigger set, on one harness and model.
type query struct {
	spec.Trigger
	n, fired, unknown int
	instead           map[string]int
}

// queries maps cells of the first arm to their queries. Trigger sets run only in that arm.
type queries map[spec.Cell]*query

func newQueries(p spec.Plan) queries {
	triggers := map[string]spec.Trigger{}
	for _, c := range p.Cases {
		in := c.Imported
		if in == nil || in.Format != spec.TriggerFormat {
			continue
		}
		if len(in.Graders) == 1 && in.Graders[0].Trigger != nil {
			triggers[c.Name] = *in.Graders[0].Trigger
		}
	}
	all := queries{}
	for _, row := range p.Rows {
		if t, ok := triggers[row.Case]; ok && len(p.Arms) > 0 {
			all[row.Cell(p.Arms[0].Name)] = &query{Trigger: t, instead: map[string]int{}}
		}
	}
	return all
}

// add counts a trial by its grader's finding, not by the trial's outcome: a skill counts as fired even if the agent
// then ran out of turns.
func (all queries) add(r spec.Record) {
	q := all[r.Cell]
	if q == nil || r.Outcome == spec.Error || len(r.Findings) == 0 {
		return
	}
	q.n++
	switch f := r.Findings[0]; {
	case f.Outcome != spec.Pass && f.Outcome != spec.Fail:
		q.unknown++
	case (f.Outcome == spec.Pass) == q.Should:
		q.fired++
	case r.Last().End == trace.Timeout: // the agent had turns left in which the skill could have fired
		q.unknown++
	case q.Should:
		for _, other := range grade.Instead(f) {
			q.instead[other]++
		}
	}
}

// finish returns one Trigger for each skill, harness and model.
func (all queries) finish(p spec.Plan) []Trigger {
	triggers := []Trigger{}
	type group struct{ should, shouldNot []*query }
	var groups []group // parallel to triggers
	for _, row := range p.Rows {
		q := all[row.Cell(p.Arms[0].Name)]
		if q == nil {
			continue
		}
		i := slices.IndexFunc(triggers, func(t Trigger) bool { return t.Skill == q.Skill && t.Harness == row.Harness && t.Model == row.Model })
		if i < 0 {
			i = len(triggers)
			groups = append(groups, group{})
			triggers = append(triggers, Trigger{Skill: q.Skill, Harness: row.Harness, Model: row.Model})
		}
		if q.n == 0 {
			continue
		}
		if q.Should {
			groups[i].should = append(groups[i].should, q)
		} else {
			groups[i].shouldNot = append(groups[i].shouldNot, q)
		}
	}
	for i, g := range groups {
		triggers[i].Should = firing(g.should)
		triggers[i].ShouldNot = firing(g.shouldNot)
		triggers[i].Instead = rivals(g.should)
	}
	return triggers
}

func firing(of []*query) Firing {
	f := Firing{Queries: len(of)}
	if len(of) == 0 {
		return f
	}
	var least, most float64
	for _, q := range of {
		f.N += q.n
		f.Fired += q.fired
		f.Unknown += q.unknown
		least += float64(q.fired) / float64(q.n)
		most += float64(q.fired+q.unknown) / float64(q.n)
	}
	f.Rate, f.Low, _ = roundedParts(stats.Share(least/float64(len(of)), len(of)), true)
	_, _, f.High = roundedParts(stats.Share(most/float64(len(of)), len(of)), true)
	if f.Unknown > 0 {
		f.Rate = nil
	}
	return f
}

func rivals(of []*query) []Rival {
	counts := map[string]int{}
	for _, q := range of {
		for skill, n := range q.instead {
			counts[skill] += n
		}
	}
	all := []Rival{}
	for skill, n := range counts {
		all = append(all, Rival{skill, n})
	}
	slices.SortFunc(all, func(a, b Rival) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Skill, b.Skill)) })
	return all
}
