package conduct

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// setLimits completes the limits from the configuration. It refuses a --budget that is the only cap and cannot stop the run.
func (s *session) setLimits() error {
	p := s.plan
	limits := &s.options.Limits
	uncounted := p.Uncounted() // names whatever reports neither a cost nor tokens
	hasOtherCap := limits.MaxTrials > 0 || limits.MaxTime > 0
	if limits.Budget > 0 && len(uncounted) > 0 && !hasOtherCap {
		err := fmt.Errorf("--budget cannot stop this run, since neither a cost nor tokens are reported by %s; add --max-trials or --max-time",
			strings.Join(uncounted, " or "))
		if !s.options.preview() {
			return err
		}
		p.Warnf("%v", err)
	}
	// The configured budget is for real money; a rehearsal is capped only on request.
	if limits.Budget == 0 && !p.Free() {
		limits.Budget = p.Project.Config.Budget
	}
	limits.TrialBudget = p.Project.Config.TrialBudget
	limits.Judged = p.Judged()
	limits.OnlyBudget = len(uncounted) == 0 && !hasOtherCap
	limits.AllowOverage = limits.AllowOverage || p.Project.Config.AllowOverage

	note, err := shareCaps(p.Stored, limits)
	if note != "" {
		p.Note("caps", note)
	}
	return err
}

// JudgeBudget returns the budget of a command that only asks judges, or 0 if none of their calls can be counted.
// It refuses a given --budget that could not stop the calls.
func JudgeBudget(p *project.Project, given float64, rehearsed bool, judges ...spec.Judge) (float64, error) {
	uncounted := slices.DeleteFunc(slices.Clone(judges), p.CountsJudge)
	switch {
	case given > 0 && len(uncounted) > 0 && !rehearsed:
		return 0, fmt.Errorf("--budget cannot stop the judge, since %s reports neither a cost nor tokens; "+
			"leave --budget out to make the calls that the plan shows, or set judge.via in keepcut.yaml", uncounted[0].Via)
	case given > 0:
		return given, nil
	case len(uncounted) == len(judges):
		return 0, nil
	}
	return p.Config.Budget, nil
}
