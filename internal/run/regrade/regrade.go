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
	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// A Regrader grades stored trials with the graders of a plan.
type Regrader struct {
	Plan *plan.Plan
	Lab  *lab.Lab
	// AnyJudge lets the finding of a model grader stand even if another judge would be asked today.
	AnyJudge bool

	grader grade.Grader
	// starts caches, by case and harness, the files that graders name, as they are before the agent starts.
	starts map[[2]string]startFiles
}

// apply returns r with the findings of the current graders and rule graders. An unchanged grader keeps its stored finding. If a
// grader needs evidence that was not stored, its finding is soft and marked Unstored. The same goes for a model grader
// if askers is nil, or returns nil for the grader.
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
	t := &regrading{Regrader: g, run: run, record: r, testCase: c, askers: askers}
	findings, err := t.findings(ctx, c.Graders, r.Findings, func(grader spec.Grader, e grade.Evidence) spec.Finding {
		return g.grader.Grade(ctx, []spec.Grader{grader}, e)[0]
	})
	if err != nil {
		return r, err
	}
	rules, err := t.findings(ctx, g.Plan.RulesOf(c), r.Rules, func(rule spec.Grader, e grade.Evidence) spec.Finding {
		_, found := g.grader.GradeWithRules(ctx, nil, []spec.Grader{rule}, e)
		return found[0]
	})
	if err != nil {
		return r, err
	}
	if t.evidence != nil {
		r.Measures = t.evidence.Measures
	}
	r.Measures.Limit(c.Graders)
	r.Findings = findings
	r.Rules = rules
	r.Outcome = grade.Outcome(r.Last().End, findings)
	return r, nil
}

// A regrading holds the state of one call of apply.
type regrading struct {
	*Regrader
	run      *store.Run
	record   spec.Record
	testCase spec.Case
	askers   func(grader spec.Digest) asker
	// evidence is nil until a grader needs it.
	evidence *grade.Evidence
}

// findings returns a finding for each grader: a stored one if it still stands, or else that of gradeAgain.
func (t *regrading) findings(
	ctx context.Context,
	graders []spec.Grader,
	stored []spec.Finding,
	gradeAgain func(spec.Grader, grade.Evidence) spec.Finding,
) ([]spec.Finding, error) {
	var findings []spec.Finding
	judge := t.Plan.Project.Judge(t.record.Harness)
	for _, grader := range graders {
		hash := grader.Hash()
		if f, stands := t.standing(stored, grader, judge); stands {
			findings = append(findings, f)
			continue
		}
		if t.record.Trace == "" || wasBounded(t.run.Plan, t.record.Case) {
			findings = append(findings, spec.Finding{
				Grader: grader.Name, Hash: hash, Outcome: spec.Soft, Weight: grader.Weight, Indicator: grader.Indicator, Unstored: true,
				Wanted: "its condition to hold", Found: "nothing, since the trial's full trace was not stored",
			})
			continue
		}
		if t.evidence == nil {
			loaded, err := t.loadEvidence(ctx, t.run, t.record, t.testCase)
			if err != nil {
				return nil, err
			}
			t.evidence = loaded
		}
		evidence := *t.evidence
		evidence.Judge = judge
		if t.askers != nil {
			if ask := t.askers(hash); ask != nil {
				evidence.Ask = func(ctx context.Context, q spec.Question) (spec.Answer, error) { return ask(ctx, judge, q) }
			}
		}
		findings = append(findings, gradeAgain(grader, evidence))
	}
	return findings, nil
}

// standing returns the stored finding that is still valid for a grader, under the grader's present name, and whether there is one.
func (g *Regrader) standing(stored []spec.Finding, grader spec.Grader, judge spec.Judge) (spec.Finding, bool) {
	hash := grader.Hash()
	i := slices.IndexFunc(stored, func(f spec.Finding) bool { return g.findingStands(f, hash, judge) })
	if i < 0 {
		return spec.Finding{}, false
	}
	f := stored[i]
	f.Grader = grader.Name
	f.Weight = grader.Weight
	f.Indicator = grader.Indicator
	return f, true
}

// loadEvidence reads what a trial stored for its graders.
func (g *Regrader) loadEvidence(ctx context.Context, run *store.Run, r spec.Record, c spec.Case) (*grade.Evidence, error) {
	evidence := &grade.Evidence{Trace: &trace.Trace{Summary: r.Last().Summary}, Stored: true, Hide: g.Lab.Runner.Redactor.String}
	evidence.Rehearsed = run.Plan.Rehearsed
	evidence.Measures = r.Measures
	evidence.Seconds = r.Last().Seconds
	traceErr := run.Blob(r.Trace, evidence.Trace)
	var changesErr error
	if r.Changes != "" {
		changesErr = run.Blob(r.Changes, &evidence.Changes)
	}
	if err := errors.Join(traceErr, changesErr); err != nil {
		return nil, err
	}
	// Some stored trials predate these measures. Such a trial had no guard, so the measures can be taken from its trace.
	if r.Measures.Refused == nil && run.Plan.Shell == "" {
		evidence.Measures = measure.Take(ctx, evidence.Trace, spec.Shell{}, guard.Place{})
	}
	evidence.Files = files{changes: evidence.Changes, start: func() startFiles { return g.start(ctx, run.Plan, r, c) }}
	return evidence, nil
}

