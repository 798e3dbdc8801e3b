package ablate

import (
	"cmp"
	"fmt"
	"slices"
)

// A restoral says why a unit was put back without proof that it is needed.
type restoral struct {
	track *track
	// what is a predicate about the case, such as "fell short".
	what string
}

// What a case can have done without the units that are put back.
const (
	fellShort  = "fell short"
	lostTrials = "lost too many trials to errors"
	costlier   = "seemed to cost more"
)

func graderFellShort(g *strictGrader) string {
	return fmt.Sprintf("did not pass its grader %s in %d of %d trials", g.name, g.small.total()-g.small.Pass, g.small.total())
}

// restore puts units back, unproven, and screens the case again.
func (s *Search) restore(c *track, units []int, what string) {
	for _, u := range units {
		s.restored[u] = &restoral{c, what}
	}
	c.grow(Tally{}, units...)
	s.screen(c)
}

// restoreHalf puts back the more suspect half of what the case's candidate lacks.
func (s *Search) restoreHalf(c *track, what string) {
	missing := c.between(c.base, c.top)
	if len(missing) == 0 {
		missing = c.between(c.base, s.full)
	}
	if c.suspicion != nil {
		slices.SortStableFunc(missing, func(a, b int) int { return cmp.Compare(c.suspicion[b], c.suspicion[a]) })
	}
	s.restore(c, missing[:(len(missing)+1)/2], what)
}
