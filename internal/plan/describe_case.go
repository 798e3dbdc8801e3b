package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

// describeCase returns the stored form of a case, with the hashes that tell whether the case has changed.
func (p *Plan) describeCase(c spec.Case) spec.PlannedCase {
	planned := spec.PlannedCase{Name: c.Name, Path: c.Path, Tags: c.Tags, Tier: c.Tier, Claim: c.Claim, Prompt: c.Stage.Prompt, Repo: c.Repo}
	if relative, err := filepath.Rel(p.Project.Config.Dir, c.Path); err == nil {
		planned.Path = relative
	}
	planned.CoveredBytes = p.Project.Instructions.Bytes(p.coveredBy(c.Covers))
	for _, selector := range c.Covers {
		planned.Covers = append(planned.Covers, selector.Text)
	}
	if p.Stored.Teaching {
		planned.Roles = map[string]spec.Role{}
	}
	for _, g := range c.Graders {
		planned.Graders = append(planned.Graders, graderHash(p.Project, g))
		if p.Stored.Teaching && g.Role() != "" {
			planned.Roles[g.Name] = g.Role()
		}
	}

	stage := stageOf(p.Project, c, c.Stage, p.Stored.Rehearsed)
	later := laterStages(p.Project, c, p.Stored.Rehearsed)
	marker := ""
	if c.Cleanup != nil { // the cleanup's commands are not hashed, so that the user can repair them before resuming
		marker = c.Cleanup.Marker
	}
	planned.Start = spec.HashOf([]any{c.Repo, fixtureOf(p.Project, c), c.Env})
	if c.Commit != "" {
		planned.Repo = false // the files on disk are no input of this case
		planned.Start = spec.HashOf([]any{planned.Start, p.BaseOf(c)})
	}
	planned.Hash = spec.HashOf([]any{planned.Start, stage, later, c.Beside, mocksOf(p.Project, c), c.Bounded, marker})
	if c.Bounded != nil {
		planned.Bounded = true
		planned.Prompt = ""
		planned.Claim = ""
	} else if c.Format != spec.NativeFormat {
		planned.Imported = &spec.Imported{
			Format:   c.Format,
			Source:   c.Source,
			MaxTurns: stage.MaxTurns,
			Seconds:  stage.Timeout.Seconds(),
			Graders:  c.Graders,
		}
	}
	return planned
}

// coveredBy returns the instructions that some guards cover, and warns of each selector that matches nothing.
func (p *Plan) coveredBy(covers []spec.Selector) instruction.Subset {
	covered, err := p.Project.Select(covers)
	if err != nil && p.Past != nil {
		// A selector that matched at the ref is not a fault: the run tests the removal of its unit.
		matchedAtRef := func(selector spec.Selector) bool {
			_, err := p.Past.Project.Instructions.Select(selector)
			return err == nil
		}
		_, err = p.Project.Select(slices.DeleteFunc(slices.Clone(covers), matchedAtRef))
	}
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			p.Warn(strings.TrimSpace(line))
		}
	}
	return covered
}
