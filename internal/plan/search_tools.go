package plan

import (
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// offerSearchTools asks for Glob and Grep if a grader or the rehearsal script names one.
// Claude Code has them only on request, and otherwise searches with the shell.
func offerSearchTools(s *spec.Spec) {
	var graded []string
	for _, g := range s.Graders {
		if g.ToolUsed != nil {
			graded = append(graded, g.ToolUsed.Tool)
		}
		if g.ToolOrder != nil {
			graded = append(graded, g.ToolOrder.Before.Tool, g.ToolOrder.After.Tool)
		}
	}
	offer := func(stage *spec.Stage) {
		named := slices.Concat(graded, calledTools(stage.Script))
		if !stage.Restricted && (slices.Contains(named, trace.Glob) || slices.Contains(named, trace.Grep)) {
			stage.AllowedTools = slices.Concat(stage.AllowedTools, []string{trace.Glob, trace.Grep})
		}
	}
	offer(&s.Stage)
	for i := range s.Then {
		offer(&s.Then[i])
	}
}

// calledTools lists the tools that any branch of a script calls.
func calledTools(script spec.Script) (tools []string) {
	for _, move := range script {
		tools = slices.Concat(tools, []string{move.Tool}, calledTools(move.Then), calledTools(move.Else))
	}
	return tools
}
