package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// certificate prints what an edit changed, how each check fared, and the verdict.
func (r *resultPage) certificate() {
	r.changes()
	r.checks()
	r.editVerdict()
}

func (r *resultPage) changes() {
	c := r.Certificate
	if len(c.Changes) > 0 {
		r.Heading("Changes since "+c.Ref, "")
	}
	for _, change := range c.Changes {
		what := strings.Join(ChangeFacts(change), ", ")
		r.Item("", "  ", "%s: %s; %d to %s", change.ID, what, change.TokensBefore, term.Count(change.TokensAfter, "token"))
		if change.Untested != "" {
			r.Item(term.Yellow, "    ", "untested: %s", change.Untested)
		}
	}
}

func (r *resultPage) checks() {
	c := r.Certificate
	if len(c.Checks) > 0 {
		r.Heading("Checks", "")
	}
	for _, check := range c.Checks {
		subject := strings.TrimSpace(check.Subject() + " " + r.agent(check.Harness, check.Model))
		reason := check.Reason
		if check.Loss != nil && check.Verdict == ablate.EditCertified {
			reason += fmt.Sprintf("; it loses at most %s%%", term.Percent(check.Loss.Possible))
		}
		r.Item("", fmt.Sprintf("  %-10s ", check.Verdict), "%s: %s", subject, reason)
	}
}

func (r *resultPage) editVerdict() {
	c := r.Certificate
	r.Blank()
	r.Line(term.Bold, "Verdict: %s. %s", c.Verdict, c.Summary)
	r.Line("", "Every request carries about %s of instructions, from %s.",
		term.Count(c.TokensAfter, "token"), term.Number(float64(c.TokensBefore)))
}

// ChangeFacts says what happened to a unit, and where its text is now.
func ChangeFacts(change ablate.Change) []string {
	facts := []string{string(change.Kind)}
	if change.Was != "" {
		facts = append(facts, "was "+change.Was)
	}
	const shown = 3
	for _, opening := range change.Dropped[:min(len(change.Dropped), shown)] {
		facts = append(facts, fmt.Sprintf("without %q", opening))
	}
	if more := len(change.Dropped) - shown; more > 0 {
		facts = append(facts, fmt.Sprintf("and %d more", more))
	}
	if change.OnDemand && len(change.MovedTo) == 0 {
		facts = append(facts, "loads on demand")
	}
	for _, to := range change.MovedTo {
		delivery := cmp.Or(to.Delivery, "always sent")
		if strings.HasPrefix(change.ID+"#", to.File+"#") {
			facts = append(facts, delivery)
		} else {
			facts = append(facts, fmt.Sprintf("a part is now in %s (%s)", to.File, delivery))
		}
	}
	return facts
}

// afterCertificate returns the next step after a certification, or "".
func (r *resultPage) afterCertificate() string {
	c := r.Certificate
	switch {
	case len(c.Changes) == 0:
		return "edit the instructions, or name an earlier commit with --against."
	case c.Verdict == ablate.EditWorse:
		return "keepcut report --open shows the failing trials. Put back what they needed, and certify again."
	case !c.Finished:
		return ""
	case len(c.Untested) > 0:
		return "keepcut brief has your agent write guards for what is untested. Or leave those changes out of the edit."
	case c.Verdict == ablate.EditUndecided:
		return "keepcut report --open shows the trials of the check that was not settled."
	case r.Rehearsed && r.Trials > 0:
		return "keepcut certify, on a real model, shows the price and asks first. keepcut report --format markdown then describes the edit."
	}
	return "keepcut report --format markdown prints the description of a pull request."
}
