package edit

import (
	"fmt"
	"strings"

	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// noteDestination records the file that a passage has moved to, if the passage has left its own.
func noteDestination(c *ablate.Change, p *passage) {
	if p.version.after || p.partner == nil || p.partner.Unit.File.Path == p.Unit.File.Path {
		return
	}
	_, reach := p.partner.version.BestReach(p.partner.Unit)
	destination := ablate.Destination{File: p.partner.Unit.File.Path, Delivery: reach.Reason}
	c.MovedTo = lists.Distinct(append(c.MovedTo, destination))
}

// noteDropped records the passages that went from each reworded unit. If nothing else changed, the unit was only shortened.
func (d *describer) noteDropped() {
	for i, passages := range d.changed {
		c := &d.Changes[i]
		if c.Kind != ablate.Reworded {
			continue
		}
		for _, p := range passages {
			if !p.version.after && p.partner == nil {
				c.Dropped = append(c.Dropped, d.opening(p))
			}
		}
		if len(c.Dropped) == len(passages) {
			c.Kind = ablate.Shortened
		}
	}
}

// explainUnnamed says why each change that has text with no guard is untested.
func (d *describer) explainUnnamed() {
	for i, passages := range d.unnamed {
		c := &d.Changes[i]
		whole := c.Kind == ablate.Added || c.Kind == ablate.Removed
		if whole && len(c.Cases)+len(c.Rules) == 0 {
			c.Untested = "no case or rule grader guards it"
		} else {
			c.Untested = "no guard names " + d.quote(lists.Distinct(passages))
		}
	}
}

// quote gives the first words of a few passages, so that the user can find them.
func (d *describer) quote(passages []*passage) string {
	const shown = 3
	var quotes []string
	for _, p := range passages[:min(len(passages), shown)] {
		age := "old"
		if p.version.after {
			age = "new"
		}
		quotes = append(quotes, fmt.Sprintf("the %s text %q", age, d.opening(p)))
	}
	if more := len(passages) - shown; more > 0 {
		quotes = append(quotes, fmt.Sprint(more, " more"))
	}
	return strings.Join(quotes, ", nor ")
}

// opening returns the first words of a passage, without secrets.
func (d *describer) opening(p *passage) string {
	const shown = 6
	words := strings.Fields(d.after.Redactor().String(p.Text))
	if len(words) > shown {
		words = append(words[:shown], "...")
	}
	return strings.Join(words, " ")
}
