package budget

import (
	"slices"

	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// How many of the latest runs a plan looks at.
const (
	recentRuns       = 10
	recentRehearsals = 3
)

// Past holds the project's recent runs, the oldest first.
type Past struct{ live, rehearsed []pastRun }

type pastRun struct {
	*store.Run
	// trials are those that were graded.
	trials []pastTrial
	// verdicts is empty unless the run is an ablation that has stopped.
	verdicts result.Verdicts
}

type pastTrial struct {
	spec.Order
	// last is the attempt that decided the outcome.
	last spec.Attempt
	// origin names the run and the trial that really ran. copied means that this is another run.
	origin string
	copied bool
	// rules holds each rule grader's outcome, by its name.
	rules map[string]spec.Outcome
}

// ReadPast reads the recent runs in a folder. A damaged run only makes an estimate poorer, so there is no error.
func ReadPast(runsDir string) Past {
	var past Past
	for _, run := range slices.Backward(store.List(runsDir)) {
		if run.Plan.Rehearsed && len(past.rehearsed) < recentRehearsals {
			past.rehearsed = append(past.rehearsed, readRun(run))
		} else if !run.Plan.Rehearsed && len(past.live) < recentRuns {
			past.live = append(past.live, readRun(run))
		}
	}
	slices.Reverse(past.live)
	slices.Reverse(past.rehearsed)
	return past
}

func readRun(run *store.Run) pastRun {
	read := pastRun{Run: run}
	_ = run.Records(func(r spec.Record) {
		if !r.Last().End.Graded() {
			return
		}
		trial := pastTrial{Order: r.Order, last: r.Last(), origin: run.Origin(r), copied: r.Origin != "", rules: r.Observation().Rules}
		read.trials = append(read.trials, trial)
	})
	if len(run.Plan.Rules) > 0 {
		_ = run.Load(result.VerdictsFile, &read.verdicts)
	}
	return read
}

// usesModel reports whether the plan has a row on the harness and model of a cell.
func usesModel(p *plan.Plan, cell spec.Cell) bool {
	return slices.ContainsFunc(p.Stored.Rows, func(row spec.Row) bool { return row.Harness == cell.Harness && row.Model == cell.Model })
}
