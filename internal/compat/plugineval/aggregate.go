package result

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"time"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// Imports reports whether a plan has cases in another tool's format.
func Imports(p spec.Plan) bool {
	return slices.ContainsFunc(p.Cases, func(c spec.PlannedCase) bool { return c.Imported != nil })
}

// An Aggregate is a run in the format of `claude plugin eval`. The first arm is
// its "with" and the second its "without". Where that tool would score an outage
// as 0, the score is null here, and is in no mean.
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

// NewAggregate returns a run, whose document is d, in that format.
func NewAggregate(run *store.Run, d *Document, root string, threshold float64, jobs int) (*Aggregate, error) {
	p := run.Plan
	a := &Aggregate{
		SchemaVersion: 1, ClaudeVersion: p.Harnesses[0].Version, StartedAt: p.Created, Seconds: int(time.Since(p.Created).Seconds()),
		Cost: d.Spend, Partial: !d.Complete || d.Shard != nil, Rehearsed: p.Rehearsed,
	}
	a.Suite.Root = root
	a.Suite.Ablation = "none"
	a.Suite.Threshold = threshold
	a.Suite.Concurrency = jobs
	a.Suite.Plugins = append([]spec.PlannedPlugin{}, p.Plugins...)
	if len(p.Arms) > 1 {
		a.Suite.Ablation = "with-without"
	}
	for i, plugin := range a.Suite.Plugins {
		a.Suite.Plugins[i].Path = filepath.Join(root, plugin.Path)
	}
	trials := map[spec.Cell][]AggregateRun{}
	if err := run.Records(func(r spec.Record) { trials[r.Cell] = append(trials[r.Cell], aggregateRun(run, r)) }); err != nil {
		return nil, err
	}
	if p.Merged != nil {
		a.span(trials)
	}
	var scores, rates, deltas stats.Sample
	for _, row := range p.Rows {
		c := aggregateCase(p, row)
		for i, arm := range p.Arms {
			if !p.Has(row, arm.Name) {
				continue
			}
			cell := d.Cells[slices.IndexFunc(d.Cells, func(c Cell) bool { return c.Cell == row.Cell(arm.Name) })]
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
		if with := c.Aggregates.Score; with != nil {
			scores.Add(*with)
			rates.Add(*cmp.Or(c.Aggregates.PassRate, new(0.0)))
			if *with >= threshold-1e-6 {
				a.Aggregates.CasesPassed++
			}
			if without := c.Aggregates.ScoreWithout; without != nil {
				c.Aggregates.Delta = new(round(*with - *without))
				deltas.Add(*c.Aggregates.Delta)
			}
		}
		a.Cases = append(a.Cases, c)
	}
	mean := func(s stats.Sample) *float64 {
		if s.N == 0 {
			return nil
		}
		return new(round(s.Mean))
	}
	a.Aggregates.Score, a.Aggregates.PassRate, a.Aggregates.MeanDelta = mean(scores), mean(rates), mean(deltas)
	return a, nil
}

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
		_ = json.Unmarshal(g.Written, &out.Config) // a skill's claim has no such form
		out.Type = out.Config["type"]
		if g.Judged != nil {
			out.Markdown = g.Judged.Criteria
			out.Config["criteria"], _ = json.Marshal(g.Judged.Criteria)
		} else if g.Regex != nil {
			out.Config["pattern"], _ = json.Marshal(g.Regex.Pattern)
		}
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
