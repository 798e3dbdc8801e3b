package ablate

import (
	"fmt"
	"math"
	"slices"
)

// holder returns a set-aside rule grader that keeps unit u in the set, or nil.
//
// A grader that is seldom followed, or seldom applies, has no pass rate to lose, and holds back only the units that it names.
// A grader whose trials are lost may need any unit.
func (s *Search) holder(u int) *watch {
	for _, reason := range []asideReason{seldomFollowed, oftenLost, seldomApplies} {
		for _, w := range s.watches {
			if w.aside != reason || w.parent != nil || !w.reads(u) {
				continue
			}
			released := reason == seldomApplies && s.problem.CutUntested
			if reason == oftenLost || w.names.has(u) && !released {
				return w
			}
		}
	}
	return nil
}

// isSupported reports whether a case or a rule grader can support the cut of unit u.
func (s *Search) isSupported(u int) bool {
	return len(s.supported[u]) > 0 || len(s.supporters(u)) > 0
}

// supporters returns the rule graders that can support the cut of unit u.
func (s *Search) supporters(u int) []*watch {
	if len(s.watched[u]) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.watched[u]), func(w *watch) bool { return w.aside != "" })
}

// ruleHeld rules on a unit that a set-aside rule grader keeps in the set.
func (s *Search) ruleHeld(w *watch) Ruling {
	name := s.graderLabel(w.evidence(side{}, side{}))
	var r Ruling
	switch w.aside {
	case seldomFollowed:
		r.Verdict = Ignored
		r.Evidence = []Evidence{w.evidence(w.whenDone, side{})}
		r.Reason = fmt.Sprintf("Rule grader %s was followed in %s with the full set, and no effect was shown; reword it, or make it a hook.",
			name, describeRate(w.whenDone.Tally))
	case seldomApplies:
		r.Verdict = Untested
		r.Reason = "No effect was seen, but " + s.describeUnapplied(w) + "."
	default:
		r.Verdict = Undecided
		r.Reason = fmt.Sprintf("Rule grader %s may need it, and was set aside because %s; repair that and run again.", name, w.aside)
	}
	return r
}

// describeUnapplied says, as a clause, how seldom a rule grader applied and what kind of task it needs.
func (s *Search) describeUnapplied(w *watch) string {
	var all Tally
	for _, t := range w.tallies {
		all = all.Plus(t.all)
	}
	name := s.graderLabel(w.evidence(side{}, side{}))
	if all.Lost > all.DidNotApply {
		return fmt.Sprintf("rule grader %s could not grade %d of %s", name, all.Lost, count(all.total(), "trial"))
	}
	task := "its condition holds"
	if w.AppliesWhen != "" {
		task = w.AppliesWhen
	}
	trials := count(all.total(), "trial")
	return fmt.Sprintf("rule grader %s applied in %d of %s; it needs a task in which %s", name, all.graded(), trials, task)
}

// whyNoRuleSupports says, as a clause, why a rule grader that covers unit u does not support its cut. It returns "" if none covers it.
func (s *Search) whyNoRuleSupports(u int) string {
	why := ""
	for _, w := range s.watches {
		if !w.covers.has(u) || !w.reads(u) || w.parent != nil {
			continue
		}
		active := slices.ContainsFunc(w.tasks(), func(c *track) bool { return !c.Idle })
		switch {
		case !w.names.has(u):
			why = fmt.Sprintf("rule grader %s guards only its file; name its section there", w.Name)
		case w.aside == seldomApplies:
			return s.describeUnapplied(w)
		case w.LacksExamples:
			return fmt.Sprintf("rule grader %s supports no cut until it has examples under both follows and breaks, and gets them right", w.Name)
		case !active:
			return fmt.Sprintf("an idle agent may pass every case in which rule grader %s applied; "+
				"give one a grader, other than a model, that fails when nothing is done", w.Name)
		default:
			return fmt.Sprintf("it was not seen to reach the model in a case in which rule grader %s applied", w.Name)
		}
	}
	return why
}

// describeEffect returns a sentence, without its full stop, on what a rule grader's trials showed.
func (s *Search) describeEffect(e Evidence) string {
	return fmt.Sprintf("Rule grader %s was followed in %s with it, and in %s without",
		s.graderLabel(e), describeRate(e.With), describeRate(e.Without))
}

func describeRate(t Tally) string {
	return fmt.Sprintf("%d of %s (%.0f%%)", t.Pass, count(t.graded(), "trial"), 100*float64(t.Pass)/float64(max(t.graded(), 1)))
}

// describeLenience returns a sentence on the wider margin of the rule graders that name unit u, or "" if none had it.
func (s *Search) describeLenience(u int) string {
	for _, w := range s.watches {
		if s.certified && w.certificate != nil && w.names.has(u) && w.isLenient(s.problem, s.round.set) {
			return fmt.Sprintf(" Since it stays, the set is certified on rule grader %s at a margin of %.0f%%.", w.Name, 100*LenientMargin)
		}
	}
	return ""
}

// graderLabel names a rule grader, with its case if that is one of several, and its harness and model if the run has several.
func (s *Search) graderLabel(e Evidence) string {
	name := e.Grader
	if e.Case != "" && slices.ContainsFunc(s.tracks, func(c *track) bool { return c.Case.Case != e.Case }) {
		name += " on case " + e.Case
	}
	e.Case = name
	return s.labelOf(e)
}

// loss returns what the certified set may cost the watch.
func (w *watch) loss(alpha float64) Loss {
	e := w.evidence(side{}, side{})
	loss := w.certificate.loss(w.onFull, alpha)
	loss.Case = e.Case
	loss.Harness = e.Harness
	loss.Model = e.Model
	loss.Grader = w.Name
	loss.Rule = true
	return loss
}

// ruleCoverage says how each rule grader fared.
func (s *Search) ruleCoverage() []RuleCoverage {
	var all []RuleCoverage
	for _, w := range s.watches {
		if w.pool || w.parent != nil {
			continue
		}
		c := w.cases[0]
		cov := RuleCoverage{Grader: w.Name, Harness: c.Harness, Model: c.Model, Full: w.onFull, Reason: string(w.aside)}
		switch {
		case w.aside != "":
		case w.certificate != nil:
			cov.Covered = true
			cov.Candidate = w.certificate.candidate.Tally
			cov.Margin = math.Round(1e6*(1-w.certificate.rho)) / 1e6
			cov.Lenient = w.isLenient(s.problem, s.round.set)
		case s.certified:
			cov.Reason = "its harness loads none of the units that would be removed"
		default:
			cov.Reason = "no set has been put to the final test"
		}
		all = append(all, cov)
	}
	return all
}

// sharedTrialsLeft estimates the shared trials to the end, supposing that the next round succeeds.
func (s *Search) sharedTrialsLeft() float64 {
	const trialsToConfirm = 25
	left := map[*track]float64{} // the watches on a case share its trials, so each case needs as many as its slowest watch
	for _, w := range s.watches {
		if !w.needsCertificate(s.candidate) {
			continue
		}
		rho := w.rho(s.problem, s.candidate)
		need := threshold(s.certificateAlpha())
		if w.certificate != nil && s.round.set == s.candidate {
			need -= w.certificate.log
		}
		trials := min(w.trialsToGain(need, rho), 400)
		if w.certificate == nil {
			trials += trialsToConfirm
		}
		tasks := w.tasks()
		if len(tasks) == 0 {
			tasks = w.cases
		}
		for _, c := range tasks {
			left[c] = max(left[c], trials/float64(len(tasks)))
		}
	}
	sum := 0.0
	for _, c := range s.tracks {
		sum += left[c]
	}
	return sum
}
