package simulate

import (
	"cmp"
	"slices"

	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// Found returns how many of units got the verdict.
func (r Run) Found(v ablate.Verdict, units []int) int {
	n := 0
	for _, u := range units {
		if r.Conclusion.Units[u].Verdict == v {
			n++
		}
	}
	return n
}

// CutsNeeded reports whether prune would remove a unit that has an effect.
func (r Run) CutsNeeded() bool {
	return slices.ContainsFunc(r.World.Needed, func(u int) bool { return r.Conclusion.Units[u].Remove })
}

// Stay returns the number of units that prune would leave.
func (r Run) Stay() int {
	n := 0
	for _, u := range r.Conclusion.Units {
		if !u.Remove {
			n++
		}
	}
	return n
}

// Exact reports whether the certified set is n of the needed units, each ruled keep, and nothing else.
func (r Run) Exact(n int) bool {
	return r.Conclusion.Certified && r.Stay() == n && r.Found(ablate.Keep, r.World.Needed) == n
}

// FalseClaim reports whether a unit with no effect was ruled keep or harmful.
func (r Run) FalseClaim() bool {
	for u, ruling := range r.Conclusion.Units {
		claimed := ruling.Verdict == ablate.Keep || ruling.Verdict == ablate.Harmful
		if claimed && !slices.Contains(slices.Concat(r.World.Needed, r.World.Harmful, r.World.Swaying), u) {
			return true
		}
	}
	return false
}

// Degraded reports whether a set was certified on which some case has lost the
// margin or more: a covered case, or, if anyCase is true, even one that was set aside.
func (r Run) Degraded(anyCase bool) bool {
	if !r.Conclusion.Certified {
		return false
	}
	var kept, full []bool
	for _, u := range r.Conclusion.Units {
		kept = append(kept, !u.Remove)
		full = append(full, true)
	}
	for i, c := range r.World.Problem.Cases {
		counts := anyCase || slices.ContainsFunc(r.Conclusion.Covered, func(cov ablate.Coverage) bool {
			return cov.Case == c.Case && cov.Harness == c.Harness && cov.Model == c.Model
		})
		if counts && r.World.Rate(i, kept) <= (1-r.Conclusion.Margin)*r.World.Rate(i, full)+1e-9 {
			return true
		}
	}
	for i, cov := range r.Conclusion.Rules {
		margin := cmp.Or(cov.Margin, ablate.LenientMargin)
		if (cov.Covered || anyCase) && r.World.losesMargin(i, kept, full, margin) {
			return true
		}
	}
	return false
}

// losesMargin reports whether rule grader r does worse with the kept units, by the margin or more, on the average of the cases.
func (w World) losesMargin(r int, kept, full []bool, margin float64) bool {
	slack := 0.0
	worse := false
	for c := range w.Problem.Cases {
		applies, followed := w.Follows(r, c, kept)
		appliesOnFull, followedOnFull := w.Follows(r, c, full)
		slack += margin*applies - applies*(1-followed) + (1-margin)*appliesOnFull*(1-followedOnFull)
		worse = worse || applies > 0 && followed < followedOnFull
	}
	return worse && slack <= 1e-9
}

// Percentile returns the p-th percentile of sorted, by nearest rank, or 0 if it is empty.
func Percentile(sorted []int, p int) int {
	if len(sorted) == 0 {
		return 0
	}
	return sorted[max((len(sorted)*p+99)/100, 1)-1]
}
