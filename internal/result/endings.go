package result

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Endings count what a pass rate hides about one arm, on one harness and model: crashes, retries and limits.
type Endings struct {
	Arm     string `json:"arm"`
	Harness string `json:"harness"`
	Model   string `json:"model"`
	EndingCounts
}

// EndingCounts count how a group of trials and their attempts ended.
type EndingCounts struct {
	Trials int `json:"trials"`
	// Crashes counts the attempts that crashed, whether or not they were tried again.
	Crashes int `json:"crashes"`
	// Retries counts the attempts after each trial's first. RetriedAfter counts them by how the attempt before had ended.
	Retries      int         `json:"retries"`
	RetriedAfter spec.Counts `json:"retried_after,omitempty"`
	// BrokeOff counts the trials with an attempt that broke off; see spec.Attempt.BrokeOff.
	BrokeOff int `json:"broke_off"`
	// OutOfTime and OutOfTurns count the trials that failed by reaching that limit.
	OutOfTime  int `json:"out_of_time"`
	OutOfTurns int `json:"out_of_turns"`

	// passedAfterBreak counts the trials that had an attempt break off, and then passed on a retry.
	passedAfterBreak int
}

func (c *EndingCounts) add(r spec.Record) {
	c.Trials++
	for _, attempt := range r.Attempts {
		if attempt.End == trace.Crashed {
			c.Crashes++
		}
	}
	for _, end := range r.RetriedAfter() {
		if c.RetriedAfter == nil {
			c.RetriedAfter = spec.Counts{}
		}
		c.RetriedAfter.Count(end)
		c.Retries++
	}
	if slices.ContainsFunc(r.Attempts, spec.Attempt.BrokeOff) {
		c.BrokeOff++
		if r.Outcome == spec.Pass {
			c.passedAfterBreak++
		}
	}
	switch r.DecidingLimit() {
	case spec.TimeLimit:
		c.OutOfTime++
	case spec.TurnLimit:
		c.OutOfTurns++
	}
}

// limited returns the number of trials that failed by running out of time or turns.
func (c EndingCounts) limited() int { return c.OutOfTime + c.OutOfTurns }

// startEndings lists each arm on each agent, in the order of the plan.
func (b *builder) startEndings() {
	b.Endings = []Endings{}
	for _, agent := range b.Agents {
		for _, arm := range b.plan.Arms {
			b.Endings = append(b.Endings, Endings{Arm: arm.Name, Harness: agent.Harness, Model: agent.Model})
		}
	}
}

// countEndings adds a trial to its cell's counts and to its arm's.
func (b *builder) countEndings(r spec.Record) {
	b.tally(r.Cell).endings.add(r)
	i := slices.IndexFunc(b.Endings, func(e Endings) bool { return e.Arm == r.Arm && e.Harness == r.Harness && e.Model == r.Model })
	if i >= 0 {
		b.Endings[i].add(r)
	}
}

// eachArm describes every arm that has trials, as in "full, 2 crashes; bare, none".
func (b *builder) eachArm(describe func(EndingCounts) string) string {
	var arms []string
	for _, e := range b.Endings {
		if e.Trials > 0 {
			arms = append(arms, b.armName(e)+", "+describe(e.EndingCounts))
		}
	}
	return strings.Join(arms, "; ")
}

func (b *builder) armName(e Endings) string {
	name := e.Arm
	if b.Ablation != nil {
		switch e.Arm {
		case Candidate:
			name = "the smaller set"
		case Searched:
			name = "other subsets"
		default:
			name = "the full set"
		}
	}
	if len(b.Agents) > 1 {
		name += " on " + strings.TrimSpace(e.Harness+" "+e.Model)
	}
	return name
}

func (b *builder) crashedOrRetried() bool {
	return slices.ContainsFunc(b.Endings, func(e Endings) bool { return e.Crashes+e.Retries > 0 })
}

// noteRetries says how often each arm crashed and was tried again, if any did.
func (b *builder) noteRetries() {
	if !b.crashedOrRetried() {
		return
	}
	b.notef("Crashes and retries: %s. A pass rate counts only each trial's last attempt.", b.eachArm(func(c EndingCounts) string {
		text := fmt.Sprintf("%s in %s", crashesAndRetries(c), counted(c.Trials, "trial", "trials"))
		var causes []string
		for _, end := range slices.Sorted(maps.Keys(c.RetriedAfter)) {
			causes = append(causes, fmt.Sprintf("%d× %s", c.RetriedAfter[end], end))
		}
		if causes != nil {
			text += " (retried after " + strings.Join(causes, ", ") + ")"
		}
		return text
	}))
}

func crashesAndRetries(c EndingCounts) string {
	if c.Crashes+c.Retries == 0 {
		return "none"
	}
	return counted(c.Crashes, "crash", "crashes") + " and " + counted(c.Retries, "retry", "retries")
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
