package ablate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// rule gives unit u its verdict. losses are those of the certified set, by case.
func (s *Search) rule(u, trialsLeft int, losses map[*track][]Loss) Ruling {
	unit := s.problem.Units[u]
	switch {
	case unit.Pinned:
		return Ruling{Verdict: Pinned, Reason: "It is pinned, so every set has it."}
	case unit.Undelivered != "":
		return Ruling{Verdict: Undelivered, Reason: unit.Undelivered}
	case len(s.tracks) == 0:
		return Ruling{Verdict: Untested, Reason: "There is no case to test it."}
	case s.fixed.has(u):
		return Ruling{Verdict: Undelivered, Reason: "No harness in this run loads it."}
	case s.confirmed(u, Keep):
		return s.ruleKeep(u)
	case s.confirmed(u, Harmful):
		return s.ruleHarmful(u)
	case s.certified && !s.round.set.has(u):
		return s.ruleCut(u, losses)
	}
	return s.ruleOpen(u, trialsLeft)
}

// ruleOpen rules on a unit that stays although nothing was proved about it.
func (s *Search) ruleOpen(u, trialsLeft int) Ruling {
	r := Ruling{Verdict: Undecided}
	if s.focused() {
		r.Evidence = certificateEvidence(s.round.tracks)
	}
	unrun := s.problem.Units[u].UnrunCover
	blocker := s.blocker(u)
	restored := s.restored[u]
	screened := s.supported != nil && (s.finished || !s.focused())
	untested := screened && (s.unstarted.has(u) || !s.problem.CutUntested && !s.isSupported(u))
	holder := s.holder(u)
	switch {
	case holder != nil && holder.aside == seldomFollowed:
		return s.ruleHeld(holder)
	case unrun != "":
		r.Reason = fmt.Sprintf("Case %s guards it and did not run; include that case and run again.", unrun)
	case blocker != nil:
		r.Reason = fmt.Sprintf("Case %s may need it, and was set aside because %s; %s.", s.label(blocker), blocker.aside, remedy(blocker, u))
	case holder != nil:
		return s.ruleHeld(holder)
	case restored != nil && restored.watch != nil:
		r.Reason = fmt.Sprintf("It was put back because %s %s without it, but that is not proof; %s.",
			s.restorer(restored), restored.what, "deciding would take a wider margin or a sharper grader")
	case restored != nil && s.focused():
		r.Reason = fmt.Sprintf("Case %s %s without it, but that is not proof; deciding would take a wider margin or a sharper case.",
			s.label(restored.track), restored.what)
	case restored != nil:
		r.Reason = fmt.Sprintf("It was put back because case %s %s without it and others; ask about it alone with --unit, or widen the margin.",
			s.label(restored.track), restored.what)
	case untested:
		r.Verdict = Untested
		r.Reason = "No effect was seen, but " + s.whyUntested(u) + "."
	case s.finished:
		r.Reason = "No set without it could be certified; ask about it alone with --unit, or widen the margin."
	default:
		r.Reason = fmt.Sprintf("The search stopped early; deciding would take about %s.", count(trialsLeft, "more trial"))
	}
	return r
}

// remedy tells the user what to do about a set-aside case that blocks the removal of unit u.
func remedy(c *track, u int) string {
	repair := "repair the case"
	if c.oftenLimited() {
		repair = "give the case more time or turns"
	}
	if c.covers.has(u) {
		return repair + " and run again"
	}
	return repair + ", or leave it out, and run again"
}

func (s *Search) ruleKeep(u int) Ruling {
	e := s.claims[claim{u, Keep}]
	r := Ruling{Verdict: Keep, Evidence: []Evidence{e}}
	switch {
	case e.Dearer != nil:
		r.Reason = fmt.Sprintf("Case %s %s", s.labelOf(e), e.Dearer.describe())
	case e.Rule:
		r.Reason = s.describeEffect(e)
	case e.Grader != "":
		r.Reason = fmt.Sprintf("Case %s failed its grader %s more often without it", s.labelOf(e), e.Grader)
	default:
		r.Reason = fmt.Sprintf("Case %s did worse without it", s.labelOf(e))
	}
	if harm, found := s.claims[claim{u, Harmful}]; found {
		r.Reason += fmt.Sprintf(", though %s did better", s.subject(harm))
		r.Evidence = append(r.Evidence, harm)
	}
	r.Reason += "." + s.describeLenience(u)
	return r
}

// describe completes the sentence "Case NAME ...".
func (d Dearer) describe() string {
	more := 100 * (d.Without/d.With - 1)
	pairs := count(d.Pairs, "pair")
	if d.Measure == Tokens {
		return fmt.Sprintf("took about %.0f%% more tokens without it: %.0f a trial against %.0f, over %s", more, d.Without, d.With, pairs)
	}
	return fmt.Sprintf("cost about %.0f%% more without it: $%.3f a trial against $%.3f, over %s", more, d.Without, d.With, pairs)
}

func (s *Search) ruleHarmful(u int) Ruling {
	e := s.claims[claim{u, Harmful}]
	r := Ruling{Verdict: Harmful, Reason: fmt.Sprintf("Case %s did better without it", s.labelOf(e)), Evidence: []Evidence{e}}
	if e.Rule {
		r.Reason = s.describeEffect(e)
	}
	holder := s.holder(u)
	unrun := s.problem.Units[u].UnrunCover
	blocker := s.blocker(u)
	switch {
	case unrun != "":
		r.Reason += fmt.Sprintf(", but it stays because case %s guards it and did not run", unrun)
	case blocker != nil:
		r.Reason += fmt.Sprintf(", but it stays because case %s was set aside", s.label(blocker))
	case holder != nil && holder.aside == oftenLost:
		r.Reason += fmt.Sprintf(", but it stays because rule grader %s was set aside", holder.Name)
	case s.restored[u] != nil:
		r.Reason += fmt.Sprintf(", but it stays because %s may need it", s.restorer(s.restored[u]))
	default:
		r.Remove = true
	}
	r.Reason += "."
	return r
}

