package input

import (
	"fmt"
	"strings"
)

// Suggest returns advice for a name that is not in known. It offers a close match if there is one, or else lists the known names
// if they are few, or else gives the nearest.
func Suggest(name string, known []string) string {
	if len(known) == 0 {
		return "there are none"
	}
	best, least := "", -1
	for _, k := range known {
		d := distance(strings.ToLower(name), strings.ToLower(k))
		if len(name) > 2 && strings.Contains(k, name) {
			d = min(d, 2)
		}
		if least < 0 || d < least {
			best, least = k, d
		}
	}
	all := strings.Join(known, ", ")
	switch {
	case least <= max(2, len(name)/3):
		return fmt.Sprintf("did you mean %q?", best)
	case len(all) <= 200:
		return "choose from " + all
	default:
		return fmt.Sprintf("the nearest is %q", best)
	}
}

// distance is the Levenshtein distance between the first 200 runes of a and b.
func distance(a, b string) int {
	s, t := []rune(a), []rune(b)
	s = s[:min(len(s), 200)]
	t = t[:min(len(t), 200)]
	row := make([]int, len(t)+1)
	for j := range row {
		row[j] = j
	}
	for i := range s {
		diagonal := row[0]
		row[0] = i + 1
		for j := range t {
			cost := 1
			if s[i] == t[j] {
				cost = 0
			}
			above := row[j+1]
			row[j+1] = min(row[j]+1, above+1, diagonal+cost)
			diagonal = above
		}
	}
	return row[len(t)]
}
