package result

import (
	"cmp"
	"os"
	"slices"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A tally accumulates one cell.
type tally struct {
	Cell
	samples  map[string]*stats.Sample
	problems []Problem
	endings  EndingCounts
	// ids holds, for each measure, its counts by id.
	ids      map[string]spec.Counts
	maxSleep float64
	// refused counts the trials with a refusal.
	refused stats.Count
	// rules holds, for each rule grader, the trials that followed its rule among those where it applied.
	rules map[string]stats.Count
}

// The metrics that have a total but no Mean.
const (
	cachedTokens = "cached_tokens"
	outputTokens = "output_tokens"
	score        = "score"
)

func (t *tally) sample(metric string) *stats.Sample {
	if t.samples[metric] == nil {
		t.samples[metric] = &stats.Sample{}
	}
	return t.samples[metric]
}

func (t *tally) sum(metric string) float64 {
	s := t.sample(metric)
	return round(s.Mean * float64(s.N))
}

// measure adds a trial's time, cost, tokens and shell measures to the cell's samples.
func (t *tally) measure(r spec.Record) {
	last := r.Last()
	if !last.Untimed {
		t.sample(Seconds).Add(last.Seconds)
	}
	if last.Turns > 0 {
		t.sample(Turns).Add(float64(last.Turns))
	}
	if last.Cost != nil {
		t.sample(Cost).Add(*last.Cost)
	}
	values := r.Measures.Values()
	for name, value := range values {
		t.sample(name).Add(value)
	}
	for name, tally := range r.Measures.Tallies() {
		if tally != nil && len(tally.IDs) > 0 {
			if t.ids[name] == nil {
				t.ids[name] = spec.Counts{}
			}
			t.ids[name].Merge(tally.IDs)
		}
	}
	t.maxSleep = max(t.maxSleep, values[spec.MaxSleep])
	if r.Measures.Refused != nil {
		t.refused.N++
		if r.Measures.Refused.N > 0 {
			t.refused.K++
		}
	}
	if u := last.Usage; u != nil {
		t.sample(spec.Tokens).Add(float64(u.Context() + u.Output))
		if u.Lumped != trace.LumpedAll {
			t.sample(ContextTokens).Add(float64(u.Context()))
			t.sample(outputTokens).Add(float64(u.Output))
		}
		if u.Lumped == "" {
			t.sample(cachedTokens).Add(float64(u.CacheRead))
		}
		if u.First > 0 {
			t.sample(PromptTokens).Add(float64(u.First))
		}
	}
}

// score adds a trial's weighted score, and the results of its indicators.
func (t *tally) score(r spec.Record) {
	if s, ok := r.Score(); ok {
		t.sample(score).Add(s)
	}
	for _, f := range r.Findings {
		graded := f.Outcome == spec.Pass || f.Outcome == spec.Fail
		if !f.Indicator || !graded {
			continue
		}
		i := slices.IndexFunc(t.Indicators, func(in Indicator) bool { return in.Grader == f.Grader })
		if i < 0 {
			i = len(t.Indicators)
			t.Indicators = append(t.Indicators, Indicator{Grader: f.Grader})
		}
		t.Indicators[i].N++
		if f.Outcome == spec.Pass {
			t.Indicators[i].Pass++
		}
	}
}

// explain records why a trial did not pass. Each problem keeps its earliest trial as the example.
func (t *tally) explain(r spec.Record) {
	note := func(p Problem) {
		p.Cell = r.Cell
		p.Outcome = r.Outcome
		p.Trial = r.ID
		p.Workspace = r.Workspace
		i := slices.IndexFunc(t.problems, func(q Problem) bool { return q.Outcome == p.Outcome && q.Grader == p.Grader && q.End == p.End })
		if i < 0 {
			i = len(t.problems)
			t.problems = append(t.problems, p)
		}
		p.Count = t.problems[i].Count
		if p.Trial < t.problems[i].Trial {
			t.problems[i] = p
		}
		t.problems[i].Count++
	}
	last := r.Last()
	if last.End != trace.Completed {
		note(Problem{End: last.End, Found: last.Message})
		return
	}
	for _, f := range r.Findings {
		if f.Outcome == r.Outcome && r.Outcome != spec.Pass && !f.Indicator {
			note(Problem{Grader: f.Grader, Wanted: f.Wanted, Found: f.Found})
		}
	}
}

// finish computes the cell's rates and totals, and sorts its problems.
func (t *tally) finish() Cell {
	if count := t.Count(); count.N > 0 {
		t.Rate, t.Low, t.High = roundedParts(stats.Wilson(count), true)
	}
	if s := t.sample(score); s.N > 0 {
		t.Scored = s.N
		t.Score, t.ScoreLow, t.ScoreHigh = roundedParts(stats.Share(s.Mean, s.N), true)
	}
	total := func(metric string) *float64 {
		if s := t.sample(metric); s.N > 0 && s.N == t.Pass+t.Fail+t.Soft {
			return new(t.sum(metric))
		}
		return nil
	}
	t.Metrics = Metrics{
		Tokens:          total(spec.Tokens),
		ContextTokens:   total(ContextTokens),
		CachedTokens:    total(cachedTokens),
		OutputTokens:    total(outputTokens),
		Turns:           total(Turns),
		ShellCalls:      total(spec.ShellCalls),
		Seconds:         total(Seconds),
		Cost:            total(Cost),
		FirstClean:      total(spec.FirstClean),
		Violations:      total(spec.Violations),
		Refused:         total(spec.Refused),
		Hints:           total(spec.Hints),
		LongSleep:       total(spec.LongSleep),
		Blocking:        total(spec.Blocking),
		BackgroundCalls: total(spec.BackgroundCalls),
		JobCalls:        total(spec.JobCalls),
		ViolationIDs:    t.ids[spec.Violations],
		RefusalIDs:      t.ids[spec.Refused],
		HintIDs:         t.ids[spec.Hints],
		BlockingKinds:   t.ids[spec.Blocking],
	}
	if total(spec.MaxSleep) != nil {
		t.Metrics.MaxSleep = &t.maxSleep
	}
	for i, p := range t.problems {
		if _, err := os.Stat(p.Workspace); err != nil { // keepcut clean has removed it
			t.problems[i].Workspace = ""
		}
	}
	slices.SortFunc(t.problems, func(a, b Problem) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Grader, b.Grader), cmp.Compare(a.End, b.End), cmp.Compare(a.Outcome, b.Outcome))
	})
	return t.Cell
}
