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

// withShellTool returns a stage that uses the configured shell's MCP tool, if there is one, in place of the CLI's own Bash.
func (a *attempt) withShellTool(stage spec.Stage) spec.Stage {
	if tool := a.spec.Shell.Tool; tool != "" && a.harness.Play == nil {
		stage.DisallowedTools = append(slices.Clone(stage.DisallowedTools), trace.Bash)
		stage.Script = retarget(stage.Script, tool)
	}
	return stage
}

// retarget returns a copy of a script in which every call of Bash calls tool instead.
func retarget(script spec.Script, tool string) spec.Script {
	script = slices.Clone(script)
	for i, m := range script {
		script[i].Then = retarget(m.Then, tool)
		script[i].Else = retarget(m.Else, tool)
		if m.Tool == trace.Bash {
			script[i].Tool = tool
		}
	}
	return script
}

// measure takes the attempt's counts from its trace.
func (a *attempt) measure(ctx context.Context) spec.Measures {
	measure.Adopt(&a.trace, a.spec.Shell)
	confined := func(ctx context.Context, c process.Command) (process.Exit, error) { return a.slot.Run(ctx, c) }
	m := measure.Take(ctx, &a.trace, a.spec.Shell, guard.Place{Project: a.Dir, Dir: a.slot.Work, Env: a.env.List(), Run: confined})
	m.Limit(a.spec.Graders)
	return m
}
