package result

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/matrix"
)

// Build reads a run, in memory that does not grow with its trials.
func Build(run *store.Run) (*Document, error) {
	p := run.Plan
	if fault := planFault(p); fault != "" {
		return nil, fmt.Errorf("%s: its plan %s; restore the run, or remove its folder", input.Display(run.Dir), fault)
	}
	b := &builder{plan: p, cells: map[spec.Cell]*tally{}, asked: newQueries(p), Document: &Document{
		Schema: spec.Schema, Command: p.Command, Run: p.Run, Dir: run.Dir, Label: p.Label, Created: p.Created,
		Seed: p.Seed, Weighted: hasImportedCases(p), Subscription: p.Subscription, Regraded: p.Regraded, Rehearsed: p.Rehearsed, Planned: matrix.Trials(p),
		Cells: []Cell{}, Comparisons: []Comparison{}, Overall: []Comparison{}, Arms: []Arm{}, Problems: []Problem{}, Notes: []string{},
	}}
	if run.Source != "" {
		b.Dir, b.Converted = run.Source, true
	}
	for _, row := range p.Rows {
		b.agent(row.Harness, row.Model)
	}
	b.startShards()
	if p.Command == "ablate" {
		if err := b.startAblation(run); err != nil {
			return nil, err
		}
	}
	b.startEndings()
	if err := run.Records(b.add); err != nil {
		return nil, err
	}
	ledger, err := run.Ledger()
	if err != nil {
		return nil, err
	}
	if sent := b.usage.Context(); sent > 0 {
		b.CacheShare = new(round(float64(b.usage.CacheRead) / float64(sent)))
	}
	ledger.Abandon()
	b.SpendOverage = round(ledger.Overage)
	b.SpendEstimated = round(ledger.Estimated)
	b.SpendAssumedPrice = round(ledger.Presumed)
	b.UnknownCosts = ledger.Unknown()
	b.SpendAssumed = ledger.Assumed()
	if ledger.Priced > 0 || b.UnknownCosts == 0 {
		b.Spend = new(round(ledger.Spent()))
	}
	for _, row := range p.Rows {
		for _, arm := range b.plan.ArmsOf(row) {
			t := b.tally(row.Cell(arm.Name))
			b.Cells = append(b.Cells, t.finish())
			b.Problems = append(b.Problems, t.problems...)
		}
	}
	b.noteStartFailures()
	b.Triggers = b.asked.finish(p)
	b.noteLimits()
	b.noteRetries()
	if b.Ablation != nil {
		b.finishAblation()
		return b.Document, nil
	}
	b.Complete = b.Trials >= b.Planned && b.errors == 0
	b.finishShards()
	// A claim or a gate in each of N shards would be N chances of a false one.
	if p.Shard.Whole() {
		b.compare()
		b.markLimits()
		b.gate()
		b.gateEndings()
	}
	b.means()
	if p.Teaching {
		b.refusals()
		b.worth()
	}
	b.notes()
	return b.Document, nil
}

// planFault says what a damaged plan has that no result can be built on, or "".
func planFault(p spec.Plan) string {
	arms := map[string]bool{}
	for _, arm := range p.Arms {
		arms[arm.Name] = true
	}
	switch {
	case len(arms) == 0:
		return "has no arms"
	case len(arms) < len(p.Arms):
		return "has an arm twice"
	case p.Against != nil && len(arms) < 2:
		return "lacks an arm"
	case slices.ContainsFunc(p.Rows, func(row spec.Row) bool { return row.Cell("") == spec.Cell{} }):
		return "has an empty row"
	}
	return ""
}

type builder struct {
	*Document
	plan   spec.Plan
	cells  map[spec.Cell]*tally
	asked  queries
	shards *shardTally
	errors int
	usage  trace.Usage
	// rename, if set, gives the arm under which to count a trial.
	rename func(arm string) string
}

func (b *builder) tally(c spec.Cell) *tally {
	if b.cells[c] == nil {
		b.cells[c] = &tally{Cell: Cell{Cell: c}, samples: map[string]*stats.Sample{}, ids: map[string]spec.Counts{}}
	}
	return b.cells[c]
}

func (b *builder) agent(harness, model string) *Agent {
	i := slices.IndexFunc(b.Agents, func(a Agent) bool { return a.Harness == harness && a.Model == model })
	if i < 0 {
		i = len(b.Agents)
		b.Agents = append(b.Agents, Agent{harness, model, []string{}, []string{}})
	}
	return &b.Agents[i]
}

func (b *builder) add(r spec.Record) {
	b.Trials++
	if b.rename != nil {
		r.Arm = b.rename(r.Arm)
	}
	t, last := b.tally(r.Cell), r.Last()
	switch r.Outcome {
	case spec.Pass:
		t.Pass++
	case spec.Fail:
		t.Fail++
	case spec.Soft:
		t.Soft++
	default:
		t.Error++
		b.errors++
	}
	if r.Workspace != "" {
		r.Workspace = filepath.Join(b.Dir, r.Workspace)
	}
	b.shards.add(r)
	if b.plan.Reused(r) {
		b.Reused++
	}
	if last.Usage != nil && last.Usage.Lumped == "" {
		b.usage.Add(*last.Usage)
	}
	b.countEndings(r)
	t.explain(r)
	b.addStartFailures(r)
	t.score(r)
	b.asked.add(r)
	agent := b.agent(r.Harness, r.Model)
	agent.Versions = insert(agent.Versions, last.Version)
	if r.Outcome != spec.Error {
		agent.Answered = insert(agent.Answered, last.Model)
		t.measure(r)
	}
}

func insert(sorted []string, s string) []string {
	if i, found := slices.BinarySearch(sorted, s); !found && s != "" {
		return slices.Insert(sorted, i, s)
	}
	return sorted
}

// hasImportedCases reports whether a plan has cases in another tool's format.
func hasImportedCases(p spec.Plan) bool {
	return slices.ContainsFunc(p.Cases, func(c spec.PlannedCase) bool { return c.Imported != nil })
}
