package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Measures are counts read from a trace. Each is nil if it is unknown.
type Measures struct {
	ShellCalls *int `json:"shell_calls,omitempty"`
	// FirstClean means that the agent ran a command, and that the guard allows the first one. Violations counts the commands that
	// the guard objects to. Both are nil without a guard.
	FirstClean *bool  `json:"first_clean,omitempty"`
	Violations *Tally `json:"violations,omitempty"`
	// Refused and Hints count the results that show a refusal or a hint.
	Refused *Tally `json:"refused,omitempty"`
	Hints   *Tally `json:"hints,omitempty"`
	// MaxSleep is the longest fixed sleep, in seconds. LongSleep means that it is above the case's limit.
	MaxSleep  *float64 `json:"max_sleep_seconds,omitempty"`
	LongSleep *bool    `json:"long_sleep,omitempty"`
	// Blocking counts the kinds in shell.BlockingKinds, each at most once for a command line.
	Blocking        *Tally `json:"blocking,omitempty"`
	BackgroundCalls *int   `json:"background_calls,omitempty"`
	JobCalls        *int   `json:"job_calls,omitempty"`
}

// Counts maps ids, such as those of a guard's rules, to how often each occurred.
type Counts map[string]int

// Count adds one to each id.
func (c Counts) Count(ids ...string) {
	for _, id := range ids {
		c[id]++
	}
}

// Merge adds the counts of another.
func (c Counts) Merge(other Counts) {
	for id, n := range other {
		c[id] += n
	}
}

// List returns the ids in order, each as often as it was counted.
func (c Counts) List() []string {
	list := []string{}
	for _, id := range slices.Sorted(maps.Keys(c)) {
		list = append(list, slices.Repeat([]string{id}, c[id])...)
	}
	return list
}

// Sum adds up the counts.
func (c Counts) Sum() (n int) {
	for _, count := range c {
		n += count
	}
	return n
}

// A Tally counts N things, each of which has any number of ids.
type Tally struct {
	N   int    `json:"n"`
	IDs Counts `json:"ids,omitempty"`
}

// Tallied returns a Tally of n things with the given ids.
func Tallied(n int, ids Counts) *Tally { return &Tally{n, ids} }

// Add counts one thing.
func (t *Tally) Add(ids ...string) {
	t.N++
	t.IDs.Count(ids...)
}

// The names of the measures, in graders and in results.
const (
	FirstClean      = "first_clean"
	Violations      = "violations"
	Refused         = "refused"
	Hints           = "hints"
	MaxSleep        = "max_sleep_seconds"
	LongSleep       = "long_sleep"
	Blocking        = "blocking"
	BackgroundCalls = "background_calls"
	JobCalls        = "job_calls"
	ShellCalls      = "shell_calls"
	// Tokens and Seconds come from an Attempt, and are not fields of Measures.
	Tokens  = "tokens"
	Seconds = "seconds"
)

// Tallies returns the measures that have ids, by name. One that is unknown is nil.
func (m Measures) Tallies() map[string]*Tally {
	return map[string]*Tally{Violations: m.Violations, Refused: m.Refused, Hints: m.Hints, Blocking: m.Blocking}
}

// Values returns the measures that are known, by name. True is 1.
func (m Measures) Values() map[string]float64 {
	values := map[string]float64{}
	for name, t := range m.Tallies() {
		if t != nil {
			values[name] = float64(t.N)
		}
	}
	for name, n := range map[string]*int{ShellCalls: m.ShellCalls, BackgroundCalls: m.BackgroundCalls, JobCalls: m.JobCalls} {
		if n != nil {
			values[name] = float64(*n)
		}
	}
	for name, is := range map[string]*bool{FirstClean: m.FirstClean, LongSleep: m.LongSleep} {
		if is != nil {
			values[name] = 0
			if *is {
				values[name] = 1
			}
		}
	}
	if m.MaxSleep != nil {
		values[MaxSleep] = *m.MaxSleep
	}
	return values
}

// Limit sets LongSleep from the limits that a case's graders set on sleep.
func (m *Measures) Limit(graders []Grader) {
	m.LongSleep = nil
	if m.MaxSleep == nil {
		return
	}
	m.LongSleep = new(false)
	for _, g := range graders {
		bound := g.Measure
		limitsSleep := bound != nil && bound.Measure == MaxSleep && bound.Max != nil
		if limitsSleep && *m.MaxSleep > *bound.Max {
			m.LongSleep = new(true)
		}
	}
}

// String lists the ids with their counts, the commonest first.
func (c Counts) String() string {
	ids := slices.SortedFunc(maps.Keys(c), func(a, b string) int { return cmp.Or(c[b]-c[a], cmp.Compare(a, b)) })
	for i, id := range ids {
		ids[i] = fmt.Sprintf("%s %d", id, c[id])
	}
	return strings.Join(ids, ", ")
}
