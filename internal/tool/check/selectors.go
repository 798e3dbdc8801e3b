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
	guards := p.Guards()
	committed := sync.OnceValue(p.Committed)
	for _, selector := range slices.Concat(settings, guards) {
		_, err := p.Instructions.Select(selector)
		noMatch, isNoMatch := errors.AsType[*instruction.NoMatchError](err)
		if !isNoMatch {
			continue
		}
		fix := noMatch.Suggestion
		if slices.Contains(guards, selector) && matches(committed(), selector) {
			fix = "your edit changed that text. Keep the guard, since certify tests the change with it, and add it as a line to " +
				spec.RemovedFile + ". If the text is still there in other words, guard its new id too: keepcut brief --parts lists it"
		}
		c.fault("selector", selector.Where, noMatch.Problem(), fix)
		c.plan.Warnings = slices.DeleteFunc(c.plan.Warnings, func(warning string) bool { return warning == noMatch.Error() })
	}
}

func matches(p *project.Project, selector spec.Selector) bool {
	if p == nil {
		return false
	}
	_, err := p.Instructions.Select(selector)
	return err == nil
}
