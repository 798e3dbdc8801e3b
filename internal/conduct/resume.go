package conduct

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/diff"
	"github.com/keepcut/keepcut/internal/store"
)

// restoreOrReuse is the advice for a run that cannot be resumed because its inputs have changed.
const restoreOrReuse = "Put them back, or start a new run; with --reuse it takes the trials that still hold"

// resume opens the resumed run, checks that it can be continued, and reads what it has done and spent.
func (s *session) resume(ctx context.Context) (err error) {
	run := s.options.Resumed
	s.run, err = store.Continue(run, s.Redactor)
	if err != nil {
		return err
	}
	if s.options.Remote != nil {
		err = s.options.Remote.Collect(ctx, s.run)
	} else {
		err = checkNotOnFleet(run)
	}
	if err != nil {
		return err
	}
	if err := s.checkUnchanged(run); err != nil {
		return err
	}
	s.history, err = experiment.ReadHistory(run, s.search != nil)
	if err != nil {
		return err
	}
	if err := s.keepUnjudged(ctx, run); err != nil {
		return err
	}
	s.offer.Done = s.history.Done()
	s.offer.Spent = s.history.Ledger.Spent()
	s.addFact("resumes", fmt.Sprintf("%s, with %s done and %s counted against the budget",
		run.Plan.Run, term.Count(s.offer.Done, "trial"), term.Dollars(s.offer.Spent)))
	return nil
}

// checkUnchanged refuses to resume a run whose inputs have changed.
func (s *session) checkUnchanged(run *store.Run) error {
	now, err := asStored(s.Redactor, s.plan.Stored)
	if err != nil {
		return err
	}
	changes := diff.Plans(run.Plan, now)
	if len(changes) == 0 && s.search != nil {
		changes, err = s.search.changesSince(run, s.Redactor)
		if err != nil {
			return err
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return cannotResume(run.Plan, now.Keepcut, changes)
}

// cannotResume returns the error for a run whose inputs have changed. thisVersion is the version of the running keepcut.
func cannotResume(was spec.Plan, thisVersion string, changes []string) error {
	const shown = 10
	list := strings.Join(changes[:min(shown, len(changes))], "\n  ")
	if len(changes) > shown {
		list += fmt.Sprintf("\n  and %d more", len(changes)-shown)
	}
	if was.Keepcut != thisVersion {
		list += fmt.Sprintf("\nkeepcut %s started the run, and may have read the same files differently.", was.Keepcut)
	}
	return fmt.Errorf("the run %s cannot be resumed, since its inputs have changed:\n  %s\n%s", was.Run, list, restoreOrReuse)
}

// asStored returns v as it would be read back from a run, with secrets redacted.
func asStored[T any](redactor *redact.Redactor, v T) (stored T, err error) {
	data, err := json.Marshal(v)
	if err != nil {
		return stored, err
	}
	err = json.Unmarshal(redactor.JSON(data), &stored)
	return stored, err
}

// resumeCommand returns the command line that continues a run.
func resumeCommand(run *store.Run, o Options) string {
	command := fmt.Sprintf("%s %s --resume", o.program(), run.Plan.Command)
	if !run.Plan.Shard.Whole() { // the latest run may be another shard
		command += " --shard " + run.Plan.Shard.String()
	}
	runsDir := filepath.Dir(run.Dir)
	if runsDir != store.Root(o.ProjectDir) {
		command += " --out " + shell.Quote(input.Display(runsDir))
	}
	return command
}
