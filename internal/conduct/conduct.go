// Package conduct takes a run through its life. It shows the plan, asks for consent, recalls the trials that are
// already done, runs the rest here or on a fleet, and decides how the run ended.
//
// Run, Ablate, Regrade and Attach are the entry points. Every run ends in Finish, which alone applies the gates:
// the conditions, such as --threshold and --fail-on, that decide the exit code.
package conduct

import (
	"context"
	"io"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A Console is where a command prints, and how it asks the user.
type Console struct {
	// Stdout and Stderr redact what is written to them.
	Stdout, Stderr io.Writer
	// Out and Log describe Stdout and Stderr.
	Out, Log term.Terminal
	// Redactor knows the project's secrets. Everything that is stored passes through it.
	Redactor *redact.Redactor
	// Confirm asks a question, and returns an error unless the answer is yes.
	Confirm func(ctx context.Context, question string) error
}

func (c Console) warn(warnings []string) error { return term.Warnings(c.Stderr, c.Log, warnings) }

func (c Console) printResult(doc *result.Document, asJSON bool) error {
	if asJSON {
		return term.JSON(c.Stdout, doc)
	}
	return report.Text(c.Stdout, c.Out, doc)
}

// Options say how a plan is to be carried out.
type Options struct {
	ProjectDir string
	// RunsDir is the folder that holds runs.
	RunsDir string
	// AggregateDir is a folder that gets a copy of aggregate-result.json, or "".
	AggregateDir string
	Limits       experiment.Limits
	// Request holds the flags and paths to store with the run.
	Request spec.Request

	// Resumed is the run to continue, or nil for a new run.
	Resumed *store.Run
	// Retest limits the run to the cells that did not pass in an earlier run. A cell is one case in one arm, on one
	// harness and model. Retest may be nil.
	Retest *plan.Retest
	Shard  spec.Shard
	// Reuse takes identical trials from earlier runs.
	Reuse bool
	// Remote runs the trials on other machines. It is nil for a local run.
	Remote Remote

	// List prints the plan and stops. DryRun also builds the workspaces.
	List, DryRun bool
	// Yes skips the question before money is spent.
	Yes  bool
	JSON bool
	// Quiet leaves out the line for each trial.
	Quiet bool
}

// preview reports whether the plan is only to be shown.
func (o Options) preview() bool { return o.List || o.DryRun }

// program returns the name of the program that the user ran.
func (o Options) program() string {
	if o.Remote != nil {
		return "keepcut-fleet"
	}
	return "keepcut"
}

// A GateError means that a run is complete, and failed one of its gates.
type GateError struct{ error }

func (e GateError) Unwrap() error { return e.error }

// An IncompleteError means that a run started, and did not get every result that it needs.
type IncompleteError struct{ error }

func (e IncompleteError) Unwrap() error { return e.error }
