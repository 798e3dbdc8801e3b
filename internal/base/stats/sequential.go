package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// EvidenceHigher returns an e-value for the claim that A's true rate is above B's. If the claim is false,
// the result reaches 1/α with chance at most α, even where the outcomes decided when each count stopped.
// Exact does not allow that.
//
// It divides the counts' likelihood under a fixed prior by their highest likelihood if the claim is false.
// At the true rates that ratio is a martingale, and the highest likelihood can only lower it.
func EvidenceHigher(t Table) float64 {
	if t.A.N == 0 || t.B.N == 0 || t.A.Rate() <= t.B.Rate() {
		return 0
	}
	pooled := Count{K: t.A.K + t.B.K, N: t.A.N + t.B.N}
	rate := pooled.Rate()
	null := float64(pooled.K)*math.Log(rate) + float64(pooled.N-pooled.K)*math.Log1p(-rate)

	// Any prior is valid. These expect A to pass, and B to fail, four times in five.
	alternative := logBetaLikelihood(t.A, 4, 1) + logBetaLikelihood(t.B, 1, 4)
	return math.Exp(alternative - null)
}

// logBetaLikelihood returns the log chance of one sequence with these counts, if its rate is drawn from Beta(a, b).
func logBetaLikelihood(c Count, a, b float64) float64 {
	return mathext.Lbeta(a+float64(c.K), b+float64(c.N-c.K)) - mathext.Lbeta(a, b)
}
