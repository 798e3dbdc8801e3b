package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/compat/dshnu"
	"github.com/keepcut/keepcut/internal/compat/plugineval"
	"github.com/keepcut/keepcut/internal/compat/pretorin"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// An ending holds all that differs between the commands that end a run: run, ablate, regrade and report.
// The gates are not among those things, since they come from the run's plan.
type ending struct {
	run *store.Run
	// show prints the result.
	show func(*result.Document) error
	// writer takes the files that go beside the run's own. If it is nil, none is written.
	writer *store.Writer
	// flags give the aggregate its project folder, its number of jobs and the place for its copy.
	flags trialFlags

	// stopped is why the command stopped early, if it did.
	stopped error
	// resume is the command that goes on with the run, or "" if this command cannot name one.
	resume string
	// onFleet means that resuming asks no judge about stored work.
	onFleet bool
	// reporting means that the command ran and graded nothing, so that its own failure is not an early stop.
	reporting bool
	// ungated means that the result does not decide the exit code.
	ungated bool
}

// endRun shows a run's result, writes the files that go beside it, and returns the error that sets the exit code.
func (a *app) endRun(e ending) error {
	doc, err := result.Build(e.run)
	if err == nil {
		err = errors.Join(e.show(doc), a.saveResults(e, doc))
	}
	if e.ungated || e.reporting && err != nil {
		return err
	}
	debts, debtsErr := e.run.Debts()
	if err := errors.Join(e.stopped, err, debtsErr); err != nil {
		return e.incomplete("stopped early: "+err.Error(), "\n%s goes on from here, and accepts higher caps")
	}
	switch {
	case !doc.Complete && doc.Ablation != nil && !e.reporting:
		return exitError{exitIncomplete, errors.New("incomplete: errors left some units undecided")}
	case len(debts) > 0:
		return e.incomplete(fmt.Sprintf("incomplete: the cleanup of %s failed", term.Count(len(debts), "trial")), "; %s tries it again")
	case !doc.Complete && e.resume != "":
		return e.stayedInError()
	case !doc.Complete:
		message := "incomplete: some trials did not run, or stayed in error. " + doc.Merged.Lacks()
		return exitError{exitIncomplete, errors.New(strings.TrimSpace(message))}
	case doc.Shard != nil: // its gates wait for the merge
		return nil
	}
	return cmp.Or(regressionGate(doc.Gate), thresholdGate(e.run.Plan, doc), contractGate(e.run.Plan, doc))
}

// incomplete returns the error of an incomplete run. If the run can be resumed, advice follows, with the command in place of its %s.
func (e ending) incomplete(message, advice string) error {
	if e.resume != "" {
		message += fmt.Sprintf(advice, e.resume)
	}
	return exitError{exitIncomplete, errors.New(message)}
}

// stayedInError returns the error of a resumable run whose trials have all run, with the command that mends each kind of error.
func (e ending) stayedInError() error {
	const message = "incomplete: some trials stayed in error"
	unjudged := 0
	if e.onFleet {
		err := e.run.Records(func(r spec.Record) {
			if r.JudgeFailed() {
				unjudged++
			}
		})
		if err != nil {
			return err
		}
	}
	if unjudged == 0 {
		return e.incomplete(message, "; %s tries them again")
	}
	regrade := "keepcut regrade " + shell.Quote(input.Display(e.run.Dir))
	return exitError{exitIncomplete, fmt.Errorf(
		"%s, and only the judge failed on %d of them\n%s asks the judge again about their stored work; if there are others, first run %s",
		message, unjudged, regrade, e.resume)}
}

// saveResults writes the result in the formats of the tools that the run's cases came from.
func (a *app) saveResults(e ending, doc *result.Document) error {
	if e.writer == nil {
		return nil
	}
	p := e.run.Plan
	threshold, given := thresholdOf(p)
	if !given {
		threshold = 1
	}
	options := plugineval.Options{ProjectDir: e.flags.Dir, Threshold: threshold, Jobs: e.flags.Jobs, CopyDir: e.flags.aggregateDir}
	errs := []error{plugineval.Save(e.writer, doc, options)}
	shown := func(name string) string { return term.Plain(input.Display(filepath.Join(e.run.Dir, name))) }
	if p.Contracts {
		err := pretorin.Save(e.writer, doc)
		if err == nil {
			fmt.Fprintf(a.stderr, "\nContracts: %s, with results.yaml and traces/ beside it\n", shown(pretorin.MatrixFile))
		}
		errs = append(errs, err)
	}
	if p.Teaching {
		err := dshnu.Save(e.writer, doc)
		if err == nil {
			fmt.Fprintf(a.stderr, "\nSummary: %s, with summary.json and samples/ beside it\n", shown(dshnu.SummaryFile))
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// conclude ends a session's run, however its trials ended.
func (s *session) conclude(stopped error) error {
	return s.endRun(ending{
		run:     &s.run.Run,
		show:    func(doc *result.Document) error { return s.print(s.stdout, doc, s.flags.format()) },
		writer:  s.run,
		flags:   s.flags,
		stopped: stopped,
		resume:  s.resumeCommand(),
		onFleet: s.remote != nil,
	})
}

func (s *session) resumeCommand() string {
	program := "keepcut"
	if s.remote != nil {
		program = "keepcut-fleet"
	}
	resume := fmt.Sprintf("%s %s --resume", program, s.run.Plan.Command)
	if !s.run.Plan.Shard.Whole() { // the latest may be another
		resume += " --shard " + s.run.Plan.Shard.String()
	}
	if out := filepath.Dir(s.run.Dir); out != store.Root(s.flags.Dir) {
		resume += " --out " + shell.Quote(input.Display(out))
	}
	return resume
}

func (f trialFlags) format() string {
	if f.json {
		return formatJSON
	}
	return formatText
}
