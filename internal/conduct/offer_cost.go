package conduct

import (
	"cmp"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/term"
)

// cost prints a run's price, duration and caps. few, likely and many are the low, median and high estimates of its number
// of trials. They differ only for an ablation.
func (p *offerPage) cost(few, likely, many int) {
	if p.Free {
		p.fact("cost", "nothing")
	} else {
		p.price(p.remaining(few), p.remaining(likely), p.remaining(many))
		p.duration(p.remaining(likely))
	}
	p.caps()
}

func (p *offerPage) price(few, likely, many float64) {
	total := p.Price.Times(few, likely, many)
	p.fact("cost", "%s to %s, at %s to %s a trial; from %s",
		term.Dollars(total.Low), term.Dollars(total.High), term.Dollars(p.Price.Low), term.Dollars(p.Price.High), p.Price.Source)
	label := "tokens"
	for _, tariff := range p.Price.Tariffs {
		p.fact(label, "%s", tariff)
		label = ""
	}
}

func (p *offerPage) duration(trials float64) {
	secondsEach := p.Price.Seconds
	basis := "from earlier trials"
	if secondsEach == 0 {
		secondsEach = 120
		basis = "guessing 2 min a trial"
	}
	seconds := trials * secondsEach / float64(p.Jobs)
	p.fact("time", "about %s at -j %d, %s", term.Duration(time.Duration(seconds*float64(time.Second))), p.Jobs, basis)
}

func (p *offerPage) caps() {
	var caps []string
	if p.Budget > 0 && len(p.Price.Uncounted) == 0 {
		caps = append(caps, term.Dollars(p.Budget)+" (--budget)")
	}
	if p.MaxTrials > 0 {
		caps = append(caps, term.Count(p.MaxTrials, "trial")+" (--max-trials)")
	}
	if p.MaxTime > 0 {
		caps = append(caps, p.MaxTime.String()+" (--max-time)")
	}
	if len(caps) > 0 {
		p.fact("stops at", "%s", strings.Join(caps, " or "))
	}
	if len(p.Price.Uncounted) > 0 {
		p.Item(term.Yellow, strings.Repeat(" ", 12), "There is no dollar cap, since neither a cost nor tokens are reported by %s. "+
			"Only --max-trials and --max-time limit that spend.", strings.Join(p.Price.Uncounted, " or "))
	}
}

// remaining returns how many of a run's trials are still to be run.
func (o offer) remaining(trials int) float64 { return float64(max(trials-o.Done, 0)) }

// budgetApplies reports whether the budget can stop the run.
func (o offer) budgetApplies() bool {
	return !o.Free && o.Budget > 0 && o.Price.Mean > 0 && len(o.Price.Uncounted) == 0
}

// affordable returns about how many trials the caps allow, counting those that are done. It returns -1 if there is no limit.
func (o offer) affordable() int {
	byCount := cmp.Or(o.MaxTrials, -1)
	if !o.budgetApplies() {
		return byCount
	}
	byBudget := o.Done + int(max(o.Budget-o.Spent, 0)/o.Price.Mean)
	if byCount < 0 {
		return byBudget
	}
	return min(byCount, byBudget)
}
