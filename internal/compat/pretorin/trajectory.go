package result

import (
	"slices"

	"github.com/keepcut/keepcut/internal/run/bounded"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// A Trajectory is one trial of a contract suite, with none of its text.
type Trajectory struct {
	Schema    int          `json:"schema" yaml:"-"`
	Trial     int          `json:"trial" yaml:"trial"`
	Scenario  string       `json:"scenario" yaml:"scenario"`
	Arm       string       `json:"arm" yaml:"arm"`
	Harness   string       `json:"harness" yaml:"harness"`
	Version   string       `json:"version" yaml:"version"`
	Model     string       `json:"model,omitempty" yaml:"model,omitempty"`
	Rehearsed bool         `json:"rehearsed" yaml:"-"`
	Verdict   spec.Outcome `json:"verdict" yaml:"verdict"`
	// BeforeCleanup is the verdict that a failed cleanup turned into an error.
	BeforeCleanup spec.Outcome `json:"verdict_before_cleanup,omitempty" yaml:"verdict_before_cleanup,omitempty"`
	End           trace.End    `json:"end" yaml:"end"`
	Graders       []Judgement  `json:"graders" yaml:"graders"`
	Calls         []trace.Call `json:"calls" yaml:"-"`
}

// A Judgement is a grader's outcome, and the step that broke its contract.
type Judgement struct {
	Name    string       `json:"name" yaml:"name"`
	Outcome spec.Outcome `json:"outcome" yaml:"outcome"`
	Step    int          `json:"step,omitempty" yaml:"step,omitempty"`
	// Reason says why a contract is soft, or failed at no step.
	Reason string `json:"reason,omitempty" yaml:"reason,omitempty"`
}

// Trajectories returns a run's trials in order. They are bounded even where the run is not.
func Trajectories(run *store.Run) (all []Trajectory, err error) {
	scanErr := run.Records(func(r spec.Record) {
		last := r.Last()
		t := Trajectory{
			Schema:        spec.Schema,
			Trial:         r.ID,
			Scenario:      r.Case,
			Arm:           r.Arm,
			Harness:       r.Harness,
			Version:       last.Version,
			Model:         last.Model,
			Rehearsed:     run.Plan.Rehearsed,
			Verdict:       r.Outcome,
			BeforeCleanup: r.Verdict,
			End:           last.End,
			Graders:       []Judgement{},
			Calls:         []trace.Call{},
		}
		for _, f := range r.Findings {
			t.Graders = append(t.Graders, Judgement{f.Grader, f.Outcome, f.Step, f.Reason})
		}
		var stored trace.Trace
		if r.Trace != "" && err == nil {
			err = run.Blob(r.Trace, &stored)
		}
		stored = bounded.Trace(&stored, spec.Bounded{})
		for _, call := range stored.Calls() {
			call.Stage++ // from 1, as in a contract
			t.Calls = append(t.Calls, *call)
		}
		all = append(all, t)
	})
	if scanErr != nil {
		return nil, scanErr
	}
	slices.SortFunc(all, func(a, b Trajectory) int { return a.Trial - b.Trial })
	return all, err
}
