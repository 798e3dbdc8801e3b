package check

import (
	"errors"
	"slices"
	"sync"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// selectors looks for selectors in pins, arms, cases and rule graders that match no instruction.
func (c *checker) selectors() {
	p := c.plan.Project
	settings := slices.Clone(p.Config.Pin)
	for _, arm := range p.Config.Arms {
		settings = slices.Concat(settings, arm.Keep, arm.Drop)
	}
	var guards []spec.Selector
	for _, testCase := range slices.Concat(p.Suite, project.AsCases(p.Rules)) {
		guards = append(guards, testCase.Covers...)
	}
	committed := sync.OnceValue(func() *instruction.Set { return committedInstructions(p) })
	for _, selector := range slices.Concat(settings, guards) {
		_, err := p.Instructions.Select(selector)
		noMatch, isNoMatch := errors.AsType[*instruction.NoMatchError](err)
		if !isNoMatch {
			continue
		}
		fix := noMatch.Suggestion
		if slices.Contains(guards, selector) && matches(committed(), selector) {
			fix = "your edit changed that text. Keep the guard, since certify tests the change with it, and add it as a line to " + spec.RemovedFile
		}
		c.fault("selector", selector.Where, noMatch.Problem(), fix)
		c.plan.Warnings = slices.DeleteFunc(c.plan.Warnings, func(warning string) bool { return warning == noMatch.Error() })
	}
}

// committedInstructions returns the instructions at HEAD, or nil if there is no such commit.
func committedInstructions(p *project.Project) *instruction.Set {
	atHead := *p
	atHead.Options.Against = "HEAD"
	past, err := atHead.Past()
	if err != nil {
		return nil
	}
	return past.Project.Instructions
}

func matches(set *instruction.Set, selector spec.Selector) bool {
	if set == nil {
		return false
	}
	_, err := set.Select(selector)
	return err == nil
}
