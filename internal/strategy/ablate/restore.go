package ablate

import (
	"cmp"
	"fmt"
	"slices"
)

// A restoration says why a unit was put back without proof that it is needed.
type restoration struct {
	// The unit was put back for a case or for a watch; the other is nil.
	track *track
	watch *watch
	// what completes the sentence "Case NAME ...", for example with "fell short".
	what string
}

// The values of restoration.what.
const (
	fellShort  = "fell short"
	lostTrials = "lost too many trials to errors"
	costlier   = "seemed to cost more"
)

func graderFellShort(g *strictGrader) string {
	trials := g.onCandidate.total()
	return fmt.Sprintf("did not pass its grader %s in %d of %d trials", g.name, trials-g.onCandidate.Pass, trials)
}

// restore puts units back, unproven, and screens the case again.
func (s *Search) restore(c *track, units []int, what string) {
	for _, u := range units {
		s.restored[u] = &restoration{track: c, what: what}
	}
	c.grow(Tally{}, units...)
	s.screen(c)
}

// restoreHalf puts back half of the units that the case's candidate lacks, the most suspected first.
func (s *Search) restoreHalf(c *track, what string) {
	missing := c.between(c.candidate, c.reference)
	if len(missing) == 0 {
		missing = c.between(c.candidate, s.full)
	}
	if c.suspicion != nil {
		slices.SortStableFunc(missing, func(a, b int) int { return cmp.Compare(c.suspicion[b], c.suspicion[a]) })
	}
	s.restore(c, missing[:(len(missing)+1)/2], what)
}
