package fleet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/keepcut/keepcut/internal/spec"
)

// deliveries is how often a trial is offered, at least, before a run that no worker could set up is ended.
// So many workers that fail to are enough, however many more there are.
const deliveries = 12

// A misfit is a reason why this worker is not for a run, though another may be.
type misfit struct{ error }

// A roll names the workers that have handed an activity back, with true for those whose reason may be the run's own.
type roll map[string]bool

func (r roll) faults() (n int) {
	for _, fault := range r {
		if fault {
			n++
		}
	}
	return n
}

// othersMay reports whether some other worker has yet to hand an activity back, as one that is busy or preparing has.
func (c *crew) othersMay(p *pulse) bool {
	declined := *p.declined.Load()
	all, _ := c.members(p.ctx, c.queue) // it is at least this one, unless the server cannot say
	return len(all) == 0 || slices.ContainsFunc(all, func(m member) bool {
		_, has := declined[m.Name]
		return !has && m.Name != c.name
	})
}

// refuse hands an activity back for another worker, or ends the run if none is likely to do better.
func (c *crew) refuse(ctx context.Context, p *pulse, s *site, reason error) error {
	_, elsewhere := errors.AsType[misfit](reason)
	declined := maps.Clone(*p.declined.Load())
	declined[c.name] = !elsewhere
	p.declined.Store(&declined)
	_ = p.send() // if it is lost, this worker is asked again
	offers := activity.GetInfo(ctx).Attempt
	final := !elsewhere && offers >= deliveries && (declined.faults() >= deliveries || !c.othersMay(p))
	if final { // unless another worker has shown that the fault is this one's
		_, err := c.depot.Get(ctx, s.shelf.key("ready", string(s.ticket.Inputs)))
		final = errors.Is(err, fs.ErrNotExist)
	}
	// After equal delays, trials and workers would queue in the same order, and each worker get the same trial for ever.
	const step, longest = 200 * time.Millisecond, 15 * time.Second
	delay := step + rand.N(min(time.Duration(offers)*step, longest))
	return temporal.NewApplicationErrorWithOptions(
		fmt.Sprintf("the worker %s cannot run it: %.2000s", c.name, s.excuse(reason, elsewhere)),
		"refused",
		temporal.ApplicationErrorOptions{NonRetryable: final, NextRetryDelay: delay, Category: temporal.ApplicationErrorCategoryBenign},
	)
}

// excuse puts the whole reason for a refusal in this worker's log, and returns what a history may
// have of it: the reason redacted, and of a bounded run's own faults, nothing.
func (s *site) excuse(reason error, elsewhere bool) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := s.crew.redactor.String(reason.Error())
	if s.plan != nil {
		text = s.plan.Redactor().String(text)
	}
	if text != s.said {
		s.said = text
		s.crew.say(fmt.Sprintf("%s: %s", s.ticket.Run, text))
	}
	if !elsewhere && slices.ContainsFunc(s.parcel.Plan.Cases, func(one spec.PlannedCase) bool { return one.Bounded }) {
		return "its log says why"
	}
	return text
}
