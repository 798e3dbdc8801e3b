// Package matrix is the strategy that runs every cell a fixed number of times.
package matrix

import (
	"math/rand/v2"

	"github.com/keepcut/keepcut/internal/spec"
)

// A Strategy goes through the plan in rounds, one repeat of every row a round.
// A row's arms run next to each other, in seeded order, so that a provider's
// drift falls on them alike and a run that stops early is balanced.
type Strategy struct {
	plan   spec.Plan
	rng    *rand.Rand
	round  int
	issued int
	queue  []spec.Cell
	// deal is nil unless the plan is a shard.
	deal *Deal
}

// New returns the strategy for a plan. A shard's orders are some of the whole plan's, with the ids that they have there.
func New(p spec.Plan) *Strategy {
	s := &Strategy{plan: p, rng: rand.New(rand.NewPCG(p.Seed, 0))}
	if !p.Shard.Whole() {
		s.deal = NewDeal(p, p.Shard.Count)
	}
	return s
}

// Next returns the next order.
func (s *Strategy) Next() (spec.Order, bool) {
	for {
		if order, ok := s.nextOfWhole(); !ok || s.deal == nil || s.deal.Of(order) == s.plan.Shard.Index {
			return order, ok
		}
	}
}

func (s *Strategy) nextOfWhole() (spec.Order, bool) {
	if len(s.queue) == 0 {
		s.round++
		for _, i := range s.rng.Perm(len(s.plan.Rows)) {
			if row := s.plan.Rows[i]; row.Runs >= s.round {
				for _, j := range s.rng.Perm(len(s.plan.Arms)) {
					if arm := s.plan.Arms[j].Name; s.plan.Has(row, arm) {
						s.queue = append(s.queue, row.Cell(arm))
					}
				}
			}
		}
	}
	if len(s.queue) == 0 {
		return spec.Order{}, false
	}
	s.issued++
	order := spec.Order{ID: s.issued, Cell: s.queue[0], Repeat: s.round}
	s.queue = s.queue[1:]
	return order, true
}

// Observe does nothing: no outcome changes a fixed plan.
func (*Strategy) Observe(spec.Observation) {}
