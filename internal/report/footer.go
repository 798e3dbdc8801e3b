package report

import (
	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/term"
)

// AssumedPriceAdvice explains a spend that rests on an assumed price.
const AssumedPriceAdvice = "A model with no known price counts as its vendor's dearest; give its own under prices in keepcut.yaml."

// footer prints the run's notes and its spend. Its last line says where the run is stored.
func (r *resultPage) footer() {
	r.Blank()
	for _, note := range r.Notes {
		r.Line("", "%s", note)
	}
	if r.CacheShare != nil && !r.Rehearsed {
		r.Line("", "%s%% of the context tokens came from the provider's cache.", term.Percent(*r.CacheShare))
	}
	if r.Reused > 0 && r.Regraded == "" {
		r.Line("", "%s came from earlier runs, when the provider may have behaved differently.", term.Count(r.Reused, "trial"))
	}
	r.spend()
	r.location()
}

// spend prints what the run cost, and how much of that figure is estimated or assumed.
func (r *resultPage) spend() {
	switch {
	case r.Regraded != "" && !r.Rehearsed && r.Spend == nil:
		r.Line("", "These are the trials of %s, graded again. The judge reported no cost.", r.Regraded)
	case r.Regraded != "" && !r.Rehearsed && *r.Spend > 0:
		r.Line("", "These are the trials of %s, graded again. Spend on judges: %s.", r.Regraded, term.Dollars(*r.Spend))
	case r.Regraded != "":
		r.Line("", "These are the trials of %s, graded again. Nothing was spent.", r.Regraded)
	case r.Rehearsed && r.Spend != nil && *r.Spend > 0 && r.SpendEstimated+r.SpendAssumedPrice == 0:
		r.Line("", "Nothing was spent. A real model would charge %s for as many tokens as the script used.", term.Dollars(*r.Spend))
	case r.Rehearsed:
		r.Line("", "Nothing was spent.")
	case r.Spend == nil:
		r.Line("", "Spend: unknown, since no cost was reported.")
	case r.SpendAssumedPrice > 0:
		r.Line("", "Spend: %s, of which %s is assumed.", term.Dollars(*r.Spend), term.Dollars(r.SpendAssumed))
	case r.UnknownCosts > 0:
		r.Line(
			"",
			"Spend: %s, of which %s is assumed for %s with no reported cost.",
			term.Dollars(*r.Spend),
			term.Dollars(r.SpendAssumed),
			term.Count(r.UnknownCosts, "attempt"),
		)
	default:
		r.Line("", "Spend: %s.", term.Dollars(*r.Spend))
	}
	if r.SpendOverage > 0 {
		r.Line("", "Up to %s of that is real money: your subscription billed it as extra usage.", term.Dollars(r.SpendOverage))
	} else if r.Subscription && r.Regraded == "" {
		r.Line("", "On a subscription, dollars are list-price equivalents: the trials drew on your allowance.")
	}
	if r.SpendEstimated > 0 && !r.Rehearsed {
		r.Line("", "%s of that is estimated, from tokens and list prices or those in keepcut.yaml.", term.Dollars(r.SpendEstimated))
	}
	if r.SpendAssumedPrice > 0 && !r.Rehearsed {
		r.Line(term.Yellow, "%s", AssumedPriceAdvice)
	}
}

// location prints one line: where the run is stored, or which file it was read from.
func (r *resultPage) location() {
	switch {
	case r.Converted:
		r.Line(term.Dim, "Read from %s", input.Display(r.Dir))
	case r.Merged != nil && r.Dir == "":
		r.Line(term.Dim, "Seed %d. --out DIR keeps the merged run.", r.Seed)
	default:
		r.Line(term.Dim, "Seed %d. Stored in %s", r.Seed, input.Display(r.Dir))
	}
}
