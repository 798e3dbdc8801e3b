package weigh

import (
	"github.com/keepcut/keepcut/internal/base/tokens"
	"github.com/keepcut/keepcut/internal/instruction"
)

// shareOut makes the loads of each file's units add up to the file's load, so that a total does not depend on the split.
// Tokens do not add up by themselves: a cut between two units can fall inside a token, a comment or a cap.
// weights are in the order of the set's units.
func shareOut(set *instruction.Set, harness string, weights []Unit) {
	sent := map[*instruction.File][]*Unit{}
	cutShort := map[*instruction.File]bool{} // files that the request truncates, although the known loading rules do not predict it
	for i, u := range set.Units {
		if weights[i].Delivery == instruction.Always {
			sent[u.File] = append(sent[u.File], &weights[i])
		} else if set.ReachOf(u, harness).Delivery == instruction.Always {
			cutShort[u.File] = true
		}
	}
	for f, units := range sent {
		if f.Kind == instruction.Part || cutShort[f] {
			continue
		}
		remainingLoad := tokens.Count(string(set.SentWhole(f, harness)))
		remainingTokens := 0
		for _, u := range units {
			remainingTokens += u.Tokens
		}
		for _, u := range units {
			u.Load = remainingLoad
			if u.Tokens < remainingTokens {
				u.Load = (remainingLoad*u.Tokens + remainingTokens/2) / remainingTokens
			}
			remainingLoad -= u.Load
			remainingTokens -= u.Tokens
			u.Tokens = max(u.Tokens, u.Load)
		}
	}
}
