package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/report"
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

// nothingChanged ends a run against a ref that has no cases to run.
func (a *app) nothingChanged(f trialFlags, p *plan.Plan) error {
	g := result.NewGate(p.Stored)
	if g.Summary = fmt.Sprintf("Nothing to run: no instruction differs from %s.", g.Against); len(g.Changed) > 0 {
		g.Summary, g.Blind = fmt.Sprintf("Nothing to run: no case guards what differs from %s: %s.", g.Against, strings.Join(g.Unguarded, ", ")), true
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
	err := report.Warnings(a.stderr, a.log, p.Warnings)
	if !f.json {
		_, printErr := fmt.Fprintln(a.stdout, report.Plain(message))
		return errors.Join(err, printErr)
	}
	doc.Schema, doc.Command, doc.Complete, doc.Cells, doc.Notes = spec.Schema, "run", true, []spec.Cell{}, []string{message}
	return errors.Join(err, report.JSON(a.stdout, doc))
}
