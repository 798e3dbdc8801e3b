package audit

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/tool/audit/findings"
)

const (
	week  = 7 * 24 * time.Hour
	month = 30 * 24 * time.Hour
)

// Document returns the result for the conversations that were added. It also looks for the findings that need no conversation.
func (a *Auditor) Document() *Document {
	d := a.totals
	d.SpendUSD = rounded(d.SpendUSD)
	d.Notes = []string{}
	a.addUnits(&d)
	actions := a.addGraders(&d)
	if a.shown >= 0 {
		slices.SortFunc(a.breaches, func(x, y Breach) int { return cmp.Or(x.Time.Compare(y.Time), strings.Compare(x.File, y.File)) })
		d.Shown = &Shown{Grader: d.Graders[a.shown].Name, Breaches: append([]Breach{}, a.breaches...)}
	}
	actions = append(actions, a.addFindings(&d)...)
	d.Actions = order(actions)
	a.addNotes(&d)
	return &d
}

// rounded removes the noise that the order of a sum leaves in an amount of dollars.
func rounded(usd float64) float64 { return math.Round(usd*1e6) / 1e6 }

// perMonth scales an amount to 30 days. It returns 0 if the conversations cover under a week, which is too little to scale.
func (d *Document) perMonth(usd float64) float64 {
	span := d.To.Sub(d.From)
	if d.From.IsZero() || span < week {
		return 0
	}
	return rounded(usd * month.Hours() / span.Hours())
}

// harnessesSeen returns the harnesses of the conversations, the most used first. With no conversations it returns all
// of them, and the first is one that sends some instructions.
func (a *Auditor) harnessesSeen() []string {
	var names []string
	for _, h := range a.project.InUse {
		if a.totals.Conversations == 0 || a.totals.Harnesses[h.Name] > 0 {
			names = append(names, h.Name)
		}
	}
	sendsAny := func(name string) int { return min(alwaysSent(a.sizes[name]), 1) }
	slices.SortStableFunc(names, func(x, y string) int {
		return cmp.Or(a.totals.Harnesses[y]-a.totals.Harnesses[x], sendsAny(y)-sendsAny(x))
	})
	return names
}

func (a *Auditor) addUnits(d *Document) {
	p := a.project
	harnesses := a.harnessesSeen()
	if len(harnesses) > 0 {
		d.Tokens = alwaysSent(a.sizes[harnesses[0]])
	}
	d.Units = []Unit{}
	for i, u := range p.Instructions.Units {
		harness := p.InUse[0].Name
		delivery := instruction.Never
		for _, name := range harnesses {
			if reach := p.Instructions.ReachOf(u, name); reach.Delivery.Better(delivery) {
				harness, delivery = name, reach.Delivery
			}
		}
		unit := Unit{
			ID:          u.ID,
			File:        u.File.Path,
			Text:        string(u.Text()),
			Tokens:      p.Tokens(u, harness),
			OnDemand:    delivery == instruction.OnDemand,
			Unsent:      delivery == instruction.Never,
			Loaded:      a.units[i].loaded,
			USD:         rounded(a.units[i].usd),
			USDPerMonth: d.perMonth(a.units[i].usd),
			Findings:    []Finding{},
			Graders:     []string{},
			Changes:     a.unitTimelines[u.ID].changes,
		}
		unit.Line, unit.EndLine = linesOf(u)
		d.Units = append(d.Units, unit)
		d.InstructionsUSD += unit.USD
	}
	d.InstructionsUSD = rounded(d.InstructionsUSD)
	d.InstructionsUSDPerMonth = d.perMonth(d.InstructionsUSD)
}

// linesOf returns the first and the last line of a unit.
func linesOf(u instruction.Unit) (first, last int) {
	start, end := u.Bounds()
	newline := []byte("\n")
	first = bytes.Count(u.File.Data[:start], newline) + 1
	return first, first + bytes.Count(bytes.TrimRight(u.File.Data[start:end], " \t\r\n"), newline)
}

// addGraders adds each grader's counts and the finding ignored, and returns the actions that follow from them.
func (a *Auditor) addGraders(d *Document) []ranked {
	set := a.project.Instructions
	d.Graders = []Grader{}
	var actions []ranked
	var isSent []bool
	for i, rule := range a.project.Rules {
		g := a.tallies[i].grader(rule)
		g.Changes = a.history.timelines[i].changes
		d.Graders = append(d.Graders, g)

		guarded := selectAll(set, rule.Covers)
		var units []*Unit
		for j, u := range set.Units {
			if guarded.Touches(u) {
				d.Units[j].Graders = append(d.Units[j].Graders, g.Name)
				units = append(units, &d.Units[j])
			}
		}
		isSent = append(isSent, len(units) > 0)
		if len(units) == 0 && len(g.Changes) == 0 {
			d.Notes = append(d.Notes, unmatchedNote(set, rule))
		}
		if f, isIgnored := ignoredFinding(g); isIgnored && len(units) > 0 {
			f.Line = units[0].Line
			units[0].Findings = append(units[0].Findings, f)
			action := Action{Kind: Ignored, Unit: units[0].ID, Grader: g.Name, Detail: f.Detail, Next: f.Next}
			actions = append(actions, ranked{action, -g.whileSent().High})
		}
	}
	return append(actions, shifts(d.Graders, isSent)...)
}

// unmatchedNote is for a grader whose guards name nothing, today or in the history.
func unmatchedNote(set *instruction.Set, rule spec.Grader) string {
	guard := rule.Covers[0]
	guard.Removed = false
	_, err := set.Select(guard)
	return err.Error()
}

// addFindings adds the findings that need no grader, and returns an action for each.
func (a *Auditor) addFindings(d *Document) []ranked {
	set := a.project.Instructions
	gone, note := findings.FindGone(a.project.Config.Dir, set)
	if note != "" {
		d.Notes = append(d.Notes, note)
	}
	var actions []ranked
	for _, f := range slices.Concat(findings.FindDuplicates(set), gone, a.usage.Findings()) {
		unit := &d.Units[slices.IndexFunc(d.Units, func(u Unit) bool { return u.ID == f.Unit })]
		finding := Finding{Kind: string(f.Kind), Line: f.Line, Detail: f.Detail, Next: f.Next, Commit: f.Commit, Glob: f.Glob, Tokens: f.Tokens}
		unit.Findings = append(unit.Findings, finding)
		weight := float64(f.Tokens)
		if unit.Unsent {
			weight = -1
		}
		actions = append(actions, ranked{Action{Kind: finding.Kind, Unit: f.Unit, Line: f.Line, Detail: f.Detail, Next: f.Next}, weight})
	}
	return actions
}

// addNotes says what the audit lacked.
func (a *Auditor) addNotes(d *Document) {
	note := func(format string, args ...any) { d.Notes = append(d.Notes, fmt.Sprintf(format, args...)) }
	if len(d.Units) == 0 {
		note("no instructions were found; run keepcut audit in a repository that has a file such as CLAUDE.md or AGENTS.md")
	}
	if a.historyErr != nil {
		note("git could not show when each rule was added: %v", a.historyErr)
	}
	if d.UnpricedRequests > 0 {
		requests := term.Count(d.UnpricedRequests, "request")
		note("the dollars leave out %s to a model with no list price; give one under prices in %s", requests, config.FileName)
	}
	if len(d.Graders) == 0 && len(d.Units) > 0 {
		note("to see how often a rule is followed, write a grader for it in %s; keepcut audit --help has an example", spec.RulesFile)
	}
}
