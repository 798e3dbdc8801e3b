package check

import (
	"slices"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
)

// AlwaysSent is the coverage of the instructions that go with every request.
// Its Tokens include pinned text, so pinning never raises a share.
type AlwaysSent struct {
	Tokens int `json:"tokens"`
	// DecidableTokens could get a verdict. DecidableShare is their part of Tokens, from 0 to 1.
	DecidableTokens int     `json:"decidable_tokens"`
	DecidableShare  float64 `json:"decidable_share"`
	// GuardedTokens also counts text whose guard cannot support a verdict yet, such as a rule grader with no task to run on.
	GuardedTokens int     `json:"guarded_tokens"`
	GuardedShare  float64 `json:"guarded_share"`
	PinnedTokens  int     `json:"pinned_tokens"`
}

// coverAlwaysSent measures how much of the always-sent text is in each subset. Pinned text counts only as pinned.
func coverAlwaysSent(p *project.Project, decidable, guarded, pinned instruction.Subset) AlwaysSent {
	decidable = slices.Clone(decidable)
	decidable.MarkAll(pinned, false)
	guarded = slices.Clone(guarded)
	guarded.MarkAll(pinned, false)
	var sent AlwaysSent
	for _, u := range p.Instructions.Units {
		harness, reach := p.BestReach(u)
		if reach.Delivery != instruction.Always {
			continue
		}
		size := p.Tokens(u, harness)
		tokensIn := func(sub instruction.Subset) int {
			if !sub.Touches(u) {
				return 0
			}
			if sub.Covers(u) {
				return size
			}
			return min(tokensWithin(p, sub, u, harness), size)
		}
		sent.Tokens += size
		sent.DecidableTokens += tokensIn(decidable)
		sent.GuardedTokens += tokensIn(guarded)
		sent.PinnedTokens += tokensIn(pinned)
	}
	sent.DecidableShare = float64(sent.DecidableTokens) / float64(max(sent.Tokens, 1))
	sent.GuardedShare = float64(sent.GuardedTokens) / float64(max(sent.Tokens, 1))
	return sent
}
