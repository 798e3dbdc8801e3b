package plan

import (
	"slices"

	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
)

// selectArms returns the arms that the flags name. Without such flags it returns the configured arms, or else the default ones.
func selectArms(p *project.Project) ([]config.Arm, error) {
	builtin := config.BuiltinArms()
	known := slices.Concat(p.Config.Arms, builtin)
	var patterns []string
	for _, pattern := range armPatterns(p) {
		// Expand a glob over the configured arms, or else over the plain built-in arms, so that it never picks both "full" and
		// the alias "v0-full". A pattern that matches neither goes to Choose as it is, which looks among all known arms.
		matches := project.Matching(pattern, armNames(p.Config.Arms))
		if len(matches) == 0 {
			matches = project.Matching(pattern, armNames(builtin[:config.PlainArms]))
		}
		patterns = append(patterns, lists.FirstNonEmpty(matches, []string{pattern})...)
	}
	chosen, err := project.Choose("--arm", "arm", patterns, armNames(known))
	var arms []config.Arm
	for _, name := range chosen {
		arms = append(arms, known[slices.Index(armNames(known), name)])
	}
	return arms, err
}

// armPatterns returns the names and globs that choose the arms.
func armPatterns(p *project.Project) []string {
	if len(p.Options.Arms) > 0 {
		return p.Options.Arms
	}
	if len(p.Config.Arms) > 0 && p.Options.Ablation == "" {
		return armNames(p.Config.Arms)
	}
	defaults := defaultArms(p)
	hasInstructions := slices.ContainsFunc(p.Instructions.Files, (*instruction.File).Delivered)
	if defaults[0] == config.Full && p.Config.Pruned() && !hasInstructions {
		return defaults[:1] // full alone: `keepcut prune` has removed every instruction, so bare would be the same
	}
	return defaults
}

func armNames(arms []config.Arm) []string {
	var names []string
	for _, arm := range arms {
		names = append(names, arm.Name)
	}
	return names
}
