package weigh

import (
	"github.com/keepcut/keepcut/internal/base/tokens"
	"github.com/keepcut/keepcut/internal/instruction"
)

// shareOut divides each file's load (its tokens in every request) among the file's units, in proportion to their sizes.
// The total then does not depend on how the file is split into units. Counted one by one, the units would not add up to the
// file: the boundary between two units can fall inside a token, a comment or a CLI's size limit.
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
				u.Load = (remainingLoad*u.Tokens + remainingTokens/2) / remainingTokens // rounded to the nearest token
			}
			remainingLoad -= u.Load
			remainingTokens -= u.Tokens
			u.Tokens = max(u.Tokens, u.Load)
		}
	}
}
