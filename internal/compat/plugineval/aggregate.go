package plugineval

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// An Aggregate is a run in the format of `claude plugin eval`. The first arm is called "with", and the second "without".
// That tool scores an outage as 0. Here the score is null, and is left out of every mean.
type Aggregate struct {
	SchemaVersion int       `json:"schemaVersion"`
	ClaudeVersion string    `json:"claudeVersion"`
	StartedAt     time.Time `json:"startedAt"`
	Seconds       int       `json:"durationSeconds"`
	Cost          *float64  `json:"costUsd"`
	Partial       bool      `json:"partial"`
	Rehearsed     bool      `json:"rehearsed"`
	Suite         struct {
		Root        string               `json:"root"`
		Ablation    string               `json:"ablation"`
		Threshold   float64              `json:"threshold"`
		Concurrency int                  `json:"concurrency"`
		Plugins     []spec.PlannedPlugin `json:"plugins"`
	} `json:"suite"`
	Cases      []AggregateCase `json:"cases"`
	Aggregates struct {
		CasesTotal  int      `json:"casesTotal"`
		CasesPassed int      `json:"casesPassed"`
		Score       *float64 `json:"overallScore"`
		PassRate    *float64 `json:"overallPassRate"`
		MeanDelta   *float64 `json:"meanDelta,omitempty"`
	} `json:"aggregates"`
}

// An AggregateCase is a case on one harness and model.
type AggregateCase struct {
	Name       string                    `json:"name"`
	Harness    string                    `json:"harness"`
	Model      string                    `json:"model,omitempty"`
	Dir        string                    `json:"dir"`
	Source     string                    `json:"source"`
	Prompt     string                    `json:"promptMarkdown"`
	Runs       int                       `json:"runsPerCase"`
	Timeout    float64                   `json:"timeoutSeconds"`
	MaxTurns   int                       `json:"maxTurns"`
	Graders    []aggregateGrader         `json:"graders"`
	Arms       map[string][]AggregateRun `json:"arms"`
	Aggregates struct {
		Score           *float64 `json:"score"`
		PassRate        *float64 `json:"passRate"`
		ScoreWithout    *float64 `json:"scoreWithout,omitempty"`
		PassRateWithout *float64 `json:"passRateWithout,omitempty"`
		Delta           *float64 `json:"delta,omitempty"`
	} `json:"aggregates"`
}

type aggregateGrader struct {
	Name     string                     `json:"name"`
	Type     json.RawMessage            `json:"type"`
	Weight   float64                    `json:"weight"`
	Markdown string                     `json:"graderMarkdown,omitempty"`
	Config   map[string]json.RawMessage `json:"config"`
}

// An AggregateRun is one trial.
type AggregateRun struct {
	Score     *float64           `json:"score"`
	Passed    bool               `json:"passed"`
	Outcome   spec.Outcome       `json:"outcome"`
	Turns     int                `json:"turns"`
	Cost      *float64           `json:"costUsd"`
	JudgeCost float64            `json:"judgeCostUsd"`
	Seconds   float64            `json:"durationSeconds"`
	StartedAt time.Time          `json:"startedAt"`
	Error     *string            `json:"error"`
	TracePath string             `json:"tracePath"`
	Skipped   bool               `json:"skippedPaidGraders"`
	Aborted   *trace.Abort       `json:"aborted,omitempty"`
	Graders   []AggregateFinding `json:"graders"`

	repeat int
}

// An AggregateFinding is one grader's result.
type AggregateFinding struct {
	Name        string       `json:"name"`
	Passed      bool         `json:"passed"`
	Outcome     spec.Outcome `json:"outcome"`
	Weight      float64      `json:"weight"`
	Explanation string       `json:"explanation"`
	WithOnly    bool         `json:"withOnly"`
	Scored      bool         `json:"scored"`
	Votes       []bool       `json:"judgeVotes,omitempty"`
}

