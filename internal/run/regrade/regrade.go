// Package regrade puts stored trials to new use: it applies today's graders to
// them, and finds those that can stand in for trials of a new run.
package regrade

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/keepcut/keepcut/internal/grade"
	"github.com/keepcut/keepcut/internal/guard"
	"github.com/keepcut/keepcut/internal/guard/measure"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// A Regrader grades stored trials with the graders of a plan.
type Regrader struct {
	Plan *plan.Plan
	Lab  *plan.Lab
	// AnyJudge lets the finding of a model grader stand even if another judge would be asked today.
	AnyJudge bool

	grader grade.Grader
	// starts holds, by case and harness, the files that changed graders name, as the fixture leaves them.
	starts map[[2]string]startFiles
}

// apply returns a record with the findings of a case's graders. One that has not
// changed keeps its finding. A finding that needed something which was not
// stored is soft, and marked as Unstored. So is that of a model grader for
// which askers is nil, or returns nil.
func (g *Regrader) apply(
	ctx context.Context,
	run *store.Run,
	r spec.Record,
	c spec.Case,
	askers func(grader spec.Digest) asker,
) (spec.Record, error) {
	if !r.Last().End.Graded() {
		return r, nil
	}
	findings := make([]spec.Finding, len(c.Graders))
	var evidence *grade.Evidence
	judge := g.Plan.Judge(r.Harness)
	for i, grader := range c.Graders {
		hash := grader.Hash()
		if j := slices.IndexFunc(r.Findings, func(f spec.Finding) bool { return g.holds(f, hash, judge) }); j >= 0 {
			findings[i] = r.Findings[j]
			findings[i].Grader = grader.Name
			findings[i].Weight = grader.Weight
			findings[i].Indicator = grader.Indicator
			continue
		}
		if r.Trace == "" || slices.ContainsFunc(run.Plan.Cases, func(was spec.PlannedCase) bool { return was.Name == r.Case && was.Bounded }) {
			findings[i] = spec.Finding{
				Grader: grader.Name, Hash: hash, Outcome: spec.Soft, Weight: grader.Weight, Indicator: grader.Indicator, Unstored: true,
				Wanted: "its condition to hold", Found: "nothing, since the trial's full trace was not stored",
			}
			continue
		}
		if evidence == nil {
			evidence = &grade.Evidence{Trace: &trace.Trace{Summary: r.Last().Summary}, Stored: true, Hide: g.Lab.Runner.Redactor.String}
			evidence.Judge = judge
			evidence.Rehearsed = run.Plan.Rehearsed
			evidence.Measures = r.Measures
			evidence.Seconds = r.Last().Seconds
			err := run.Blob(r.Trace, evidence.Trace)
			if r.Changes != "" {
				err = errors.Join(err, run.Blob(r.Changes, &evidence.Changes))
			}
			if err != nil {
				return r, err
			}
			// A trial from before these measures were taken had no guard, and its trace shows the rest.
			if r.Measures.Refused == nil && run.Plan.Shell == "" {
				r.Measures = measure.Take(ctx, evidence.Trace, spec.Shell{}, guard.Place{})
				evidence.Measures = r.Measures
			}
			evidence.Files = files{evidence.Changes, func() startFiles { return g.start(ctx, run.Plan, r, c) }}
		}
		evidence.Ask = nil
		if askers != nil {
			if ask := askers(hash); ask != nil {
				evidence.Ask = func(ctx context.Context, q spec.Question) (spec.Answer, error) { return ask(ctx, judge, q) }
			}
		}
		findings[i] = g.grader.Grade(ctx, []spec.Grader{grader}, *evidence)[0]
	}
	r.Measures.Limit(c.Graders)
	r.Findings, r.Outcome = findings, grade.Outcome(r.Last().End, findings)
	return r, nil
}

