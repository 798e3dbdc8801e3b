package ablate

import (
	"math"
	"slices"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

// An edit is certified as a search with one unit. The full set stands for the instructions before the edit, and the empty set for
// those after it. Both arms are known from the start, so every trial is evidence.
//
// Every check must be proved, so each certificate has a whole alpha (see roundAlpha). A check whose certificate has begun is never
// dropped. The claims of worse, dearer and better share a second alpha, as in a focused search.

// An Edit makes a Problem one of certifying an edit. The Problem then has one unit, which each case and rule grader that guards a
// change names. The other cases are tasks.
type Edit struct {
	// Before and After are the names of the two arms.
	Before string `json:"before"`
	After  string `json:"after"`
	// TokensBefore and TokensAfter count the instructions that are sent with every request.
	TokensBefore int      `json:"tokens_before"`
	TokensAfter  int      `json:"tokens_after"`
	Changes      []Change `json:"changes"`
	Needs        []Need   `json:"needs"`
}

// A Need is some changed text that one of its guards must test on one harness.
type Need struct {
	// Change indexes Edit.Changes.
	Change  int      `json:"change"`
	Harness string   `json:"harness"`
	Cases   []string `json:"cases,omitempty"`
	Rules   []string `json:"rules,omitempty"`
	// Path is set if the text loads on demand. A trial must then be seen to reach Path, after the edit if After is set and else before it.
	Path  string `json:"path,omitempty"`
	After bool   `json:"after,omitempty"`
}

// An editTest is the state of a search that certifies an edit.
type editTest struct {
	checks []*editCheck
	// surveys counts the rounds of pairs that showed where the rule graders apply. surveyed is set after the last.
	surveys  int
	surveyed bool
	applied  map[sighting]bool // by the name of a rule grader
	reached  map[sighting]bool // by a path
}

// A sighting is something that was seen in a trial of a case.
type sighting struct {
	track *track
	name  string
	after bool
}

// maxEditBatch is the most steps that are ordered at once.
const maxEditBatch = 8

func (s *Search) startEdit() {
	p := s.problem
	s.edit = &editTest{applied: map[sighting]bool{}, reached: map[sighting]bool{}}
	s.names[s.full] = p.Edit.Before
	s.names[s.fixed] = p.Edit.After
	s.sets[p.Edit.Before] = s.full
	s.sets[p.Edit.After] = s.fixed
	for _, cases := range byAgent(s.tracks) {
		s.addEditChecks(cases)
	}
}

// addEditChecks adds the checks of one harness and model.
func (s *Search) addEditChecks(cases []*track) {
	working := slices.DeleteFunc(slices.Clone(cases), func(c *track) bool { return c.Idle })
	watched := false
	for _, rule := range s.problem.Rules {
		if rule.LacksExamples || len(working) == 0 {
			continue
		}
		watched = true
		rho := 1 - s.problem.Margin
		if rule.Margin > 0 {
			rho = 1 - rule.Margin
		}
		s.addEditCheck(ruleCheck, rule.Name, rho, working)
	}
	var tasks []*track
	for _, c := range cases {
		guards := len(c.Names) > 0
		if !guards && (c.Idle || !watched) {
			continue
		}
		if !guards && len(c.strict) == 0 && c.rho == 1-s.problem.Margin {
			tasks = append(tasks, c)
			continue
		}
		s.addEditCheck(caseCheck, "", c.rho, []*track{c})
		for _, g := range c.strict {
			s.addEditCheck(graderCheck, g.name, g.rho, []*track{c})
		}
	}
	if len(tasks) > 0 {
		s.addEditCheck(tasksCheck, "", 1-s.problem.Margin, tasks)
	}
}

func (s *Search) addEditCheck(kind checkKind, name string, rho float64, cases []*track) {
	t := &certificate{rho: rho, firstFailure: math.Log(focusHandicap)}
	k := &editCheck{
		kind:   kind,
		name:   name,
		agent:  cases[0],
		cases:  cases,
		meter:  &track{rho: rho, candidate: s.fixed, reference: s.full, certificate: t, reached: map[string]bool{}},
		worse:  signTest{verdict: Keep, high: 0.9, low: 0.15},
		better: signTest{verdict: Harmful, high: 0.9, low: 0.15},
	}
	if kind == graderCheck || rho > 0.85 {
		t.firstFailure = 0
		t.log = math.Log(strictHandicap)
		k.strict = &strictGrader{rho: rho, certificate: t}
		k.meter.strict = []*strictGrader{k.strict}
		k.worse = signTest{verdict: Keep, high: 0.99, low: 0.7}
	}
	s.edit.checks = append(s.edit.checks, k)
}

// advanceEdit orders the next batch of steps, once the last has ended.
func (s *Search) advanceEdit() {
	e := s.edit
	if len(s.awaiting) > 0 || s.finished {
		return
	}
	if e.any((*editCheck).provedWorse) {
		s.finished = true
		return
	}
	if !e.surveyed && s.surveyEdit() {
		return
	}
	// Once a check has been given up, nothing can be certified. Only a proof of worse is then worth more trials.
	certifiable := !e.any(func(k *editCheck) bool { return k.givenUp != "" })
	seekBetter := !e.any(func(k *editCheck) bool { return k.isBetter })
	var cases, paired []*track
	for _, k := range e.checks {
		wantsPair := k.suspectsWorse() || certifiable && k.wantsPair(seekBetter)
		if wantsPair {
			paired = addCases(paired, k.cases)
		}
		if wantsPair || certifiable && !k.proved() {
			cases = addCases(cases, k.cases)
		}
	}
	s.finished = len(cases) == 0
	// A step is fair to a check only if each of the check's cases was as likely to be drawn.
	bets := map[*editCheck]bet{}
	for _, k := range e.checks {
		if !slices.ContainsFunc(k.cases, func(c *track) bool { return !slices.Contains(cases, c) }) {
			bets[k] = k.bet()
		}
	}
	for range min(len(cases), maxEditBatch) {
		c := drawCase(s.rng, cases)
		s.editStep(c, bets, slices.Contains(paired, c))
	}
}

// surveyEdit orders a pair of each case, to see where the rule graders apply. It reports false once that is known, and has then
// narrowed each grader's cases to those in which it applied.
func (s *Search) surveyEdit() bool {
	const minRounds, minPairs = 2, 6
	e := s.edit
	var cases []*track
	unseen := false
	for _, k := range e.checks {
		if k.kind == ruleCheck {
			cases = addCases(cases, k.cases)
			unseen = unseen || len(e.exercising(k)) == 0
		}
	}
	if unseen && (e.surveys < minRounds || e.surveys*len(cases) < minPairs) {
		e.surveys++
		bets := map[*editCheck]bet{}
		for _, k := range e.checks {
			if k.kind != ruleCheck && len(k.cases) == 1 {
				bets[k] = k.bet()
			}
		}
		for _, c := range cases {
			s.editStep(c, bets, true)
		}
		return true
	}
	e.surveyed = true
	watched := map[*track]bool{}
	for _, k := range e.checks {
		if k.kind == ruleCheck {
			k.cases = e.exercising(k)
			for _, c := range k.cases {
				watched[c] = true
			}
		}
	}
	for _, k := range e.checks {
		if k.kind == tasksCheck && !slices.ContainsFunc(k.cases, func(c *track) bool { return watched[c] }) {
			k.cases = nil // the tasks are there only for the rule graders
		}
	}
	return false
}

// exercising returns the cases in which a check's rule grader has applied.
func (e *editTest) exercising(k *editCheck) []*track {
	return slices.DeleteFunc(slices.Clone(k.cases), func(c *track) bool { return !e.applied[sighting{track: c, name: k.name}] })
}

func (e *editTest) any(is func(*editCheck) bool) bool { return slices.ContainsFunc(e.checks, is) }

// editStep runs a case after the edit, and before it too if paired is set. The step counts in the certificates that have a bet.
func (s *Search) editStep(c *track, bets map[*editCheck]bet, paired bool) {
	e := s.edit
	then := func(after, before result) {
		e.record(c, after, true)
		e.record(c, before, false)
		alpha := stats.Alpha / float64(len(e.checks))
		for _, k := range e.checks {
			if !slices.Contains(k.cases, c) {
				continue
			}
			k.observe(after, before, alpha)
			b, hasBet := bets[k]
			if hasBet {
				k.settle(b, after, before)
			}
			k.review()
		}
	}
	if paired {
		s.runPair(c, Certify, s.fixed, s.full, then)
	} else {
		s.runOne(c, Certify, s.fixed, func(r result) { then(r, result{}) })
	}
}

// record notes the files that a trial reached, and the rule graders that applied in it.
func (e *editTest) record(c *track, r result, after bool) {
	for _, path := range r.Reached {
		e.reached[sighting{c, path, after}] = true
	}
	for name, outcome := range r.Rules {
		if isGraded(outcome) && r.Outcome != spec.Error {
			e.applied[sighting{track: c, name: name}] = true
		}
	}
}