// newAggregate converts a run and its result.
func newAggregate(run *store.Run, doc *result.Document, o Options) (*Aggregate, error) {
	p := run.Plan
	a := &Aggregate{
		SchemaVersion: 1,
		ClaudeVersion: p.Harnesses[0].Version,
		StartedAt:     p.Created,
		Seconds:       int(time.Since(p.Created).Seconds()),
		Cost:          doc.Spend,
		Partial:       !doc.Complete || doc.Shard != nil,
		Rehearsed:     p.Rehearsed,
	}
	a.describeSuite(p, o)

	trials := map[spec.Cell][]AggregateRun{}
	err := run.Records(func(r spec.Record) { trials[r.Cell] = append(trials[r.Cell], aggregateRun(run, r)) })
	if err != nil {
		return nil, err
	}
	if p.Merged != nil {
		a.span(trials)
	}
	for _, row := range p.Rows {
		a.addCase(p, row, doc.Cells, trials)
	}
	a.summarise()
	return a, nil
}

func (a *Aggregate) describeSuite(p spec.Plan, o Options) {
	a.Suite.Root = o.ProjectDir
	a.Suite.Threshold = o.Threshold
	a.Suite.Concurrency = max(o.Jobs, 1)
	a.Suite.Ablation = "none"
	if len(p.Arms) > 1 {
		a.Suite.Ablation = "with-without"
	}
	a.Suite.Plugins = []spec.PlannedPlugin{}
	for _, plugin := range p.Plugins {
		plugin.Path = filepath.Join(o.ProjectDir, plugin.Path)
		a.Suite.Plugins = append(a.Suite.Plugins, plugin)
	}
}

// addCase adds a row of the plan, with the trials and scores of the first two arms.
func (a *Aggregate) addCase(p spec.Plan, row spec.Row, cells []result.Cell, trials map[spec.Cell][]AggregateRun) {
	c := aggregateCase(p, row)
	for i, arm := range p.Arms {
		if !p.Has(row, arm.Name) {
			continue
		}
		cell := cells[slices.IndexFunc(cells, func(c result.Cell) bool { return c.Cell == row.Cell(arm.Name) })]
		runs := append([]AggregateRun{}, trials[cell.Cell]...)
		slices.SortFunc(runs, func(a, b AggregateRun) int { return a.repeat - b.repeat })
		switch i {
		case 0:
			a.Aggregates.CasesTotal++
			c.Arms["with"] = runs
			c.Aggregates.Score = cell.Score
			c.Aggregates.PassRate = cell.Rate
		case 1:
			c.Arms["without"] = runs
			c.Aggregates.ScoreWithout = cell.Score
			c.Aggregates.PassRateWithout = cell.Rate
		}
	}
	with, without := c.Aggregates.Score, c.Aggregates.ScoreWithout
	if with != nil && without != nil {
		c.Aggregates.Delta = new(round(*with - *without))
	}
	a.Cases = append(a.Cases, c)
}

// summarise computes the suite's figures from the cases that have a score.
func (a *Aggregate) summarise() {
	var scores, rates, deltas stats.Sample
	for _, c := range a.Cases {
		figures := c.Aggregates
		if figures.Score == nil {
			continue
		}
		scores.Add(*figures.Score)
		rates.Add(*cmp.Or(figures.PassRate, new(0.0)))
		if *figures.Score >= a.Suite.Threshold-1e-6 {
			a.Aggregates.CasesPassed++
		}
		if figures.Delta != nil {
			deltas.Add(*figures.Delta)
		}
	}
	a.Aggregates.Score = mean(scores)
	a.Aggregates.PassRate = mean(rates)
	a.Aggregates.MeanDelta = mean(deltas)
}

// mean returns nil for an empty sample.
func mean(s stats.Sample) *float64 {
	if s.N == 0 {
		return nil
	}
	return new(round(s.Mean))
}

// round keeps six decimal places, as keepcut's own result does. Adding 0 turns -0 into 0.
func round(x float64) float64 { return math.Round(x*1e6)/1e6 + 0 }

