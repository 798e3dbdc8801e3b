package spec

import "slices"

// RulesFile is where a project keeps its rule graders, relative to its folder. A rule grader is a Grader that names the units which
// it tests. It is applied to every trial and every saved conversation, and never decides whether a case passes.
const RulesFile = "evals/graders.yaml"

// The outcomes of a rule grader, besides Soft. It never gives Error.
const (
	Followed            = Pass
	Broken              = Fail
	DidNotApply Outcome = "did_not_apply"
)

// TakesRules reports whether rule graders are applied to a case's trials. A query of a trigger set gets none, since its agent is
// stopped as soon as it has chosen a skill.
func (c Case) TakesRules() bool { return c.Format != TriggerFormat }

// HasExamples reports whether a rule grader has an example of each kind. Without both, nothing shows that it tells them apart.
func (g Grader) HasExamples() bool { return len(g.Follows) > 0 && len(g.Breaks) > 0 }

// ForTrial returns a rule grader without the parts that no trial needs.
func (g Grader) ForTrial() Grader {
	g.Covers = nil
	g.Follows = nil
	g.Breaks = nil
	g.Written = nil
	g.Where = ""
	return g
}

// WithConditions returns each of the graders, and after it the graders in its When.
func WithConditions(graders ...Grader) []Grader {
	var all []Grader
	for _, g := range graders {
		all = append(all, g)
		all = append(all, g.When...)
	}
	return all
}

// IsCostly reports whether g runs a command or asks a judge.
func (g Grader) IsCostly() bool { return g.Command != nil || g.Judged != nil }

// NeedsJudge reports whether g, or a grader in its When, asks a judge.
func (g Grader) NeedsJudge() bool {
	return slices.ContainsFunc(WithConditions(g), func(part Grader) bool { return part.Judged != nil })
}

// NeedsTrial reports whether g needs more than a trace: a workspace, a judge, mocks or a trial's measures. It says nothing of g.When.
func (g Grader) NeedsTrial() bool {
	if g.Regex != nil {
		return g.Regex.Target != TargetReply && g.Regex.Target != TargetTrace && g.Regex.Target != TargetAdded
	}
	return g.IsCostly() || g.File != nil || g.FileExists != nil || g.Measure != nil
}

// A PlannedRule describes a rule grader in a stored plan.
type PlannedRule struct {
	Name   string   `json:"name"`
	Covers []string `json:"guards"`
	Hash   Digest   `json:"hash"`
}