// wasBounded reports whether a case ran with bounded privacy, which stores no full trace.
func wasBounded(p spec.Plan, name string) bool {
	return slices.ContainsFunc(p.Cases, func(c spec.PlannedCase) bool { return c.Name == name && c.Bounded })
}

// start rebuilds a case's workspace, to read the files that a trial did not change. It returns nil if today's
// workspace would differ from the trial's.
func (g *Regrader) start(ctx context.Context, was spec.Plan, r spec.Record, c spec.Case) startFiles {
	now := g.Plan.Stored
	planned := func(p spec.Plan, name string) spec.Digest {
		if i := slices.IndexFunc(p.Cases, func(pc spec.PlannedCase) bool { return pc.Name == name }); i >= 0 {
			return p.Cases[i].Start
		}
		return ""
	}
	fixtureChanged := planned(was, r.Case) != planned(now, c.Name)
	repoChanged := c.Repo && c.Commit == "" && was.Base != now.Base
	if fixtureChanged || repoChanged {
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
	if c.Repo && (g.Plan.Project.Config.Prepare != "" || g.Lab.Prepare(ctx) != nil) {
		return nil // what prepare made then is not known
	}
	s := g.Plan.SpecFor(spec.Order{Cell: spec.Cell{Case: c.Name, Harness: g.Plan.Project.InUse[0].Name}}, plan.Arm{})
	start := startFiles{}
	err := g.Lab.Visit(ctx, s, func(workspace fs.FS) {
		for _, grader := range spec.WithConditions(slices.Concat(c.Graders, g.Plan.RulesOf(c))...) {
			// An instruction file's content depended on the arm, and is not stored.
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

// eachTrial calls visit for each trial of a run, with the trial's case as it is today, or nil if the case is gone.
func (g *Regrader) eachTrial(ctx context.Context, from *store.Run, visit func(spec.Record, *spec.Case) error) (err error) {
	scanErr := from.Records(func(r spec.Record) {
		var c *spec.Case
		if i := slices.IndexFunc(g.Plan.Project.Suite, func(c spec.Case) bool { return c.Name == r.Case }); i >= 0 {
			c = &g.Plan.Project.Suite[i]
		}
		err = cmp.Or(err, ctx.Err())
		if err == nil {
			err = visit(r, c)
		}
	})
	return errors.Join(scanErr, err)
}

// Run grades all the trials of a surveyed run again, and writes them to another run. It spends at most about budget on
// judges; 0 means no limit.
//
// If a changed grader lacks evidence for one trial of a case, its finding is soft on all trials of that case. Which
// trials stored enough depends on what the agent did, so grading only those would bias the rate.
func (g *Regrader) Run(ctx context.Context, s *Survey, to *store.Writer, budget float64) error {
	m := &meteredJudge{Regrader: g, to: to, budget: budget}
	err := g.eachTrial(ctx, s.from, func(r spec.Record, c *spec.Case) (err error) {
		id := r.ID
		var answers []spec.Answer
		if c != nil {
			r, err = g.apply(ctx, s.from, r, *c, func(grader spec.Digest) asker {
				if s.ungradable[graderKey{c.Name, grader}] {
					return nil
				}
				return func(ctx context.Context, j spec.Judge, q spec.Question) (spec.Answer, error) {
					answer, err := m.ask(ctx, id, j, q)
					answers = append(answers, answer)
					return answer, err
				}
			})
		}
		err = cmp.Or(err, m.err)
		if err != nil {
			return err
		}
		for _, answer := range answers {
			r.Attempts[len(r.Attempts)-1].AddAnswer(answer)
		}
		if c == nil {
			r.Rules = nil // today's rule graders were not applied, and may share their names with the stored ones
		}
		if s.soften(r.Case, r.Findings) {
			r.Outcome = grade.Outcome(r.Last().End, r.Findings)
		}
		s.soften(r.Case, r.Rules)
		r, err = to.Adopt(s.from, r)
		if err != nil {
			return err
		}
		return to.Add(r)
	})
	if err == nil && m.refused {
		return ErrBudget
	}
	return err
}

// soften makes soft the findings of the graders that lack evidence for some trial of a case. It reports whether it changed any.
func (s *Survey) soften(caseName string, findings []spec.Finding) (changed bool) {
	for i, f := range findings {
		if s.ungradable[graderKey{caseName, f.Hash}] && (!f.Unstored || f.Found == grade.Unasked) {
			findings[i].Outcome = spec.Soft
			findings[i].Unstored = true
			findings[i].Found = "nothing, since other trials of this case did not store what it needs"
			changed = true
		}
	}
	return changed
}
