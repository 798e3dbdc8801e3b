package blind

import (
	"maps"
	"slices"
)

// Agreement says how alike the scores are that different judges gave to one trial.
type Agreement struct {
	// Trials counts the trials that two or more judges scored. Pairs counts the pairs of scores within those trials.
	Trials int `json:"trials"`
	Pairs  int `json:"pairs"`
	// Exact is the share of pairs that are equal, or nil if there are none.
	Exact *float64 `json:"exact"`
	// Alpha is Krippendorff's, for ordinal data: 1 is perfect and 0 is chance. It is nil if no scores differ.
	Alpha *float64 `json:"alpha"`
}

// agree measures agreement. Each element of trials holds one trial's scores, one for each judge.
func agree(trials [][]int) (a Agreement) {
	trials = slices.DeleteFunc(slices.Clone(trials), func(scores []int) bool { return len(scores) < 2 })
	counts := map[int]float64{}
	for _, scores := range trials {
		for _, score := range scores {
			counts[score]++
		}
	}
	// The ordinal distance between two scores is the squared difference of their mid-ranks.
	rank := map[int]float64{}
	n := 0.0
	for _, score := range slices.Sorted(maps.Keys(counts)) {
		rank[score] = n + counts[score]/2
		n += counts[score]
	}
	distance := func(x, y int) float64 { return (rank[x] - rank[y]) * (rank[x] - rank[y]) }
	var equal, observed, expected float64
	for _, scores := range trials {
		for i, x := range scores {
			for _, y := range scores[:i] {
				a.Pairs++
				if x == y {
					equal++
				}
				observed += 2 * distance(x, y) / float64(len(scores)-1)
			}
		}
	}
	for x := range counts {
		for y := range counts {
			expected += counts[x] * counts[y] * distance(x, y)
		}
	}
	a.Trials = len(trials)
	if a.Pairs > 0 {
		a.Exact = new(equal / float64(a.Pairs))
	}
	if expected > 0 {
		a.Alpha = new(1 - (n-1)*observed/expected)
	}
	return a
}
