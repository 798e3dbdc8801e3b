package suite

import (
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

type stageFile struct {
	Prompt    string        `yaml:"prompt"`
	Rehearsal []input.Value `yaml:"rehearsal" holds:"move"`
}

// readStages replaces a case's single stage with the listed stages. Each stage gets the case's limits.
func readStages(c *spec.Case, listed []input.Value) {
	if c.Stage.Prompt != "" || len(c.Stage.Script) > 0 {
		listed[0].Faultf("a case with stages has no prompt or rehearsal of its own; move them into the first stage")
	}
	var stages []spec.Stage
	for _, v := range listed {
		var f stageFile
		v.Decode(&f)
		if strings.TrimSpace(f.Prompt) == "" {
			v.Faultf("the stage has no prompt; set its prompt")
		}
		stage := c.Stage
		stage.Prompt, stage.Script = f.Prompt, readScript(f.Rehearsal)
		stages = append(stages, stage)
	}
	c.Stage, c.Then = stages[0], stages[1:]
}

// checkStages records a fault for a contract that names a stage which the case lacks, since the contract could never apply.
func checkStages(c spec.Case, at input.Value) {
	for _, g := range c.Graders {
		rule := g.Contract
		if rule == nil {
			continue
		}
		last := lastStage(rule.Calls, rule.After, rule.Until, rule.Forbid, rule.Allow)
		for _, m := range rule.Then {
			last = max(last, lastStage(&m))
		}
		if last > len(c.Then)+1 {
			at.Faultf("the grader %s names stage %d, but the case has %d; correct the number, or add to stages", g.Name, last, len(c.Then)+1)
		}
	}
}

func lastStage(matchers ...*spec.Matcher) (last int) {
	for _, m := range matchers {
		if m != nil {
			last = max(last, m.Stage, lastStage(m.After, m.Until))
		}
	}
	return last
}
