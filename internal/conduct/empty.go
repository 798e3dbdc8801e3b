package conduct

import (
	"errors"
	"fmt"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
)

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

// nothingChanged ends a run with --against that has no cases to run.
func (s *session) nothingChanged() error {
	gate := result.NewGate(s.plan.Stored)
	gate.Summary = fmt.Sprintf("Nothing to run: no instruction differs from %s.", gate.Against)
	if len(gate.Changed) > 0 {
		gate.Summary = fmt.Sprintf("Nothing to run: no case guards what differs from %s: %s.", gate.Against, strings.Join(gate.Uncovered, ", "))
		gate.Blind = true // instructions changed, and with no trial a regression cannot be ruled out
	}
	if run := s.options.Resumed; run != nil {
		return fmt.Errorf("the run %s cannot be resumed, since its inputs have changed. %s\n%s", run.Plan.Run, gate.Summary, restoreOrReuse)
	}
	if err := s.printEmpty(emptyRun{Gate: gate}, gate.Summary); err != nil {
		return err
	}
	if gate.Blind && gate.FailOn != "" {
		return errors.New("--fail-on regression: with no case the gate could never fail, so it has not passed; " +
			"write a case that guards the change, or leave out --changed to run every case")
	}
	return nil
}

// nothingToRetest ends a run with --failed that has no cells to run.
func (s *session) nothingToRetest() error {
	if run := s.options.Resumed; run != nil {
		return fmt.Errorf("the run %s cannot be resumed, since none of its cells is planned any more\n%s", run.Plan.Run, restoreOrReuse)
	}
	retest := s.options.Retest
	message := fmt.Sprintf("Nothing to run: every trial of %s passed.", retest.Of)
	if len(retest.Cells) > 0 {
		cells := term.Count(len(retest.Cells), "cell")
		message = fmt.Sprintf("Nothing to run: %s did not pass in %s, but none is among those selected now.", cells, retest.Of)
	}
	return s.printEmpty(emptyRun{Retest: retest.Of}, message)
}

func (s *session) printEmpty(doc emptyRun, message string) error {
	warnErr := s.warn(s.plan.Warnings)
	if !s.options.JSON {
		_, err := fmt.Fprintln(s.Stdout, term.Plain(message))
		return errors.Join(warnErr, err)
	}
	doc.Schema = spec.Schema
	doc.Command = "run"
	doc.Complete = true
	doc.Cells = []spec.Cell{}
	doc.Notes = []string{message}
	return errors.Join(warnErr, term.JSON(s.Stdout, doc))
}
