package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/instruction/prune"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/project/suite"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Review is what a patch means for the project as it is today.
type Review struct {
	// Pinned names the pins that the patch would break. Untested names the configured harnesses that the patch
	// affects and that were not tested. Either is a reason not to apply the patch.
	Pinned, Untested []string
	Warnings         []string
	// Removed lists the selectors that match nothing after the patch.
	Removed []string
}

// Review checks a patch that removes some units against the project's pins, harnesses and selectors.
// The harnesses in use are taken to be those that were tested.
func (p *Project) Review(patch *prune.Patch, removed instruction.Subset) Review {
	kept := p.Instructions.All()
	kept.MarkAll(removed, false)

	var r Review
	pinned, err := p.Pinned()
	if err != nil {
		r.Pinned = strings.Split(err.Error(), "\n") // a mistyped pin may be meant for a removed unit
	}
	pinned.MarkAll(kept, false)
	for _, u := range p.Instructions.Units {
		if pinned.Touches(u) {
			r.Pinned = append(r.Pinned, u.ID+" is pinned as policy")
		}
	}
	r.Untested, r.Warnings = p.untestedReaders(patch)

	remaining := p.Instructions.After(kept)
	for _, sel := range p.Selectors() {
		selected, _ := p.Instructions.Select(sel) // check reports a selector that matches nothing
		if sel.Removed || !slices.Contains(selected, true) {
			continue
		}
		selected.MarkAll(removed, false)
		if !slices.Contains(selected, true) {
			r.Removed = append(r.Removed, sel.Text)
		} else if _, err := remaining.Select(sel); err != nil {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s: the patch renames what %q selects; correct it afterwards", sel.Where, sel.Text))
		}
	}
	slices.Sort(r.Removed)
	r.Removed = slices.Compact(r.Removed)

	for _, arm := range p.Config.Arms {
		stillDrops := slices.ContainsFunc(arm.Drop, func(sel spec.Selector) bool { return !slices.Contains(r.Removed, sel.Text) })
		if len(arm.Drop) > 0 && !stillDrops {
			r.Warnings = append(r.Warnings, fmt.Sprintf("the patch leaves the arm %s nothing to drop; remove it from %s", arm.Name, config.FileName))
		}
	}
	return r
}

// ConfiguredSelectors returns the selectors of the configuration.
func (p *Project) ConfiguredSelectors() []spec.Selector {
	selectors := slices.Concat(p.Config.Include, p.Config.Pin)
	for _, arm := range p.Config.Arms {
		selectors = slices.Concat(selectors, arm.Keep, arm.Drop)
	}
	return selectors
}

// Selectors returns the selectors of the configuration, of the rule graders and of all cases, selected or not.
func (p *Project) Selectors() []spec.Selector {
	selectors := p.ConfiguredSelectors()
	for _, rule := range p.Rules {
		selectors = append(selectors, rule.Covers...)
	}
	cases := slices.Clone(p.Suite)
	for _, dir := range p.Config.Cases {
		configured, _ := suite.Load([]string{dir}, p.Options.EvalDir) // check reports their faults
		cases = append(cases, configured.Cases...)
	}
	for _, c := range cases {
		p.Config.MarkRemoved(c.Covers)
		for _, selector := range c.Covers {
			if !slices.Contains(selectors, selector) {
				selectors = append(selectors, selector)
			}
		}
	}
	return selectors
}
