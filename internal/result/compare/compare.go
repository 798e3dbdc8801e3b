package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A side is a run that is being compared.
type side struct {
	*store.Run
	doc   *result.Document
	cells map[spec.Cell]*tally
}

// A pair holds one row from each run. Both rows are of the same, unchanged case.
type pair struct{ before, after spec.Row }

func (p pair) pairing() Pairing {
	return Pairing{Harness: p.after.Harness, Model: p.after.Model, BeforeHarness: p.before.Harness, BeforeModel: p.before.Model}
}

type builder struct {
	*Document
	before, after *side
	pairs         []pair
}

// Build compares two runs. They must have been made by the same command.
func Build(before, after *store.Run) (*Document, error) {
	if before.Plan.Run == after.Plan.Run {
		return nil, fmt.Errorf("both names are the run %s; give two runs, which keepcut runs lists", before.Plan.Run)
	}
	if before.Plan.Command != after.Plan.Command {
		const format = "%s is from keepcut %s, and %s from keepcut %s. An ablation chooses its trials by their outcomes, " +
			"so its counts cannot be set against a run's; give two of one kind, which keepcut runs lists"
		return nil, fmt.Errorf(format, before.Plan.Run, before.Plan.Command, after.Plan.Run, after.Plan.Command)
	}
	if before.Plan.Command == "certify" {
		return nil, fmt.Errorf("%s and %s are from keepcut certify, which stops by its trials' outcomes, so their counts cannot be compared; "+
			"keepcut report shows each", before.Plan.Run, after.Plan.Run)
	}
	b := &builder{before: &side{Run: before}, after: &side{Run: after}, Document: &Document{
		Schema: spec.Schema, Inputs: []Input{}, SetAside: []Aside{}, Shared: []Shared{}, Comparisons: []Change{}, Overall: []Change{},
		Effects: []Effect{}, Means: []Mean{}, Units: []Unit{}, Notes: []string{},
	}}
	for _, s := range []*side{b.before, b.after} {
		doc, err := result.Build(s.Run)
		if err != nil {
			return nil, err
		}
		s.doc = doc
	}
	b.Before = b.before.describe()
	b.After = b.after.describe()
	b.inputs()
	b.pairCases()
	if err := b.count(); err != nil {
		return nil, err
	}
	if b.after.doc.Ablation != nil {
		b.verdicts()
	} else {
		b.rates()
		b.effects()
		b.means()
	}
	b.notes()
	return b.Document, nil
}

func (s *side) describe() Side {
	d := s.doc
	described := Side{
		Run:       d.Run,
		Dir:       d.Dir,
		Command:   d.Command,
		Label:     d.Label,
		Created:   d.Created,
		Trials:    d.Trials,
		Complete:  d.Complete,
		Rehearsed: d.Rehearsed,
		Converted: d.Converted,
	}
	if d.Ablation != nil {
		described.Certified = &d.Certified
	}
	return described
}

const (
	onlyBefore = "only in the first run"
	onlyAfter  = "only in the second run"
)

// match pairs the items of two lists by name, and calls visit for each name. was or now is nil if that list lacks the
// name.
func match[T any](before, after []T, name func(T) string, visit func(name string, was, now *T)) {
	left := map[string]*T{}
	for i := range after {
		left[name(after[i])] = &after[i]
	}
	for i := range before {
		n := name(before[i])
		visit(n, &before[i], left[n])
		delete(left, n)
	}
	for i := range after {
		if n := name(after[i]); left[n] != nil {
			visit(n, nil, &after[i])
		}
	}
}

// Agent names a harness and the model that it was asked to use.
func Agent(harness, model string) string { return strings.TrimSpace(harness + " " + model) }

func (b *builder) notef(format string, args ...any) {
	b.Notes = append(b.Notes, fmt.Sprintf(format, args...))
}

func (b *builder) notes() {
	shared := 0
	for _, s := range b.Shared {
		shared += s.Trials
	}
	for i, s := range []*side{b.before, b.after} {
		which := []string{"first", "second"}[i]
		if !s.doc.Complete {
			b.notef("The %s run is incomplete. Errors count as neither passes nor failures.", which)
		}
		if s.Plan.Retest != "" {
			b.notef(
				"The %s run retests only what did not pass in %s. Cells that were chosen for failing tend to do better by chance alone.",
				which,
				s.Plan.Retest,
			)
		}
		if s.doc.Converted {
			b.notef(
				"The %s run is another tool's file, which records few of its inputs. Its cases are matched by name, and may have changed.",
				which,
			)
		}
	}
	if b.After.Created.Before(b.Before.Created) {
		b.notef("The second run is the older one, so these changes read backwards in time.")
	}
	switch {
	case b.Before.Certified != nil:
		b.notef("A cut says that the cases kept their pass rate within the margin, not that the unit does nothing. " +
			"A unit with a smaller effect can be kept in one run and cut in the next, so a change is claimed only where the trials differ.")
	case len(b.Comparisons) == 0:
		b.notef("The runs have no unchanged case, arm and model in common, so no result is compared.")
	case slices.ContainsFunc(b.Comparisons, func(c Change) bool { return c.Reading == result.NotShown }):
		b.notef("%q does not mean that there is none: the interval says how large one could still be.", result.NotShown)
	}
	if shared > 0 {
		b.notef("A trial that was reused or regraded is one observation, not two. Each is counted only in the earlier run.")
	}
	if shared < min(b.Before.Trials, b.After.Trials) || b.Before.Trials != b.After.Trials {
		b.notef("The two runs were not interleaved, so anything else that drifted between them, " +
			"at the provider or on the machine, is confounded with what you changed.")
	}
}
