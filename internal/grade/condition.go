package grade

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
)

// AppliesWhen says when a rule grader applies, as a clause that completes "a task in which ...". It is "" if the grader has no When.
func AppliesWhen(rule spec.Grader) string {
	var clauses []string
	for _, condition := range rule.When {
		clauses = append(clauses, describeCondition(condition))
	}
	return strings.Join(clauses, " and ")
}

func describeCondition(g spec.Grader) string {
	once := spec.Range{Min: 1, Max: -1}
	switch {
	case g.Regex != nil && g.Regex.Target == spec.TargetAdded && g.Regex.Count == once:
		return fmt.Sprintf("the agent adds text that matches /%s/ to %s", g.Regex.Pattern, cmp.Or(g.Regex.Path, "a file"))
	case g.Regex != nil:
		matches := describeRange(g.Regex.Count, "match", "matches")
		return fmt.Sprintf("one finds %s of /%s/ in %s", matches, g.Regex.Pattern, describeTarget(g.Regex.Target, g.Regex.Path))
	case g.ToolUsed != nil:
		return fmt.Sprintf("the agent makes %s of %s", describeRange(g.ToolUsed.Count, "call", "calls"), label(g.ToolUsed.CallMatch))
	case g.ToolOrder != nil:
		return fmt.Sprintf("the agent calls %s before %s", label(g.ToolOrder.Before), label(g.ToolOrder.After))
	case g.FileExists != nil && g.FileExists.Exists:
		return "the agent creates a file that matches " + g.FileExists.Glob
	}
	return "the grader's condition under when holds"
}
