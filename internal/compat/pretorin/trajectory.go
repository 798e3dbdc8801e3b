package pretorin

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
	// Reason says why a contract is soft, or why it failed if no single step is to blame.
	Reason string `json:"reason,omitempty" yaml:"reason,omitempty"`
}

// trajectories returns a run's trials in order. Their calls are reduced to the allowlist of bounded traces,
// even if the run stored full ones.
func trajectories(run *store.Run) (all []Trajectory, err error) {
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
			t.Graders = append(t.Graders, Judgement{Name: f.Grader, Outcome: f.Outcome, Step: f.Step, Reason: f.Reason})
		}
		var stored trace.Trace
		if r.Trace != "" && err == nil {
			err = run.Blob(r.Trace, &stored)
		}
		stored = bounded.Trace(&stored, spec.Bounded{})
		for _, call := range stored.Calls() {
			call.Stage++ // a contract counts stages from 1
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