func (s *Search) ruleCut(u int, losses map[*track][]Loss) Ruling {
	r := Ruling{Verdict: Cut, Remove: true}
	cases := s.supported[u]
	graders := s.supporters(u)
	switch {
	case len(cases) > 0:
		r.Reason = fmt.Sprintf("The certified set does without it, and case %s names it.", s.label(cases[0]))
		r.Evidence = certificateEvidence(cases)
	case len(graders) > 0:
		r.Reason = fmt.Sprintf("The certified set does without it, and rule grader %s names it.", graders[0].Name)
	default:
		// The unit is removed, but the verdict "cut" would claim that a case had tested it.
		r.Verdict = Untested
		r.Reason = "The certified set does without it, and --cut-untested removes it although " + s.whyUntested(u) + "."
		if !s.focused() {
			return r
		}
		cases = s.round.tracks
		r.Evidence = certificateEvidence(cases)
	}
	for _, c := range cases {
		r.Losses = append(r.Losses, losses[c]...)
	}
	for _, w := range graders {
		r.Evidence = append(r.Evidence, w.evidence(w.certificate.full, w.certificate.candidate))
		r.Losses = append(r.Losses, w.loss(s.certificateAlpha()))
	}
	slices.SortStableFunc(r.Losses, func(a, b Loss) int { return cmp.Compare(b.Possible, a.Possible) })
	r.Reason += describeLosses(r.Losses)
	return r
}

// losses returns what the certified set may cost each case and each of its strict graders, or nil if no set is certified.
func (s *Search) losses() map[*track][]Loss {
	if !s.certified {
		return nil
	}
	losses := map[*track][]Loss{}
	for _, c := range s.round.tracks {
		add := func(t *certificate, full Tally) {
			loss := t.loss(full, s.certificateAlpha())
			loss.Case = c.Case.Case
			loss.Harness = c.Harness
			loss.Model = c.Model
			losses[c] = append(losses[c], loss)
		}
		add(c.certificate, c.onFull)
		for _, g := range c.strict {
			add(g.certificate, g.onFull)
		}
	}
	return losses
}

// describeLosses returns a sentence on the largest possible loss of a case, and one on that of a strict grader.
// losses is sorted, the largest first.
func describeLosses(losses []Loss) string {
	text := ""
	if i := slices.IndexFunc(losses, func(l Loss) bool { return l.Grader == "" }); i >= 0 {
		text += fmt.Sprintf(" Loss of pass rate: %.0f%% seen, at most %.3g%% possible.", 100*losses[i].Seen, 100*losses[i].Possible)
	}
	if i := slices.IndexFunc(losses, func(l Loss) bool { return l.Grader != "" }); i >= 0 {
		l := losses[i]
		text += fmt.Sprintf(" For the grader %s: %.0f%% seen, at most %.3g%% possible.", l.Grader, 100*l.Seen, 100*l.Possible)
	}
	return text
}

func certificateEvidence(tracks []*track) []Evidence {
	var evidence []Evidence
	for _, c := range tracks {
		evidence = append(evidence, c.evidence("", c.certificate.full, c.certificate.candidate))
	}
	return evidence
}

// whyUntested says, as a clause, why no case supports cutting unit u.
func (s *Search) whyUntested(u int) string {
	if s.unstarted.has(u) {
		return "it was not seen to start in any trial"
	}
	why := s.whyNoRuleSupports(u)
	if why != "" {
		return why
	}
	why = "no case names it in its guards"
	for _, c := range s.tracks {
		switch {
		case c.names.has(u) && c.Idle:
			return fmt.Sprintf(
				"an idle agent may pass case %s, which names it; give the case a grader, other than a model, that fails when nothing is done",
				s.label(c),
			)
		case c.names.has(u) && s.problem.Units[u].Program:
			return fmt.Sprintf("it was not seen to start in case %s, which names it", s.label(c))
		case c.names.has(u):
			return fmt.Sprintf("it loads on demand and was not seen to reach the model when case %s was screened", s.label(c))
		case c.covers.has(u):
			why = "its guards name more or less than this unit; name the unit in one, or ask about what a guard names with --unit"
		}
	}
	return why
}

func (s *Search) label(c *track) string { return s.labelOf(c.evidence("", side{}, side{})) }

// subject names the case or the rule grader that gave some evidence, for the middle of a sentence.
func (s *Search) subject(e Evidence) string {
	if e.Rule {
		return "rule grader " + s.graderLabel(e)
	}
	return "case " + s.labelOf(e)
}

// restorer names the case or the rule grader for which a unit was put back.
func (s *Search) restorer(r *restoration) string {
	if r.watch != nil {
		return s.subject(r.watch.evidence(side{}, side{}))
	}
	return "case " + s.label(r.track)
}

// labelOf names a case, with its harness and model if the run has several.
func (s *Search) labelOf(e Evidence) string {
	if slices.ContainsFunc(s.tracks, func(c *track) bool { return c.Harness != e.Harness || c.Model != e.Model }) {
		return fmt.Sprintf("%s (%s)", e.Case, strings.TrimSpace(e.Harness+" "+e.Model))
	}
	return e.Case
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
