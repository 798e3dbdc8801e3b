// Package scripted plays the model in a rehearsal: it answers a real agent CLI,
// in its provider's wire format, with the moves of a script.
package scripted

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/spec"
)

// Next returns the script's reply to a conversation. turns[i] is the text that
// the model received before its reply i, so there is one more turn than replies
// so far.
//
// Next keeps no state. It replays the script from the start, and decides each branch
// by the text received up to that point in the conversation. A request that is
// sent twice therefore gets the same reply.
func Next(script spec.Script, seed uint64, turns []string) spec.Move {
	rng := rand.New(rand.NewPCG(seed, 0))
	replies := 0
	for rest := script; len(rest) > 0; {
		move := rest[0]
		rest = rest[1:]
		switch {
		case move.Branches():
			taken := move.Else
			if holds(move, rng, strings.Join(turns[:min(replies+1, len(turns))], "\n")) {
				taken = move.Then
			}
			rest = slices.Concat(taken, rest)
		case replies+1 >= len(turns) || move.Fault != "":
			move.Input = recall(move.Input, turns)
			return move
		case move.Tool == "":
			rest = nil
		default:
			replies++
		}
	}
	return spec.Move{Say: "Done."}
}

// placeholder finds {{last:PATTERN}} within one string of a JSON text.
var placeholder = pattern.Lazy(`\{\{last:((?:[^"\\]|\\.)+?\}*)\}\}`)

// recall replaces each {{last:PATTERN}} in a tool's input with the last match in the text that the model has received. If the pattern
// has a group, the first group is used. A placeholder with no match is left as written, so that it shows in the trace.
func recall(input json.RawMessage, turns []string) json.RawMessage {
	return placeholder().ReplaceAllFunc(input, func(written []byte) []byte {
		var expr string
		if json.Unmarshal([]byte(`"`+string(placeholder().FindSubmatch(written)[1])+`"`), &expr) != nil {
			return written
		}
		re, err := regexp.Compile(expr)
		if err != nil {
			return written
		}
		for _, turn := range slices.Backward(turns) {
			if all := re.FindAllStringSubmatch(turn, -1); all != nil {
				quoted, _ := json.Marshal(all[len(all)-1][min(1, re.NumSubexp())]) // a string always encodes
				return quoted[1 : len(quoted)-1]
			}
		}
		return written
	})
}

// holds reports whether a branch's conditions are all met.
func holds(branch spec.Move, rng *rand.Rand, received string) bool {
	if branch.When != "" && !Contains(received, branch.When) {
		return false
	}
	if branch.WhenMatches != "" {
		p, err := pattern.Compile(branch.WhenMatches, "i")
		if err != nil {
			return false // unreachable: loading a case rejects an invalid pattern
		}
		if matched, _ := p.Match(received); !matched {
			return false
		}
	}
	return branch.Chance == nil || rng.Float64() < *branch.Chance
}

// Contains reports whether text contains part, however their lines are wrapped.
func Contains(text, part string) bool {
	return strings.Contains(text, part) || strings.Contains(Flatten(text), Flatten(part))
}

// Flatten joins the words of text with single spaces.
func Flatten(text string) string { return strings.Join(strings.Fields(text), " ") }

// Tokens returns the number of tokens that a scripted model reports for a text of the given length.
func Tokens(bytes int) int { return (bytes + 3) / 4 }
