// Package audit reports what each instruction cost and did in saved conversations. It starts no agent and sends nothing.
//
// Run is the whole job. An Auditor is its core: it sees conversations one by one, and keeps only counts.
package audit

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/grade"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/tool/audit/findings"
)

// An Auditor adds up conversations. Its Add method is safe for concurrent use.
type Auditor struct {
	project *project.Project
	// shown is the index of the grader whose breaches are kept, or -1.
	shown  int
	grader grade.Grader
	// sizes holds, for each harness, the size of each unit.
	sizes   map[string][]size
	history *history
	// historyErr says why the history of the instructions is incomplete.
	historyErr error
	// unitTimelines holds the history of each unit, by its id.
	unitTimelines map[string]*timeline
	witness       *witness
	usage         *findings.Usage

	mu       sync.Mutex
	totals   Document
	units    []unitTotals
	tallies  []*tally
	breaches []Breach
}

// unitTotals holds the sums for one unit.
type unitTotals struct {
	usd    float64
	loaded int
}

// New returns an Auditor for a project that was loaded with project.Options.EveryCLI. It reads the history of the instructions.
// If show is not "", the Document lists where the grader of that name was broken.
func New(p *project.Project, show string) (*Auditor, error) {
	shown, err := findGrader(p.Rules, show)
	if err != nil {
		return nil, err
	}
	a := newAuditor(p, shown)
	a.readHistory()
	return a, nil
}

func newAuditor(p *project.Project, shown int) *Auditor {
	a := &Auditor{
		project: p,
		shown:   shown,
		sizes:   map[string][]size{},
		totals:  Document{SchemaVersion: SchemaVersion, Harnesses: map[string]int{}},
		units:   make([]unitTotals, len(p.Instructions.Units)),
		usage:   findings.NewUsage(p.Config.Dir, p.Instructions),
	}
	for _, h := range p.InUse {
		a.sizes[h.Name] = sizesFor(p, h.Name)
	}
	return a
}

// readHistory finds when each unit, and what each grader guards, was in the instructions.
func (a *Auditor) readHistory() {
	p := a.project
	var subjects []subject
	for _, rule := range p.Rules {
		a.tallies = append(a.tallies, newTally())
		subjects = append(subjects, guardedSubject(p.Instructions, rule.Covers))
	}
	for _, u := range p.Instructions.Units {
		subjects = append(subjects, unitSubject(u))
	}
	a.history = newHistory(p, subjects)
	a.historyErr = a.history.read()
	a.witness = newWitness(a.history, a.history.timelines[:len(p.Rules)])
	a.unitTimelines = map[string]*timeline{}
	for _, t := range a.history.timelines[len(p.Rules):] {
		a.unitTimelines[t.unit] = t
	}
}

// findGrader returns the index of the rule grader with a name, or -1 if the name is "".
func findGrader(rules []spec.Grader, name string) (int, error) {
	var names []string
	for _, rule := range rules {
		names = append(names, rule.Name)
	}
	i := slices.Index(names, name)
	switch {
	case name == "":
		return -1, nil
	case len(rules) == 0:
		return 0, errors.New("--show needs a rule grader, and there is none; write one in " + spec.RulesFile)
	case i < 0:
		return 0, fmt.Errorf("--show: %s has no grader %q; %s", spec.RulesFile, name, input.Suggest(name, names))
	}
	return i, nil
}

// Add counts a saved conversation.
func (a *Auditor) Add(t *trace.Trace) {
	a.usage.Add(t, func(u instruction.Unit) bool { return a.history.mayHaveHad(a.unitTimelines[u.ID], t.Saved.Start) })
	a.count(t)
}

// count adds a conversation's dollars and the graders' outcomes. Only the outcomes need the history.
func (a *Auditor) count(t *trace.Trace) {
	c := t.Saved
	results := a.grader.RulesInLog(a.project.Rules, t)
	sizes := a.sizes[c.Harness]
	cost := billOf(c, alwaysSent(sizes), a.project.Config.Prices)
	loads := a.usage.Loads(t)
	model := mainModel(c)

	a.mu.Lock()
	defer a.mu.Unlock()
	a.addTotals(c, cost)
	perToken := sum(cost.perToken)
	for i, s := range sizes {
		a.units[i].usd += float64(s.always) * perToken
		file := a.project.Instructions.Units[i].File
		if request, isLoaded := loads[file]; isLoaded && s.onDemand > 0 {
			a.units[i].usd += float64(s.onDemand) * cost.perTokenFrom(c.Requests, request, file.Kind == instruction.Agent)
			a.units[i].loaded++
		}
	}
	for i, result := range results {
		if result.Outcome == spec.Soft {
			a.tallies[i].soft++
		}
		if result.Outcome != spec.Followed && result.Outcome != spec.Broken {
			continue
		}
		present := a.witness.presence(i, c)
		a.tallies[i].add(result.Outcome, present, c.Start, model)
		if i == a.shown && result.Outcome == spec.Broken {
			a.breaches = append(a.breaches, breachOf(t, result, present))
		}
	}
}

func (a *Auditor) addTotals(c *trace.Saved, cost bill) {
	d := &a.totals
	d.Conversations++
	d.Harnesses[c.Harness]++
	for _, r := range c.Requests {
		if r.Subagent {
			d.SubagentRequests++
		} else {
			d.Requests++
		}
	}
	d.SpendUSD += cost.total
	d.UnpricedRequests += cost.unpriced
	if !c.Start.IsZero() && (d.From.IsZero() || c.Start.Before(d.From)) {
		d.From = c.Start.UTC()
	}
	if c.End.After(d.To) {
		d.To = c.End.UTC()
	}
}

func breachOf(t *trace.Trace, result spec.Finding, present presence) Breach {
	b := Breach{
		File:   input.Display(t.Saved.File),
		Time:   t.Saved.Start.UTC().Truncate(time.Second),
		Call:   result.Step,
		Lacked: present == lacked,
		Wanted: result.Wanted,
		Found:  result.Found,
	}
	if calls := t.Calls(); b.Call > 0 && b.Call <= len(calls) {
		b.Tool = calls[b.Call-1].Tool
	}
	return b
}
