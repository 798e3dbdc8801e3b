// Package matrix is the strategy that runs every cell a fixed number of times.
package matrix

import (
	"math/rand/v2"

	"github.com/keepcut/keepcut/internal/spec"
)

// A Strategy goes through the plan in rounds. Each round runs one repeat of every row. A row's arms run back to back,
// in seeded order, so that a provider's drift affects all arms alike and a run that stops early is balanced.
type Strategy struct {
	plan   spec.Plan
	rng    *rand.Rand
	round  int
	issued int
	queue  []spec.Cell
	// sharding is set only when the plan is a shard.
	sharding *Sharding
}

// New returns the strategy for a plan. A shard issues a subset of the whole plan's orders, with the same ids.
func New(p spec.Plan) *Strategy {
	s := &Strategy{plan: p, rng: rand.New(rand.NewPCG(p.Seed, 0))}
	if !p.Shard.Whole() {
		s.sharding = NewSharding(p, p.Shard.Count)
	}
	return s
}

// Next returns the next order.
func (s *Strategy) Next() (spec.Order, bool) {
	for {
		order, ok := s.nextOfWhole()
		if !ok || s.sharding == nil || s.sharding.Of(order) == s.plan.Shard.Index {
			return order, ok
		}
	}
}

// queueRound queues the cells of the next round.
func (s *Strategy) queueRound() {
	s.round++
	for _, i := range s.rng.Perm(len(s.plan.Rows)) {
		row := s.plan.Rows[i]
		if row.Runs < s.round {
			continue
		}
		for _, j := range s.rng.Perm(len(s.plan.Arms)) {
			arm := s.plan.Arms[j].Name
			if s.plan.Has(row, arm) {
				s.queue = append(s.queue, row.Cell(arm))
			}
		}
	}
}

// nextOfWhole returns the next order of the whole plan, whichever shard it belongs to.
func (s *Strategy) nextOfWhole() (spec.Order, bool) {
	if len(s.queue) == 0 {
		s.queueRound()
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
