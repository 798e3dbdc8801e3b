package plan

import (
	"errors"
	"slices"

	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// graderHash identifies a grader in a plan. The hash of a model grader includes the judge,
// so that a resumed run cannot mix the verdicts of two judges.
func graderHash(p *project.Project, g spec.Grader) spec.Digest {
	if g.Judged == nil {
		return g.Hash()
	}
	return spec.HashOf([]any{g.Hash(), p.Judge("")})
}

// VotesPerTrial returns the most votes that one trial of a case asks its judge for.
func (p *Plan) VotesPerTrial(c spec.Case) (n int) {
	for _, g := range spec.WithConditions(slices.Concat(c.Graders, p.RulesOf(c))...) {
		if g.Judged != nil && (!p.Stored.Rehearsed || len(g.Judged.Script) > 0) {
			n += spec.Votes
		}
	}
	return n
}

// PlaysMocks reports whether the judge may be asked to play one of a case's mocks.
func (p *Plan) PlaysMocks(c spec.Case) bool {
	return slices.ContainsFunc(mocksOf(p.Project, c), func(m spec.Mock) bool { return m.Agent && (!p.Stored.Rehearsed || len(m.Script) > 0) })
}

// Judges returns the judges that the plan's trials can call.
func (p *Plan) Judges() (judges []spec.Judge) {
	asks := func(c spec.Case) bool { return p.VotesPerTrial(c) > 0 || p.PlaysMocks(c) }
	if p.Stored.Command == surveyCommand || !slices.ContainsFunc(p.Project.Suite, asks) {
		return nil
	}
	for _, h := range p.Project.InUse {
		if j := p.Project.Judge(h.Name); !slices.Contains(judges, j) {
			judges = append(judges, j)
		}
	}
	return judges
}

func (p *Plan) findJudges() error {
	var errs []error
	for _, j := range p.Judges() {
		errs = append(errs, p.Project.FindJudge(j, p.Stored.Rehearsed))
	}
	return errors.Join(errs...)
}
