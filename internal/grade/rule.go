package grade

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// RulesInLog applies rule graders to a saved conversation, and returns a finding for each, in order. A finding's Outcome is
// spec.Followed, spec.Broken, spec.DidNotApply or spec.Soft. Its Found quotes the conversation, and is not redacted.
//
// If a rule was broken, Step is the place in t.Calls, from 1, of the call that broke it. If it was broken by an omission, Step is the
// call that made the rule apply. Step is 0 if there is no such call.
func (g *Grader) RulesInLog(rules []spec.Grader, t *trace.Trace) []spec.Finding {
	c := g.newCheck(Evidence{Trace: t, Hide: func(text string) string { return text }})
	c.isLog = true
	c.allAdded = sync.OnceValue(func() []addedFile { return addedInLog(c.fileCalls()) })
	return c.prepareRules(rules)(context.Background())
}

// GradeWithRules grades a trial with its case's graders and with rule graders. The rule graders run their commands and ask their
// judges last, so they cannot change the case's findings.
func (g *Grader) GradeWithRules(ctx context.Context, graders, rules []spec.Grader, e Evidence) (ofCase, ofRules []spec.Finding) {
	finishRules := g.newCheck(e).prepareRules(rules)
	ofCase = g.Grade(ctx, graders, e)
	return ofCase, finishRules(ctx)
}

// A pending is a grader that has read all that it needs of the workspace. Calling it runs its command or asks its judge, if it has one.
type pending func(context.Context) spec.Finding

func settled(f spec.Finding) pending { return func(context.Context) spec.Finding { return f } }

// prepareRules reads the workspace for each rule, and returns the function that completes the findings.
func (c check) prepareRules(rules []spec.Grader) func(context.Context) []spec.Finding {
	c.isRule = true
	var prepared []pending
	for _, rule := range rules {
		prepared = append(prepared, c.prepareRule(rule))
	}
	return func(ctx context.Context) []spec.Finding {
		var findings []spec.Finding
		for i, rule := range rules {
			f := prepared[i](ctx)
			f.Grader = c.Hide(rule.Name)
			f.Hash = rule.Hash()
			f.Clues = spec.Clues{}
			f.Wanted = c.Hide(f.Wanted)
			f.Found = c.Hide(f.Found)
			findings = append(findings, f)
		}
		return findings
	}
}

func (c check) prepareRule(rule spec.Grader) pending {
	// An agent that was stopped had no chance to do what comes last, or to mend what it had done.
	if !c.isLog && (c.Trace.End != trace.Completed || c.Trace.Mute) {
		return settled(spec.Finding{Outcome: spec.Soft, Wanted: "finished work", Found: "nothing, since the agent did not finish"})
	}
	var conditions []pending
	for _, condition := range rule.When {
		prepared := c.prepare(condition)
		// Most rules do not apply to most conversations, so stop at the first condition that is known to fail.
		if !condition.IsCostly() {
			if f := prepared(context.Background()); isUnmet(f) {
				return settled(didNotApply(f))
			}
		}
		conditions = append(conditions, prepared)
	}
	requirement := c.prepare(rule)
	return func(ctx context.Context) spec.Finding { return decideRule(ctx, conditions, requirement) }
}

// prepare applies a grader at once, unless it runs a command or asks a judge.
func (c check) prepare(g spec.Grader) pending {
	switch {
	case c.isLog && g.NeedsTrial():
		return settled(spec.Finding{
			Outcome: spec.Soft,
			Wanted:  "a trial",
			Found:   "nothing, since the grader needs a workspace, a model or a trial's measures, and a log has none",
		})
	case g.Command != nil:
		return func(ctx context.Context) spec.Finding { return c.command(ctx, *g.Command) }
	case g.Judged != nil:
		request, refusal := c.prepareRequest(*g.Judged)
		if request == nil {
			return settled(refusal)
		}
		return func(ctx context.Context) spec.Finding { return c.askJudge(ctx, request) }
	}
	return settled(c.apply(context.Background(), g))
}

// decideRule returns the finding of a rule grader, from those of its conditions and of what it requires.
func decideRule(ctx context.Context, conditions []pending, requirement pending) spec.Finding {
	var met []spec.Finding
	for _, condition := range conditions {
		f := condition(ctx)
		if isUnmet(f) {
			return didNotApply(f)
		}
		met = append(met, f)
	}
	if i := slices.IndexFunc(met, func(f spec.Finding) bool { return f.Outcome != spec.Pass }); i >= 0 {
		doubt := met[i]
		doubt.Outcome = spec.Soft
		doubt.Wanted = "the rule to apply: " + doubt.Wanted
		return doubt
	}

	f := requirement(ctx)
	switch {
	case f.NeverArose:
		return didNotApply(f)
	case f.Outcome == spec.Error:
		f.Outcome = spec.Soft
	case f.Outcome == spec.Broken:
		f.Step = cmp.Or(f.Step, f.Culprit)
		for _, condition := range met {
			f.Step = cmp.Or(f.Step, condition.FirstMatch)
		}
	}
	return f
}

// isUnmet reports whether a condition is known not to hold.
func isUnmet(condition spec.Finding) bool {
	return condition.Outcome == spec.Fail || condition.NeverArose
}

func didNotApply(unmet spec.Finding) spec.Finding {
	unmet.Outcome = spec.DidNotApply
	unmet.Wanted = "the rule to apply: " + unmet.Wanted
	unmet.Step = 0
	return unmet
}
