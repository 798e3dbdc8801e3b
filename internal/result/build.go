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

// Build reads a run and returns its document. Its memory use does not grow with the number of trials.
func Build(run *store.Run) (*Document, error) {
	p := run.Plan
	fault := planFault(p)
	if fault != "" {
		return nil, fmt.Errorf("%s: its plan %s; restore the run, or remove its folder", input.Display(run.Dir), fault)
	}
	b := &builder{Document: newDocument(run), plan: p, cells: map[spec.Cell]*tally{}, triggerQueries: newQueries(p)}
	b.ruleCounts = map[ruleKey]*Rule{}
	if run.Source != "" {
		b.Dir = run.Source
		b.Converted = true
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
	b.setSpend(ledger)
	for _, row := range p.Rows {
		for _, arm := range b.plan.ArmsOf(row) {
			t := b.tally(row.Cell(arm.Name))
			b.Cells = append(b.Cells, t.finish())
			b.Problems = append(b.Problems, t.problems...)
		}
	}
	b.noteStartFailures()
	b.Triggers = b.triggerQueries.finish(p)
	b.noteLimits()
	b.noteRetries()
	if b.Ablation != nil {
		b.finishAblation()
		return b.Document, nil
	}
	if p.Command == "certify" {
		err := b.certify(run)
		return b.Document, err
	}
	b.Complete = b.Trials >= b.Planned && b.errors == 0
	b.finishShards()
	b.listRules()
	// A shard gets no comparisons and no gate: testing each of N shards would give N chances of a false claim.
	if p.Shard.Whole() {
		b.compare()
		b.markLimits()
		b.gate()
		b.gateRules()
		b.gateEndings()
	}
	b.means()
	if p.Teaching {
		b.refusals()
		b.noteWastedTokens()
	}
	b.notes()
	return b.Document, nil
}

// newDocument returns a document that holds only what the run's plan says.
func newDocument(run *store.Run) *Document {
	p := run.Plan
	return &Document{
		Schema:       spec.Schema,
		Command:      p.Command,
		Run:          p.Run,
		Dir:          run.Dir,
		Label:        p.Label,
		Created:      p.Created,
		Seed:         p.Seed,
		Weighted:     hasImportedCases(p),
		Subscription: p.Subscription,
		Regraded:     p.Regraded,
		Rehearsed:    p.Rehearsed,
		HooksOff:     p.HooksOff,
		Planned:      matrix.Trials(p),
		Cells:        []Cell{},
		Comparisons:  []Comparison{},
		Overall:      []Comparison{},
		Arms:         []Arm{},
		Problems:     []Problem{},
		Notes:        []string{},
	}
}

// setSpend copies the totals of the run's ledger into the document.
func (b *builder) setSpend(ledger *store.Ledger) {
	ledger.Abandon()
	b.SpendOverage = round(ledger.Overage)
	b.SpendEstimated = round(ledger.Estimated)
	b.SpendAssumedPrice = round(ledger.Presumed)
	b.UnknownCosts = ledger.Unknown()
	b.SpendAssumed = ledger.Assumed()
	if ledger.Priced > 0 || b.UnknownCosts == 0 {
		b.Spend = new(round(ledger.Spent()))
	}
}

// planFault says why no result can be built from a damaged plan, or returns "" for a sound plan.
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

// A builder accumulates a run's records into a Document.
type builder struct {
	*Document
	plan           spec.Plan
	cells          map[spec.Cell]*tally
	ruleCounts     map[ruleKey]*Rule
	triggerQueries queries
	shards         *shardTally
	errors         int // the number of trials that ended in an error
	usage          trace.Usage
	// rename, if set, gives the arm under which to count a trial.
	rename func(arm string) string
}

func (b *builder) tally(c spec.Cell) *tally {
	if b.cells[c] == nil {
		b.cells[c] = &tally{
			Cell:    Cell{Cell: c},
			samples: map[string]*stats.Sample{},
			ids:     map[string]spec.Counts{},
			rules:   map[string]stats.Count{},
		}
	}
	return b.cells[c]
}

// agent returns the document's entry for a harness and model, and adds the entry if it is new.
func (b *builder) agent(harness, model string) *Agent {
	i := slices.IndexFunc(b.Agents, func(a Agent) bool { return a.Harness == harness && a.Model == model })
	if i < 0 {
		i = len(b.Agents)
		b.Agents = append(b.Agents, Agent{Harness: harness, Model: model, Versions: []string{}, Answered: []string{}})
	}
	return &b.Agents[i]
}

// add counts one trial.
func (b *builder) add(r spec.Record) {
	b.Trials++
	if b.rename != nil {
		r.Arm = b.rename(r.Arm)
	}
	t := b.tally(r.Cell)
	last := r.Last()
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
	b.countRules(r)
	b.triggerQueries.add(r)
	agent := b.agent(r.Harness, r.Model)
	agent.Versions = insertSorted(agent.Versions, last.Version)
	if r.Outcome != spec.Error {
		agent.Answered = insertSorted(agent.Answered, last.Model)
		t.measure(r)
	}
}

// insertSorted adds s to a sorted list, unless s is empty or already there.
func insertSorted(sorted []string, s string) []string {
	i, found := slices.BinarySearch(sorted, s)
	if !found && s != "" {
		return slices.Insert(sorted, i, s)
	}
	return sorted
}

// hasImportedCases reports whether a plan has cases in another tool's format.
func hasImportedCases(p spec.Plan) bool {
	return slices.ContainsFunc(p.Cases, func(c spec.PlannedCase) bool { return c.Imported != nil })
}