func aggregateCase(p spec.Plan, row spec.Row) AggregateCase {
	planned := p.Cases[slices.IndexFunc(p.Cases, func(c spec.PlannedCase) bool { return c.Name == row.Case })]
	imported := cmp.Or(planned.Imported, &spec.Imported{})
	c := AggregateCase{
		Name:     row.Case,
		Harness:  row.Harness,
		Model:    row.Model,
		Dir:      planned.Path,
		Source:   cmp.Or(imported.Source, "case_yaml"),
		Prompt:   planned.Prompt,
		Runs:     row.Runs,
		Timeout:  imported.Seconds,
		MaxTurns: imported.MaxTurns,
		Graders:  []aggregateGrader{},
		Arms:     map[string][]AggregateRun{},
	}
	for _, g := range imported.Graders {
		out := aggregateGrader{Name: g.Name, Weight: cmp.Or(g.Weight, 1), Config: map[string]json.RawMessage{}}
		_ = json.Unmarshal(g.Written, &out.Config) // a skill's assertion is not a JSON object, and leaves Config empty
		out.Type = out.Config["type"]
		if g.Judged != nil {
			out.Markdown = g.Judged.Criteria
			out.Config["criteria"], _ = json.Marshal(g.Judged.Criteria)
		} else if g.Regex != nil {
			out.Config["pattern"], _ = json.Marshal(g.Regex.Pattern)
		}
		// Config keeps only the grader's own settings: the other keys have fields of their own, or exist only in keepcut.
		for _, key := range []string{"type", "name", "weight", "rehearsal"} {
			delete(out.Config, key)
		}
		c.Graders = append(c.Graders, out)
	}
	return c
}

func aggregateRun(run *store.Run, r spec.Record) AggregateRun {
	last := r.Last()
	out := AggregateRun{
		Passed: r.Outcome == spec.Pass, Outcome: r.Outcome, Turns: last.Turns, Cost: last.Cost, JudgeCost: last.JudgeCost,
		Seconds: last.Seconds, StartedAt: last.Started, Graders: []AggregateFinding{}, repeat: r.Repeat,
	}
	if score, ok := r.Score(); ok {
		out.Score = &score
	}
	if r.Trace != "" {
		out.TracePath = filepath.Join(run.Dir, "blobs", string(r.Trace))
	}
	if last.End == trace.Aborted {
		out.Aborted = cmp.Or(last.Abort, &trace.Abort{Reason: last.Message})
	} else if last.End != trace.Completed {
		out.Error = new(string(last.End) + ": " + last.Message)
	}
	for _, f := range r.Findings {
		finding := AggregateFinding{
			Name: f.Grader, Passed: f.Outcome == spec.Pass && last.End == trace.Completed, Outcome: f.Outcome, Weight: cmp.Or(f.Weight, 1),
			Explanation: "wanted " + f.Wanted + "; found " + f.Found, WithOnly: f.Indicator, Scored: !f.Indicator,
		}
		for _, v := range f.Votes {
			finding.Votes = append(finding.Votes, v.Outcome == spec.Pass)
		}
		out.Graders = append(out.Graders, finding)
	}
	return out
}

// span sets the start and duration of a merged run, which no single command timed.
// The span is from the start of the first trial to the end of the last.
func (a *Aggregate) span(trials map[spec.Cell][]AggregateRun) {
	var end time.Time
	for _, r := range slices.Concat(slices.Collect(maps.Values(trials))...) {
		if r.StartedAt.IsZero() { // the trial was lost
			continue
		}
		if r.StartedAt.Before(a.StartedAt) {
			a.StartedAt = r.StartedAt
		}
		if ended := r.StartedAt.Add(time.Duration(r.Seconds * float64(time.Second))); ended.After(end) {
			end = ended
		}
	}
	a.Seconds = max(int(end.Sub(a.StartedAt).Seconds()), 0)
}
