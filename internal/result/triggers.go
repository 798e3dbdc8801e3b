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
	// Instead lists the skills that fired where this one should have, the commonest first.
	Instead []Rival `json:"instead"`
}

// A Firing counts the N trials of some queries, those in error aside.
type Firing struct {
	Queries int `json:"queries"`
	N       int `json:"n"`
	Fired   int `json:"fired"`
	// Unknown counts the trials, among N, in which the skill may have fired unseen.
	Unknown int `json:"unknown"`
	// Rate is the mean of the queries' rates. Repeats of a query tend to agree, so its
	// 95% interval takes the queries as the sample. With Unknown trials there is
	// no Rate, and the interval allows for their having gone either way.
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

// queries holds them by their cells in the first arm, the only one that they run in.
type queries map[spec.Cell]*query

func newQueries(p spec.Plan) queries {
	triggers := map[string]spec.Trigger{}
	for _, c := range p.Cases {
		if in := c.Imported; in != nil && in.Format == spec.TriggerFormat && len(in.Graders) == 1 && in.Graders[0].Trigger != nil {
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

// add goes by the finding and not by the trial's outcome: a skill that fired has
// fired, whether or not the agent then finished the task within its turns.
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
	case r.Last().End == trace.Timeout: // it had turns left in which to fire
		q.unknown++
	case q.Should:
		for _, other := range grade.Instead(f) {
			q.instead[other]++
		}
	}
}

func (all queries) finish(p spec.Plan) []Trigger {
	triggers := []Trigger{}
	var members []map[bool][]*query
	for _, row := range p.Rows {
		q := all[row.Cell(p.Arms[0].Name)]
		if q == nil {
			continue
		}
		i := slices.IndexFunc(triggers, func(t Trigger) bool { return t.Skill == q.Skill && t.Harness == row.Harness && t.Model == row.Model })
		if i < 0 {
			i = len(triggers)
			members = append(members, map[bool][]*query{})
			triggers = append(triggers, Trigger{Skill: q.Skill, Harness: row.Harness, Model: row.Model})
		}
		if q.n > 0 {
			members[i][q.Should] = append(members[i][q.Should], q)
		}
	}
	for i, of := range members {
		triggers[i].Should, triggers[i].ShouldNot, triggers[i].Instead = firing(of[true]), firing(of[false]), rivals(of[true])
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
		f.N = f.N + q.n
		f.Fired = f.Fired + q.fired
		f.Unknown = f.Unknown + q.unknown
		least = least + float64(q.fired)/float64(q.n)
		most = most + float64(q.fired+q.unknown)/float64(q.n)
	}
	f.Rate, f.Low, _ = parts(stats.Share(least/float64(len(of)), len(of)), true)
	_, _, f.High = parts(stats.Share(most/float64(len(of)), len(of)), true)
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
