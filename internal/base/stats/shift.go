package stats

// Shift says how an effect has changed between two independent samples of the same strata, such as two runs.
// was is A's rate less B's in the first sample, now is the same in the second, and change is now less was.
// Every count must have trials.
//
// It extends Difference to four rates by recovering their variances from their score intervals (Zou and Donner,
// Statistics in Medicine 27:1693; Newcombe, 20:2885). A stratum has one weight in both samples,
// or a change in the mix of strata would pass for a change in the difference.
func Shift(first, second []Table) (was, now, change Estimate) {
	var total float64
	var rate, spread [4]float64
	for i := range first {
		counts := [4]Count{first[i].A, first[i].B, second[i].A, second[i].B}
		inverse := 0.0 // 1 divided by the stratum's weight
		for _, c := range counts {
			inverse += 1 / float64(c.N)
		}
		total += 1 / inverse
		for j, c := range counts {
			rate[j] += c.Rate() / inverse
			spread[j] += 1 / (inverse * inverse * float64(c.N))
		}
	}
	side := func(j int) Estimate { return wilson(min(rate[j]/total, 1), total*total/spread[j]) }
	was = subtract(side(0), side(1))
	now = subtract(side(2), side(3))
	return was, now, subtract(now, was)
}
