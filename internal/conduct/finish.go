package conduct

import (
	"errors"
	"fmt"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// An Ending holds all that differs between the commands that end a run: run, ablate, regrade and report.
// It has no gates, because those come from the run's stored plan.
type Ending struct {
	Run *store.Run
	// Show prints the result.
	Show func(*result.Document) error
	// Writer takes the result files in other tools' formats. If it is nil, none is written.
	Writer *store.Writer
	// Options are those of the command. Finish reads ProjectDir, AggregateDir, Limits.Jobs and Remote.
	Options Options

	// ReportOnly means that the command ran and graded nothing. Its own failure is then not an incomplete run.
	ReportOnly bool
	// SkipGates means that the result does not decide the returned error.
	SkipGates bool

	// stopped is the reason why the command stopped early, or nil.
	stopped error
	// resumeCommand continues the run. It is "" if the command cannot be resumed.
	resumeCommand string
}

// Finish shows a run's result, writes the result files of other tools, and applies the gates.
// It returns an IncompleteError if results are missing, and a GateError if a gate fails.
func Finish(c Console, e Ending) error {
	doc, outputErr := e.output(c)
	if e.SkipGates || (e.ReportOnly && outputErr != nil) {
		return outputErr
	}
	failedCleanups, readErr := e.Run.Debts()
	if outputErr == nil && doc.Certificate != nil && doc.Verdict == ablate.EditWorse && len(failedCleanups) == 0 {
		return certificateGate(doc.Certificate) // the proof stands, whatever stopped the trials that were in flight
	}
	if err := errors.Join(e.stopped, outputErr, readErr); err != nil {
		return e.incomplete("stopped early: "+err.Error(), "\n%s goes on from here, and accepts higher caps")
	}
	if err := e.checkComplete(doc, len(failedCleanups)); err != nil {
		return err
	}
	if doc.Shard != nil { // the gates are applied when the shards are merged
		return nil
	}
	return applyGates(e.Run.Plan, doc)
}

// output builds the result, shows it, and saves it in other tools' formats.
func (e Ending) output(c Console) (*result.Document, error) {
	doc, err := result.Build(e.Run)
	if err != nil {
		return nil, err
	}
	showErr := e.Show(doc)
	if e.Writer == nil {
		return doc, showErr
	}
	saveErr := saveCompatFiles(c, e.Writer, doc, e.Options)
	return doc, errors.Join(showErr, saveErr)
}

// checkComplete returns an IncompleteError if a run lacks results, or still has cleanups to do.
func (e Ending) checkComplete(doc *result.Document, failedCleanups int) error {
	switch {
	case !doc.Complete && doc.Ablation != nil && !e.ReportOnly:
		return IncompleteError{errors.New("incomplete: errors left some units undecided")}
	case failedCleanups > 0:
		message := fmt.Sprintf("incomplete: the cleanup of %s failed", term.Count(failedCleanups, "trial"))
		return e.incomplete(message, "; %s tries it again")
	case !doc.Complete && e.resumeCommand != "":
		return e.stayedInError()
	case !doc.Complete:
		message := "incomplete: some trials did not run, or stayed in error. " + doc.Merged.Lacks()
		return IncompleteError{errors.New(strings.TrimSpace(message))}
	}
	return nil
}

// incomplete returns an IncompleteError. If the run can be resumed, it adds the advice, whose %s is the command for that.
func (e Ending) incomplete(message, advice string) error {
	if e.resumeCommand != "" {
		message += fmt.Sprintf(advice, e.resumeCommand)
	}
	return IncompleteError{errors.New(message)}
}

// stayedInError returns the error of a run in which every trial ran, and some ended in error.
// It names the command that repairs each kind of error.
func (e Ending) stayedInError() error {
	const message = "incomplete: some trials stayed in error"
	// A local resume asks the judge again. On a fleet it does not, so that takes keepcut regrade.
	needRegrade := 0
	if e.Options.Remote != nil {
		err := e.Run.Records(func(r spec.Record) {
			if r.JudgeFailed() {
				needRegrade++
			}
		})
		if err != nil {
			return err
		}
	}
	if needRegrade == 0 {
		return e.incomplete(message, "; %s tries them again")
	}
	regradeCommand := "keepcut regrade " + shell.Quote(input.Display(e.Run.Dir))
	return IncompleteError{fmt.Errorf(
		"%s, and only the judge failed on %d of them\n%s asks the judge again about their stored work; if there are others, first run %s",
		message, needRegrade, regradeCommand, e.resumeCommand)}
}
