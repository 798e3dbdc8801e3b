package store

import (
	"maps"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
)

// An Entry is a line of the journal of attempts. It marks the start of an attempt or, if Ended is set, the end.
type Entry struct {
	Schema int `json:"schema"`
	ID     int `json:"id"`
	// Reserved is what the attempt was expected to cost at most; nil if nothing was known.
	Reserved *float64 `json:"reserved_usd,omitempty"`
	// Cap is the cost at which the CLI was told to stop. It is set if no expected cost was known.
	Cap   float64       `json:"cap_usd,omitempty"`
	Ended *spec.Attempt `json:"ended,omitempty"`
}

// A Ledger adds up what a run has cost, retries and lost attempts included. Amounts are in US dollars.
// An attempt's reservation is the money that the budget set aside for the attempt before it started.
type Ledger struct {
	// Reported is the sum of the costs that are known. Priced counts the attempts that add to it or to Presumed.
	Reported float64
	Priced   int
	// Estimated is the part of Reported that comes from configured or listed prices.
	Estimated float64
	// Presumed is the sum of the costs that rest on an assumed price, or on keepcut's own count of tokens.
	Presumed float64 `json:",omitempty"`
	// Overage is the part of Reported that went to attempts which a subscription's allowance did not cover.
	Overage float64 `json:",omitempty"`
	// Unpriced counts the attempts that ended with their cost unknown.
	Unpriced int
	// Uncounted counts the Unpriced attempts that were graded and reported no tokens either.
	Uncounted int `json:",omitempty"`
	// Largest is the cost of the most expensive attempt.
	Largest float64

	// Starts counts the attempts, which gives each its serial number.
	Starts int

	// Reserves is the sum of what was reserved for the attempts that will never have a known cost.
	Reserves float64
	// Blind counts the attempts that will never have a known cost and had no reservation either.
	// BlindCaps is the sum of their cost caps.
	BlindCaps float64
	Blind     int
	// Lost counts the attempts that started and never ended.
	Lost int

	open map[int]start // by trial, the attempts without an end
}

// A start is what is known of an attempt that has not ended.
type start struct {
	serial   int
	reserved *float64
	cap      float64
}

// NewLedger returns an empty ledger.
func NewLedger() *Ledger { return &Ledger{open: map[int]start{}} }

// Add counts the next entry of the journal. If a trial starts again while its last attempt is open, that attempt counts as lost.
func (l *Ledger) Add(e Entry) {
	begun, wasOpen := l.open[e.ID]
	delete(l.open, e.ID)
	if e.Ended != nil {
		l.addExtras(*e.Ended)
	}
	switch {
	case e.Ended == nil:
		if wasOpen {
			l.Lost++
			l.addUnknown(begun)
		}
		l.Starts++
		l.open[e.ID] = start{serial: l.Starts, reserved: e.Reserved, cap: e.Cap}
	case e.Ended.Cost != nil:
		l.addPriced(*e.Ended)
	case !e.Ended.Unstarted:
		l.addUnpriced(*e.Ended, begun)
	}
}

func (l *Ledger) addPriced(a spec.Attempt) {
	l.Priced++
	l.Reported += *a.Cost
	l.Presumed += a.JudgeAssumedCost
	if a.Estimated {
		l.Estimated += *a.Cost
	} else if a.JudgeEstimated {
		l.Estimated += a.JudgeCost
	}
	l.Largest = max(l.Largest, *a.Cost+a.JudgeAssumedCost)
}

// addUnpriced adds an attempt whose agent has no known cost. Its judges may have one.
func (l *Ledger) addUnpriced(a spec.Attempt, begun start) {
	l.Unpriced++
	l.Reported += a.JudgeCost
	l.Presumed += a.AssumedCost + a.JudgeAssumedCost
	if a.JudgeEstimated {
		l.Estimated += a.JudgeCost
	}
	charge := a.AssumedCost + a.JudgeCharge()
	if charge > 0 {
		l.Priced++
	}
	if a.AssumedCost > 0 {
		l.Largest = max(l.Largest, charge)
		return
	}
	if a.End.Graded() {
		l.Uncounted++
	}
	// An attempt that never reached the model is not charged its reservation.
	if a.Turns > 0 || !a.End.Outage() {
		l.addUnknown(begun)
	}
}

// addExtras counts the question that tests whether the judge works, and what was billed beyond a subscription.
func (l *Ledger) addExtras(a spec.Attempt) {
	if a.JudgeTestCost+a.JudgeTestAssumedCost > 0 {
		l.Priced++
		l.Reported += a.JudgeTestCost
		l.Presumed += a.JudgeTestAssumedCost
	}
	if a.JudgeEstimated {
		l.Estimated += a.JudgeTestCost
	}
	if !a.Overage {
		return
	}
	cost := a.JudgeCost
	if a.Cost != nil {
		cost = *a.Cost
	}
	l.Overage += cost + a.JudgeTestCost
}

// addUnknown counts an attempt whose cost will never be known.
func (l *Ledger) addUnknown(s start) {
	if s.reserved == nil {
		l.Blind++
		l.BlindCaps += s.cap
	} else {
		l.Reserves += *s.reserved
	}
}

// closeRecorded ends an open attempt from its trial's record. That is needed if keepcut was killed after it wrote the record,
// but before the attempt's end reached the disk.
func (l *Ledger) closeRecorded(r spec.Record) {
	if begun, open := l.open[r.ID]; open && begun.serial == r.Serial {
		l.Add(Entry{ID: r.ID, Ended: new(r.Last())})
	}
}

// Abandon counts every open attempt as lost, at its reserved cost, and returns the ids of their trials.
func (l *Ledger) Abandon() []int {
	ids := slices.Sorted(maps.Keys(l.open))
	for _, id := range ids {
		l.Lost++
		l.addUnknown(l.open[id])
	}
	clear(l.open)
	return ids
}

// Unknown counts the attempts whose cost is not known.
func (l *Ledger) Unknown() int { return l.Unpriced + l.Lost }

// Assumed returns the amount that stands in for unknown costs: Presumed, plus a charge for each attempt that reported no tokens.
// That charge is the attempt's reservation. Without a reservation it is Largest or, while no attempt has a cost, the attempt's
// cap.
func (l *Ledger) Assumed() float64 {
	if l.Largest == 0 {
		return l.Presumed + l.Reserves + l.BlindCaps
	}
	return l.Presumed + l.Reserves + float64(l.Blind)*l.Largest
}

// Spent is what counts against the budget.
func (l *Ledger) Spent() float64 { return l.Reported + l.Assumed() }
