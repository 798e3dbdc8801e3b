package ablate

import (
	"math"

	"github.com/keepcut/keepcut/internal/spec"
)

// A Tally counts outcomes. Lost counts the trials whose outcome was soft or an error.
type Tally struct {
	Pass int `json:"pass"`
	Fail int `json:"fail"`
	Lost int `json:"lost"`
	// DidNotApply counts the trials in which a rule grader had nothing to grade.
	DidNotApply int `json:"did_not_apply,omitempty"`
}

func (t Tally) graded() int { return t.Pass + t.Fail }
func (t Tally) total() int  { return t.Pass + t.Fail + t.Lost + t.DidNotApply }

// rate estimates the pass rate of graded trials. The estimate is shrunk towards prior, which counts as weight trials.
func (t Tally) rate(prior, weight float64) float64 {
	return (float64(t.Pass) + prior*weight) / (float64(t.graded()) + weight)
}

// estimate returns the pass rate of graded trials, kept clear of 0 and 1, and its standard error.
func (t Tally) estimate() (rate, standardError float64) {
	rate = t.rate(0.5, 1)
	return rate, math.Sqrt(rate * (1 - rate) / float64(t.graded()+1))
}

// applied returns the share of trials in which a rule grader applied, among those that were not lost.
func (t Tally) applied() float64 {
	return float64(t.graded()) / float64(max(t.graded()+t.DidNotApply, 1))
}

// oftenLost reports whether too many trials were lost to be accidents.
func (t Tally) oftenLost() bool {
	return t.Lost >= lostTrialLimit && float64(t.Lost) >= 0.3*float64(t.total())
}

// Plus returns the sum of two tallies.
func (t Tally) Plus(u Tally) Tally {
	return Tally{Pass: t.Pass + u.Pass, Fail: t.Fail + u.Fail, Lost: t.Lost + u.Lost, DidNotApply: t.DidNotApply + u.DidNotApply}
}

// Add counts one outcome.
func (t *Tally) Add(o spec.Outcome) {
	switch o {
	case spec.Pass:
		t.Pass++
	case spec.Fail:
		t.Fail++
	case spec.DidNotApply:
		t.DidNotApply++
	default:
		t.Lost++
	}
}

func tallyOf(pass bool) Tally {
	if pass {
		return Tally{Pass: 1}
	}
	return Tally{Fail: 1}
}

func isGraded(o spec.Outcome) bool { return o == spec.Pass || o == spec.Fail }

// A result is a trial that has ended. Its id is 0 if it stands for a trial that was not run.
type result struct {
	spec.Observation
	id int
}

// A side is the trials of one arm in a test.
type side struct {
	Tally
	ids []int
}

func (s *side) count(id int, o spec.Outcome) {
	s.Add(o)
	s.ids = append(s.ids, id)
}
