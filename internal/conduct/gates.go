package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
)

// regressionGate applies --fail-on. A gate that could not have failed has not passed.
func regressionGate(g *result.Gate) error {
	switch {
	case g == nil || g.FailOn == "":
		return nil
	case g.Failed:
		return exitError{exitFault, errors.New(g.Summary)}
	case g.Blind:
		return exitError{exitIncomplete, errors.New(g.Summary)}
	}
	return nil
}

// thresholdOf returns the --threshold that a run was made with, and whether it had one.
func thresholdOf(p spec.Plan) (float64, bool) {
	threshold, err := strconv.ParseFloat(p.Request.Flags["threshold"], 64)
	return threshold, err == nil
}

// thresholdGate applies --threshold. A case that could not be scored does not reach it.
func thresholdGate(p spec.Plan, doc *result.Document) error {
	threshold, given := thresholdOf(p)
	if !given {
		return nil
	}
	var below []string
	for _, c := range doc.Cells {
		switch {
		case c.Arm != p.Current():
		case c.Score == nil:
			below = append(below, c.Case+" (no score)")
		case *c.Score < threshold-1e-6:
			below = append(below, fmt.Sprintf("%s (%.2f)", c.Case, *c.Score))
		}
	}
	if below == nil {
		return nil
	}
	return exitError{exitFault, fmt.Errorf("below the threshold of %g: %s", threshold, strings.Join(below, ", "))}
}

// nothingChanged ends a run against a ref that has no cases to run.
func (a *app) nothingChanged(f trialFlags, p *plan.Plan) error {
	g := result.NewGate(p.Stored)
	g.Summary = fmt.Sprintf("Nothing to run: no instruction differs from %s.", g.Against)
	if len(g.Changed) > 0 {
		g.Summary = fmt.Sprintf("Nothing to run: no case guards what differs from %s: %s.", g.Against, strings.Join(g.Uncovered, ", "))
		g.Blind = true
	}
	if f.resumed != nil {
		return fmt.Errorf("the run %s cannot be resumed, since its inputs have changed. %s", f.resumed.Plan.Run, g.Summary)
	}
	err := a.nothingToRun(f, p, emptyRun{Gate: g}, g.Summary)
	if err == nil && g.Blind && g.FailOn != "" {
		err = errors.New("--fail-on regression: with no case the gate could never fail, so it has not passed; " +
			"write a case that guards the change, or leave out --changed to run every case")
	}
	return err
}

// An emptyRun is the JSON of a run that had nothing to do, and was not stored.
type emptyRun struct {
	Schema   int          `json:"schema"`
	Command  string       `json:"command"`
	Retest   string       `json:"retest,omitempty"`
	Complete bool         `json:"complete"`
	Trials   int          `json:"trials"`
	Cells    []spec.Cell  `json:"cells"`
	Gate     *result.Gate `json:"gate,omitempty"`
	Notes    []string     `json:"notes"`
}

func (a *app) nothingToRun(f trialFlags, p *plan.Plan, doc emptyRun, message string) error {
	err := term.Warnings(a.stderr, a.log, p.Warnings)
	if !f.json {
		_, printErr := fmt.Fprintln(a.stdout, term.Plain(message))
		return errors.Join(err, printErr)
	}
	doc.Schema = spec.Schema
	doc.Command = "run"
	doc.Complete = true
	doc.Cells = []spec.Cell{}
	doc.Notes = []string{message}
	return errors.Join(err, term.JSON(a.stdout, doc))
}
