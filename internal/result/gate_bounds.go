package result

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/stats"
)

// Bounds say how much a gate that shows no regression could have missed. Losses are of pass rate, from 0 to 1.
type Bounds struct {
	// WorstCase is the comparison on one case whose interval allows the largest loss.
	WorstCase Comparison `json:"worst_case"`
	// CaseLoss is the largest loss that WorstCase allows. MeanLoss is the largest that an interval over all cases allows.
	CaseLoss float64 `json:"case_loss"`
	MeanLoss float64 `json:"mean_loss"`
	// Unbounded counts the single-case comparisons in which an arm has no result. Those could hide any loss.
	Unbounded int `json:"unbounded"`
	// DetectableCaseLoss is about the smallest loss on one case that a run of this size detects with 80% power.
	// DetectableMeanLoss is the same for a loss on every case. Each is nil if even a total loss would not reach that
	// power.
	DetectableCaseLoss *float64 `json:"detectable_case_loss"`
	DetectableMeanLoss *float64 `json:"detectable_mean_loss"`
}

// bounds returns the gate's Bounds. At least one comparison must have results.
//
// The bound on the worst case needs no correction for the number of cases. It is at least the bound of the case that
// really lost most, so it holds whenever that one case's interval does.
func (b *builder) bounds() *Bounds {
	cases := withResults(b.Comparisons)
	overall := withResults(b.Overall)
	worst := lowest(cases)
	return &Bounds{
		WorstCase:          worst,
		CaseLoss:           max(0, -*worst.Low),
		MeanLoss:           max(0, -*lowest(overall).Low),
		Unbounded:          len(b.Comparisons) - len(cases),
		DetectableCaseLoss: detectable(cases, len(cases)+len(withResults(b.RuleComparisons()))),
		DetectableMeanLoss: detectable(overall, len(overall)),
	}
}

func withResults(family []Comparison) []Comparison {
	return slices.DeleteFunc(slices.Clone(family), func(c Comparison) bool { return c.Low == nil })
}

// lowest returns the comparison whose interval reaches lowest.
func lowest(family []Comparison) Comparison {
	found := family[0]
	for _, c := range family {
		if *c.Low < *found.Low {
			found = c
		}
	}
	return found
}

// detectable returns the loss that the family's smallest comparison can show, or nil if it can show none.
// tests is the number of comparisons that Holm's correction counts.
func detectable(family []Comparison, tests int) *float64 {
	size := func(c Comparison) float64 { return float64(c.N*c.BaselineN) / float64(c.N+c.BaselineN) }
	smallest := family[0]
	for _, c := range family {
		if size(c) < size(smallest) {
			smallest = c
		}
	}
	loss, ok := stats.Detectable(tests, smallest.tables...)
	if !ok {
		return nil
	}
	return &loss
}

// describeBounds returns the sentences that follow "No regression was shown."
func (b *builder) describeBounds(bounds *Bounds) string {
	worst := bounds.WorstCase
	table := worst.tables[0]
	seen := fmt.Sprintf("%s (%d/%d passed, against %d/%d)", b.subject(worst), table.A.K, table.A.N, table.B.K, table.B.N)
	several := slices.ContainsFunc(b.Overall, func(c Comparison) bool { return c.Cases > 1 })

	var sentences []string
	switch {
	case bounds.CaseLoss == 0:
		sentences = append(sentences, fmt.Sprintf("Even on the worst case, %s, the interval includes no loss.", seen))
	case several && bounds.MeanLoss > 0:
		sentences = append(
			sentences,
			fmt.Sprintf("On the worst case, %s, a loss of up to %s is not ruled out; averaged over the cases, up to %s.",
				seen, points(bounds.CaseLoss), points(bounds.MeanLoss)),
		)
	default:
		sentences = append(sentences, fmt.Sprintf("On the worst case, %s, a loss of up to %s is not ruled out.", seen, points(bounds.CaseLoss)))
	}
	if bounds.Unbounded > 0 {
		sentences = append(sentences, fmt.Sprintf("That leaves out %d of %d comparisons, which lack results and could hide any loss.",
			bounds.Unbounded, len(b.Comparisons)))
	}
	return strings.Join(append(sentences, describePower(bounds, several)), " ")
}

func describePower(bounds *Bounds, several bool) string {
	const catches = "Four times in five, a run of this size catches a loss of about "
	one := bounds.DetectableCaseLoss
	every := bounds.DetectableMeanLoss
	switch {
	case one != nil && every != nil && several:
		return catches + points(*one) + " on one case, or " + points(*every) + " on every case."
	case one != nil:
		return catches + points(*one) + " on one case."
	case every != nil:
		return catches + points(*every) + " on every case, but it can miss even a total loss on one."
	}
	return "A run of this size can miss even a total loss."
}

// points returns a positive loss in whole points, as the tables round it, but never as 0.
func points(loss float64) string {
	whole := math.RoundToEven(100 * loss)
	if whole > 1 {
		return fmt.Sprintf("%.0f points", whole)
	}
	return "1 point"
}
