package result

import (
	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Range is the smallest and the largest value that was seen. It predicts nothing about the next trial.
type Range struct {
	Min float64 `json:"min"`
	Max float64 `json:"max"`
}

// DifferenceRange returns the range of the differences between two trials of one case, or nil if there is only one difference.
func DifferenceRange(pairs []stats.Pair) *Range {
	least, most, ok := stats.DifferenceRange(pairs)
	if !ok {
		return nil
	}
	return &Range{round(least), round(most)}
}

// means computes the mean of each metric for each arm.
func (b *builder) means() {
	metrics := []string{PromptTokens, ContextTokens, Turns, Seconds, Cost}
	if b.plan.Teaching {
		metrics = append(metrics, spec.Tokens, spec.Refused)
	}
	for _, agent := range b.Agents {
		for i, planned := range b.plan.Arms {
			arm := Arm{Arm: planned.Name, Harness: agent.Harness, Model: agent.Model, Bytes: planned.Bytes, Means: []Mean{}}
			for _, metric := range metrics {
				var all stats.Sample
				var pairs []stats.Pair
				for _, row := range b.rows(agent) {
					p := stats.Pair{
						A: *b.tally(row.Cell(planned.Name)).sample(metric),
						B: *b.tally(row.Cell(b.plan.Arms[0].Name)).sample(metric),
					}
					all.Merge(p.A)
					if i > 0 && p.A.N > 0 && p.B.N > 0 {
						pairs = append(pairs, p)
					}
				}
				if all.N == 0 {
					continue
				}
				arm.Means = append(arm.Means, newMean(metric, all, pairs))
			}
			b.Arms = append(b.Arms, arm)
		}
	}
}

func newMean(metric string, all stats.Sample, pairs []stats.Pair) Mean {
	m := Mean{Metric: metric, N: all.N, Mean: round(all.Mean)}
	_, m.Low, m.High = roundedParts(all.Estimate())
	if m.Low != nil {
		*m.Low = max(*m.Low, 0) // no metric can be negative
	}
	if all.N > 1 {
		m.Range = &Range{round(all.Min), round(all.Max)}
	}
	if pairs != nil {
		m.Diff, m.DiffLow, m.DiffHigh = roundedParts(stats.MeanDifference(pairs))
		m.DiffRange = DifferenceRange(pairs)
	}
	return m
}

// mayNotDiffer reports whether the difference's interval includes 0. If there is no interval, it uses the difference's
// range.
func (m Mean) mayNotDiffer() bool {
	if m.DiffLow != nil {
		return *m.DiffLow <= 0 && *m.DiffHigh >= 0
	}
	return m.DiffRange != nil && m.DiffRange.Min <= 0 && m.DiffRange.Max >= 0
}
