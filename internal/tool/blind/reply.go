package blind

import (
	"encoding/json"
	"fmt"
	"strings"
)

// A verdict is a judge's score for one trial, and its reason. If score is nil, reason says why there is no score.
type verdict struct {
	score  *int
	reason string
}

// read parses a judge's reply, and returns a function that looks up the verdict on a sample.
// Entries may be anywhere: in a code fence, among prose or inside another object.
// If the reply is truncated, its complete entries still count.
func read(reply string) func(id string) verdict {
	found := map[string][]verdict{}
	for rest := cut(reply, batchBytes); ; {
		start := strings.IndexByte(rest, '{')
		if start < 0 {
			break
		}
		rest = rest[start:]
		var entry struct {
			ID     string
			Score  json.RawMessage
			Reason any
		}
		decoder := json.NewDecoder(strings.NewReader(rest))
		if decoder.Decode(&entry) != nil || entry.ID == "" || entry.Score == nil {
			rest = rest[1:]
			continue
		}
		score, reason := readScore(entry.Score)
		if score != nil {
			reason, _ = entry.Reason.(string)
		}
		found[entry.ID] = append(found[entry.ID], verdict{score, cut(reason, maxText)})
		rest = rest[decoder.InputOffset():]
	}
	return func(id string) verdict {
		switch {
		case len(found) == 0:
			return verdict{reason: "the reply is unreadable: " + cut(reply, 200)}
		case len(found[id]) == 0:
			return verdict{reason: "no score returned"}
		case len(found[id]) > 1:
			return verdict{reason: "more than one score returned"}
		}
		return found[id][0]
	}
}

// readScore returns a score on the scale, or nil and the reason why raw is not a score.
func readScore(raw json.RawMessage) (*int, string) {
	var x *float64
	if json.Unmarshal(raw, &x) != nil || x == nil || *x < 0 || *x > MaxScore || *x != float64(int(*x)) {
		return nil, fmt.Sprintf("the score %s is not 0, 1 or 2", cut(string(raw), 40))
	}
	return new(int(*x)), ""
}