// start builds a case's workspace again, to learn the files that a trial left
// alone. It returns nil if the workspace would not be as it was then.
func (g *Regrader) start(ctx context.Context, was spec.Plan, r spec.Record, c spec.Case) startFiles {
	now := g.Plan.Stored
	planned := func(p spec.Plan, name string) spec.Digest {
		if i := slices.IndexFunc(p.Cases, func(pc spec.PlannedCase) bool { return pc.Name == name }); i >= 0 {
			return p.Cases[i].Start
		}
		return ""
	}
	if planned(was, r.Case) != planned(now, c.Name) || c.Repo && was.Base != now.Base {
		return nil
	}
	key := [2]string{c.Name, r.Harness}
	if _, ok := g.starts[key]; !ok {
		if g.starts == nil {
			g.starts = map[[2]string]startFiles{}
		}
		g.starts[key] = g.build(ctx, was, c)
	}
	return g.starts[key]
}

func (g *Regrader) build(ctx context.Context, was spec.Plan, c spec.Case) startFiles {
	if c.Repo && (g.Plan.Config.Prepare != "" || g.Lab.Prepare(ctx) != nil) {
		return nil // what prepare made then is not known
	}
	s := g.Plan.SpecFor(spec.Order{Cell: spec.Cell{Case: c.Name, Harness: g.Plan.InUse[0].Name}}, plan.Arm{})
	start := startFiles{}
	err := g.Lab.Visit(ctx, s, func(workspace fs.FS) {
		for _, grader := range c.Graders {
			// An instruction file was as the arm had it, which is not stored.
			if name := grader.Path(); name != "" && !isInstruction(was, name) {
				start[name] = read(workspace, name)
			}
		}
	})
	if err != nil {
		return nil
	}
	return start
}

func isInstruction(p spec.Plan, name string) bool {
	return slices.ContainsFunc(p.Arms, func(a spec.PlannedArm) bool {
		return slices.ContainsFunc(a.Files, func(f spec.PlannedFile) bool { return within(f.Path, name) })
	})
}

// each visits a run's trials, with today's case of each or nil.
func (g *Regrader) each(ctx context.Context, from *store.Run, visit func(spec.Record, *spec.Case) error) (err error) {
	scanErr := from.Records(func(r spec.Record) {
		var c *spec.Case
		if i := slices.IndexFunc(g.Plan.Suite, func(c spec.Case) bool { return c.Name == r.Case }); i >= 0 {
			c = &g.Plan.Suite[i]
		}
		err = cmp.Or(err, ctx.Err())
		if err == nil {
			err = visit(r, c)
		}
	})
	return errors.Join(scanErr, err)
}

// Run grades all the trials of a surveyed run again, into another, and spends at most about
// budget on judges (0 for no limit). Where a changed grader lacks something for one trial of a
// case, it is soft on all of them: which trials have enough stored depends on what the agent
// did, and would bias the rate.
func (g *Regrader) Run(ctx context.Context, s *Survey, to *store.Writer, budget float64) error {
	t := &till{Regrader: g, to: to, budget: budget}
	err := g.each(ctx, s.from, func(r spec.Record, c *spec.Case) (err error) {
		id := r.ID
		var answers []spec.Answer
		if c != nil {
			r, err = g.apply(ctx, s.from, r, *c, func(grader spec.Digest) asker {
				if s.blind[blindness{c.Name, grader}] {
					return nil
				}
				return func(ctx context.Context, j spec.Judge, q spec.Question) (spec.Answer, error) {
					answer, err := t.ask(ctx, id, j, q)
					answers = append(answers, answer)
					return answer, err
				}
			})
		}
		if err = cmp.Or(err, t.err); err != nil {
			return err
		}
		for _, answer := range answers {
			r.Attempts[len(r.Attempts)-1].AddAnswer(answer)
		}
		for i, f := range r.Findings {
			if s.blind[blindness{r.Case, f.Hash}] && (!f.Unstored || f.Found == grade.Unasked) {
				r.Findings[i].Outcome = spec.Soft
				r.Findings[i].Unstored = true
				r.Findings[i].Found = "nothing, since other trials of this case did not store what it needs"
				r.Outcome = grade.Outcome(r.Last().End, r.Findings)
			}
		}
		if r, err = to.Adopt(s.from, r); err != nil {
			return err
		}
		return to.Add(r)
	})
	if err == nil && t.refused {
		return ErrBudget
	}
	return err
}
