package simulate

import "math"

// Conditions are the circumstances of a run. The zero value is a steady
// provider and one trial at a time. Time is counted in the length of a passing trial.
type Conditions struct {
	// Jobs is the most trials in flight.
	Jobs int
	// SlowFailures is how many times longer a failure takes; 0 means 1.
	SlowFailures float64
	// Provider scales the pass rates of a trial that starts at a given time.
	Provider func(time float64) float64
	// Loss is the chance that a trial ends as an error.
	Loss float64
	// FailureLoss is the further chance that a trial which was going to fail ends as an error.
	FailureLoss float64
	// Race is the chance that the second trial of a pair competes with the first, so that just one of them can pass.
	Race float64
	// Cap is the most trials that are started; 0 is no limit.
	Cap int
}

// A Stress is a way for a run to go badly that must not break the guarantees.
type Stress struct {
	Name string
	Draw func(seed uint64) Conditions
}

// Stresses returns steady conditions, followed by five stresses: pass rates that swing between 100% and 60% of their
// level; an outage of about 100 trials that all fail; failures that take four times as long, with eight jobs; a tenth
// of trials lost; and paired trials that compete, as for a port.
func Stresses() []Stress {
	return []Stress{
		{"steady", func(uint64) Conditions { return Conditions{} }},
		{"drift", func(seed uint64) Conditions {
			return Conditions{Provider: func(time float64) float64 {
				return 0.8 + 0.2*math.Cos(2*math.Pi*time/300+float64(seed))
			}}
		}},
		{"spell", func(seed uint64) Conditions {
			from := float64(seed * 37 % 250)
			return Conditions{Provider: func(time float64) float64 {
				if from <= time && time < from+100 {
					return 0
				}
				return 1
			}}
		}},
		{"slow failures", func(uint64) Conditions { return Conditions{Jobs: 8, SlowFailures: 4} }},
		{"lost trials", func(uint64) Conditions { return Conditions{Loss: 0.1} }},
		{"racing pairs", func(uint64) Conditions { return Conditions{Race: 1} }},
	}
}
