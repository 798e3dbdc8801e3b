package ablate

import (
	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

// A checkKind says whose pass rate an editCheck compares.
type checkKind int

const (
	caseCheck   checkKind = iota // a case
	graderCheck                  // a case's grader that has a narrower margin
	ruleCheck                    // a rule grader, on the average of the cases in which it applies
	tasksCheck                   // the tasks, on their average
)

// An editCheck compares one pass rate before and after an edit.
type editCheck struct {
	kind  checkKind
	name  string   // of the grader, or ""
	agent *track   // a case on the check's harness and model
	cases []*track // empty if the check turned out to have nothing to test
	// meter counts the check's outcomes as if they were a case's, and holds the certificate.
	meter  *track
	strict *strictGrader // set if the margin is narrow

	worse, better signTest
	cost          costTest
	before, after side // every trial

	isWorse, isDearer, isBetter bool   // the claims that are proved
	givenUp                     string // why the certificate is not worth more trials, or ""
}

// maxCheckTrials bounds the trials of one check, whatever they show.
const maxCheckTrials = 2000

// view returns a trial as the check sees it. Only a check of whole cases sees the cost.
func (k *editCheck) view(r result) result {
	if r.id == 0 || k.kind == caseCheck || k.kind == tasksCheck {
		return r
	}
	outcome := r.Of(k.name)
	if k.kind == ruleCheck {
		outcome = (&watch{Rule: Rule{Name: k.name}}).outcome(r)
	}
	return result{spec.Observation{Outcome: outcome, Limited: r.Limited}, r.id}
}

// observe counts a step, and tests the claims on it if it is a pair. alpha is the error rate of all of the check's claims.
func (k *editCheck) observe(after, before result, alpha float64) {
	m := k.meter
	after = k.view(after)
	before = k.view(before)
	m.observe(after, m.candidate, m.reference)
	k.after.count(after.id, after.Outcome)
	if before.id == 0 {
		return
	}
	m.observe(before, m.reference, m.reference)
	k.before.count(before.id, before.Outcome)
	// Leaving a pair out treats both arms alike, so the coin that ordered the pair still decides which arm wins.
	if after.Outcome == spec.DidNotApply || before.Outcome == spec.DidNotApply {
		return
	}
	k.worse.add(before, after)
	k.better.add(before, after)
	k.cost.measure = m.costs.measure
	k.cost.add(before, after)
	k.isWorse = k.isWorse || k.worse.log >= threshold(alpha*keepShare)
	k.isBetter = k.isBetter || k.better.log >= threshold(alpha*harmShare)
	k.isDearer = k.isDearer || k.cost.log >= threshold(alpha*costShare)
}

// settle scores a step in the certificate. A trial that ran out of time or turns before the edit does not speak for the edit.
func (k *editCheck) settle(b bet, after, before result) {
	before = k.view(before)
	if before.Limited && before.Outcome == spec.Fail {
		before.Outcome = spec.Error
	}
	b.paired = before.id != 0
	k.meter.certificate.add(b, k.view(after), before)
}

func (k *editCheck) bet() bet {
	if k.strict != nil {
		return k.strict.bet()
	}
	return k.meter.bet()
}

func (k *editCheck) provedWorse() bool { return k.isWorse || k.isDearer }

// keepsRate reports whether the certificate is proved, on enough trials in which the check applied.
func (k *editCheck) keepsRate() bool {
	t := k.meter.certificate
	return t.proves(stats.Alpha) && t.candidate.graded() >= minApplied && !k.appliesLess()
}

// appliesLess reports whether a rule grader applies under half as often after the edit.
func (k *editCheck) appliesLess() bool { return k.after.applied() < k.before.applied()/2 }

// proved reports whether the check stands in the way of no certificate.
func (k *editCheck) proved() bool { return len(k.cases) == 0 || k.keepsRate() && !k.looksDearer() }

func (k *editCheck) looksDearer() bool { return k.meter.looksCostlier() || k.cost.log > 2 }

// suspectsWorse reports whether another pair may prove that the edit lowers the rate, or raises the cost.
func (k *editCheck) suspectsWorse() bool {
	m := k.meter
	if len(k.cases) == 0 || m.all.total() >= maxCheckTrials {
		return false
	}
	if !k.cost.exhausted() && (m.costs.excess() > stopsScreen || k.keepsRate() && k.looksDearer()) {
		return true
	}
	if k.strict != nil {
		return !k.keepsRate() && k.strict.looksWorse() && k.worse.better.total() < maxStrictPairs
	}
	doubt := 0.25
	if k.keepsRate() || k.givenUp != "" {
		doubt = 0.9
	}
	return !k.worse.exhausted() && m.belief().worse > doubt
}

// wantsPair reports whether the certificate, the comparison of costs or a claim of better needs a trial from before the edit.
func (k *editCheck) wantsPair(seekBetter bool) bool {
	m := k.meter
	switch {
	case len(k.cases) == 0, m.all.total() >= maxCheckTrials:
		return false
	case m.onFull.graded() < minPricedTrials, m.lacksPrices():
		return true
	case seekBetter && !k.better.exhausted() && m.belief().better > 0.15:
		return true
	}
	return !k.keepsRate() && (k.bet().paired || k.appliesLess())
}

// hopeless reports whether the certificate is not worth more trials. A rule grader or a task may often fail in both arms,
// and so gets more steps than a case while it is in the upper half of its margin.
func (k *editCheck) hopeless() bool {
	const maxSteps = 400
	m := k.meter
	if k.strict != nil {
		return k.strict.hopeless()
	}
	promising := k.after.graded() < maxSteps && k.after.rate(0.5, 1) > (1+m.rho)/2*k.before.rate(0.5, 1)
	return m.hopeless(stats.Alpha) && (k.kind == caseCheck || !promising)
}

// review gives the check up, if its trials call for that.
func (k *editCheck) review() {
	const enough, maxInapplicable = 15, 60
	m := k.meter
	if k.keepsRate() && (k.looksDearer() || m.onCandidate.Fail > 0) {
		m.costDoubted = true
	}
	unproved := !k.keepsRate()
	bothSeldom := min(k.before.graded(), k.after.graded()) >= enough && max(k.before.rate(0, 0), k.after.rate(0, 0)) < seldom
	switch {
	case k.givenUp != "":
	case m.all.oftenLost():
		k.givenUp = "too many of its trials were soft or ended in an error"
	case unproved && k.kind == caseCheck && m.belief().low >= sureLow:
		k.givenUp = "it passes too seldom, both before and after the edit"
	case unproved && bothSeldom:
		k.givenUp = "it passes under one time in five, both before and after the edit"
	case k.appliesLess() && k.after.total() >= maxInapplicable:
		k.givenUp = "it applies far less often after the edit"
	case unproved && k.hopeless(), !k.proved() && m.all.total() >= maxCheckTrials:
		k.givenUp = "the loss of its margin could not be ruled out"
	case !unproved && k.cost.exhausted() && k.looksDearer():
		k.givenUp = "its trials look dearer after the edit, though that is not proved"
	}
}
