package ablate

import "math"

// All tests in this package are e-processes. The e-value is a product of non-negative factors. Each factor is
// chosen before its trials, and has mean at most 1 if the claim is false. By Ville's inequality (1939) such a product
// ever reaches 1/α with chance at most α. That holds however the factors were chosen, so heuristics may set the bets.
// It also holds however often the test is looked at, paused or abandoned.
//
// A trial without an outcome is scored as whichever outcome gives the smaller factor, so no pattern of losses can help
// a claim.

// A pairTest tests a claim about a unit on pairs of trials, with and without the unit.
type pairTest interface {
	add(with, without result)
	// state returns the logarithm of the e-value, and whether more pairs are worth their price.
	state() (log float64, promising bool)
	evidence(c *track) Evidence
}

// threshold returns the logarithm of the e-value that proves a claim at the error rate alpha.
func threshold(alpha float64) float64 { return -math.Log(alpha) }
