package ablate

import "github.com/keepcut/keepcut/internal/base/stats"

// An alphaBudget holds the error rate that keep and harmful claims share. A test is allocated its alpha before its
// first trial, and the alpha is refunded only if the claim is confirmed. This is the fallback procedure (Wiens, 2003),
// in its online form (Tian and Ramdas, 2021).
//
// Until the first false claim is confirmed, no alpha allocated to a false claim has been refunded, so those
// allocations add up to at most stats.Alpha. Each allocation bounds the chance that its own test errs, given all that
// came before. Their sum therefore bounds the chance that any false claim is confirmed.
type alphaBudget struct{ left float64 }

func newAlphaBudget() alphaBudget { return alphaBudget{stats.Alpha} }

// allocate divides the remaining budget into equal parts, and takes one part.
func (b *alphaBudget) allocate(parts int) float64 {
	alpha := b.left / float64(parts)
	b.left -= alpha
	return alpha
}

func (b *alphaBudget) refund(alpha float64) { b.left += alpha }

// maxRounds is the most sets that a search tries to certify.
const maxRounds = 6

// roundAlpha returns the error rate at which every covered case must pass. round counts from 1, and dropped is the
// number of the round's cases that were set aside part-way.
//
// A round fixes its set before its first trial, and a case enters the round with no evidence. Call a case bad if it
// has lost the margin, and number the bad cases as they enter. All cases must pass, so a false certificate needs the
// first bad case to pass. The cases therefore need no correction among themselves (intersection-union test; Berger,
// 1982).
//
// Setting a case aside after seeing its trials would break that argument, by giving the next bad case a turn. But the
// i-th bad case gets its turn only after i − 1 or more cases were dropped, and then faces the rate for that many drops
// or a smaller rate. The chance of error is thus at most the sum of the rates over all rounds and numbers of drops,
// which is stats.Alpha. The evidence need not restart after a drop.
func roundAlpha(round, dropped int) float64 {
	alpha := stats.Alpha * [maxRounds]float64{0.8, 0.12, 0.04, 0.02, 0.01, 0.01}[round-1]
	if dropped == 0 {
		return alpha * 0.9
	}
	return alpha * 0.1 / float64(dropped*(dropped+1))
}
