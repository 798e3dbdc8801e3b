package budget

import (
	"slices"

	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
	"github.com/keepcut/keepcut/internal/tool/audit"
)

// enoughTrials is the number of graded trials from which a hint ignores conversations. They are of other tasks, and often of
// other models, so many of them must not drown a few trials.
const enoughTrials = 10

// Hints counts the outcomes of each rule grader in earlier trials and in saved conversations. The keys are the graders'
// names as a search has them, and a grader with no counts has no entry.
func Hints(p *plan.Plan, past Past, logs Logs) map[string]ablate.Hint {
	redactor := p.Project.Redactor()
	hints := map[string]ablate.Hint{}
	for i, rule := range p.Project.Rules {
		name := redactor.String(rule.Name)
		hint := past.hint(p, name, p.Stored.Rules[i].Hash, p.Project.Watched(rule.Covers))
		for _, g := range logs.Graders {
			if g.Name == rule.Name {
				hint.With = withConversations(hint.With, g.With)
				hint.Without = withConversations(hint.Without, g.Without)
			}
		}
		if hint != (ablate.Hint{}) {
			hints[name] = hint
		}
	}
	return hints
}

// withConversations adds the conversations in which a rule applied to a tally of trials, unless the trials are enough.
// The other conversations say nothing of how often the rule applies to the cases.
func withConversations(trials ablate.Tally, seen audit.Rate) ablate.Tally {
	if trials.Pass+trials.Fail >= enoughTrials {
		return trials
	}
	return trials.Plus(ablate.Tally{Pass: seen.Followed, Fail: seen.Applied - seen.Followed})
}

// hint counts one grader's outcomes in the live trials that had the same grader, on a harness and model of the plan.
// guarded holds the ids of the grader's units.
func (past Past) hint(p *plan.Plan, name string, hash spec.Digest, guarded []string) ablate.Hint {
	var hint ablate.Hint
	counted := map[string]bool{} // by origin, since a reused or regraded trial is in several runs
	for _, run := range past.live {
		if !slices.ContainsFunc(run.Plan.Rules, func(r spec.PlannedRule) bool { return r.Name == name && r.Hash == hash }) {
			continue
		}
		sameText := slices.Equal(unitsAmong(run.Plan, guarded), unitsAmong(p.Stored, guarded))
		lacking := trialsWithout(run.verdicts, guarded)
		for _, t := range run.trials {
			outcome := t.rules[name]
			if outcome == "" || outcome == spec.Soft || counted[t.origin] || !usesModel(p, t.Cell) {
				continue
			}
			counted[t.origin] = true
			if t.Arm == ablate.Full && sameText {
				hint.With.Add(outcome)
			} else if lacking[t.ID] || isBare(run.Run, t.Arm) {
				hint.Without.Add(outcome)
			}
		}
	}
	return hint
}

// unitsAmong returns the units of a plan that have one of the ids.
func unitsAmong(p spec.Plan, ids []string) []spec.PlannedUnit {
	return slices.DeleteFunc(slices.Clone(p.Units), func(u spec.PlannedUnit) bool { return !slices.Contains(ids, u.ID) })
}

// trialsWithout returns the ids of an ablation's trials that its verdicts show to have lacked all of some units.
func trialsWithout(verdicts result.Verdicts, units []string) map[int]bool {
	lacked := map[int]int{} // how many of the units each trial lacked
	for _, ruling := range verdicts.Conclusion.Units {
		if !slices.Contains(units, ruling.ID) {
			continue
		}
		var ids []int
		for _, evidence := range ruling.Evidence {
			ids = append(ids, evidence.WithoutTrials...)
		}
		slices.Sort(ids)
		for _, id := range slices.Compact(ids) {
			lacked[id]++
		}
	}
	lackedAll := map[int]bool{}
	for id, count := range lacked {
		lackedAll[id] = count == len(units)
	}
	return lackedAll
}

// isBare reports whether an arm of a run has no instructions.
func isBare(run *store.Run, arm string) bool {
	return slices.ContainsFunc(run.Plan.Arms, func(a spec.PlannedArm) bool { return a.Name == arm && len(a.Files) == 0 })
}
