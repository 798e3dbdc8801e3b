package trial

import (
	"context"
	"slices"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/guard"
	"github.com/keepcut/keepcut/internal/guard/measure"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// viaTool returns a stage in which the shell's own tool, if it has one, takes the place of the harness's.
func (a *attempt) viaTool(stage spec.Stage) spec.Stage {
	if tool := a.spec.Shell.Tool; tool != "" && a.harness.Play == nil {
		stage.DisallowedTools = append(slices.Clone(stage.DisallowedTools), trace.Bash)
		stage.Script = retarget(stage.Script, tool)
	}
	return stage
}

func retarget(script spec.Script, tool string) spec.Script {
	script = slices.Clone(script)
	for i, m := range script {
		script[i].Then, script[i].Else = retarget(m.Then, tool), retarget(m.Else, tool)
		if m.Tool == trace.Bash {
			script[i].Tool = tool
		}
	}
	return script
}

func (a *attempt) measure(ctx context.Context) spec.Measures {
	measure.Adopt(&a.trace, a.spec.Shell)
	confined := func(ctx context.Context, c process.Command) (process.Exit, error) { return a.slot.Run(ctx, c) }
	m := measure.Take(ctx, &a.trace, a.spec.Shell, guard.Place{Project: a.Dir, Dir: a.slot.Work, Env: a.env.List(), Run: confined})
	m.Limit(a.spec.Graders)
	return m
}
