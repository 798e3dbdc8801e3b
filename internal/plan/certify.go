package plan

import (
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/edit"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// planCertificate plans the test of today's instructions against those of a git ref.
func planCertificate(today *project.Project, q Question) (*Ablation, error) {
	full, err := ablationArm(today)
	if err != nil {
		return nil, err
	}
	p, arms, err := armsAgainst(today, full.Arm)
	if err != nil {
		return nil, err
	}
	e := edit.Describe(p.Past.Project, today)
	e.Before = arms[0].Name
	e.After = arms[1].Name
	a := &Ablation{Plan: p, Question: q}
	a.Problem = ablate.Problem{Units: []ablate.Unit{{ID: "the edit"}}, Margin: q.Margin, Seed: today.Options.Seed, Edit: e}
	a.UnrunCovers, err = p.Past.UnrunCovers()
	if err != nil {
		return nil, err
	}
	edit.MarkUnrun(e, a.UnrunCovers)
	p.Project = edit.Cases(today, e)
	if err := p.fill("certify", arms); err != nil {
		return nil, err
	}
	p.Stored.Against = edit.Against(e, today.Options.Against, p.Past.Commit)
	for i := range p.Stored.Rows {
		p.Stored.Rows[i].Runs = 0 // the strategy decides how often a row runs
		c := a.problemCase(p.Stored.Rows[i])
		if edit.Guards(e, c.Case) {
			c.Names = []int{0}
		}
		a.Problem.Cases = append(a.Problem.Cases, c)
	}
	for _, g := range today.Rules {
		rule := a.problemRule(g)
		rule.Names = []int{0}
		if edit.Watches(e, rule.Name) {
			a.RuleGraders = append(a.RuleGraders, g)
			a.Problem.Rules = append(a.Problem.Rules, rule)
		}
	}
	return a, nil
}
