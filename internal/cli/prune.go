package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/instruction/prune"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/tool/edit"
)

func (a *app) pruneCommand() *cobra.Command {
	var write bool
	var drop []string
	var moving edit.MoveOptions
	o := project.Options{NoCases: true}
	cmd := &cobra.Command{
		Use:   "prune [RUN]",
		Short: "Print or apply a patch that cuts or moves rules",
		Long: `Prints the patch for an ablation, in the format of git apply. RUN is an id, a folder, or
latest, which is the default. --write applies it, but only if a live run certified the set, the
instructions have not changed since, no removed unit is pinned, and every configured harness that
loads a changed file was tested. It keeps a copy of what git cannot restore.

--move prints the patch that moves a unit, word for word, to a file that loads only for --paths,
and updates the guards and pins that name it. --write applies that patch too.`,
		Example: `  keepcut prune
  keepcut prune --write
  keepcut prune --drop 'CLAUDE.md#history' style.md    # a cut of your own, untested
  keepcut prune --move 'CLAUDE.md#migrations' --paths 'db/**'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case (moving.ID == "") != (len(moving.Paths) == 0), moving.ID == "" && len(moving.Logs) > 0:
				return errors.New("a move needs both --move ID and --paths GLOB")
			case moving.ID != "" && len(args)+len(drop) > 0:
				return errors.New("--move takes one unit, and no run or --drop; put a glob in quotes, and repeat --paths for several")
			case moving.ID != "":
				return a.pruneMove(cmd.Context(), o, moving, write)
			case len(drop) > 0 && write:
				return errors.New("--write applies only a certified set; to apply your own cut, pipe the patch to git apply")
			case len(drop) > 0:
				return a.pruneChosen(o, append(drop, args...))
			case len(args) > 1:
				return errors.New("give one run; to name units, use --drop")
			}
			run, err := findRun(args, "ablate")
			if err != nil {
				return err
			}
			return a.pruneRun(run, o, write)
		},
	}
	cmd.Flags().BoolVar(&write, "write", false, "apply the patch")
	cmd.Flags().Var(list{&drop}, "drop", "print an untested patch that removes these `IDs`")
	cmd.Flags().StringVar(&moving.ID, "move", "", "print a patch that moves the unit `ID` to where it loads on demand")
	cmd.Flags().StringArrayVar(&moving.Paths, "paths", nil, "with --move, load the unit for the files that match `GLOB` (repeatable)")
	cmd.Flags().StringArrayVar(&moving.Logs, "logs", nil, "with --move, read the conversations in `PATH`, and not your own (repeatable)")
	a.completeSelectors(cmd, "drop", &o)
	a.completeSelectors(cmd, "move", &o)
	harnessFlags(cmd.Flags(), &o)
	sourceFlags(cmd.Flags(), &o)
	return cmd
}

func (a *app) pruneMove(ctx context.Context, o project.Options, moving edit.MoveOptions, write bool) error {
	if err := locate(&o); err != nil {
		return err
	}
	m, err := edit.Move(ctx, a.load, o, moving)
	if err != nil {
		return err
	}
	if write {
		fmt.Fprintln(a.stdout, term.PlainLines(strings.Join(m.Labels, "\n")))
		return a.writePatch(m.Patch, prune.Record{ProjectDir: o.Dir}, "move", "keepcut certify tests the move.")
	}
	diff, err := m.Patch.Diff()
	if err != nil {
		return err
	}
	return a.printPatch(diff, append(m.Labels, "Next: add --write to apply it, then test it with keepcut certify."), m.Patch)
}

func (a *app) pruneChosen(o project.Options, ids []string) error {
	if err := locate(&o); err != nil {
		return err
	}
	p, err := a.load(o)
	if err != nil {
		return err
	}
	cut, err := edit.Drop(p, ids)
	if err != nil {
		return err
	}
	diff, err := cut.Patch.DiffWith(removedRecord(o.Dir, cut.Removed))
	if err != nil {
		return err
	}
	return a.printPatch(diff, cut.Labels, cut.Patch)
}

func (a *app) pruneRun(run *store.Run, o project.Options, write bool) error {
	if run.Plan.Command != "ablate" {
		return fmt.Errorf("the run %s is a comparison and has no verdicts; get some with keepcut ablate", run.Plan.Run)
	}
	_, v, err := result.LoadVerdicts(run)
	if err != nil {
		return err
	}
	if v.Patch == nil {
		return fmt.Errorf("the run %s has not ended, or was killed; continue it with keepcut ablate --resume", run.Plan.Run)
	}
	if err := locate(&o); err != nil {
		return err
	}
	review, evidence := a.weighPatch(run, o, v)
	if write {
		if err := evidence.CheckWritable(); err != nil {
			return err
		}
	}
	if len(v.Patch.Changes) == 0 {
		fmt.Fprintf(a.stderr, "The run %s removes nothing.\n", run.Plan.Run)
		return nil
	}
	record := removedRecord(o.Dir, review.Removed)
	if write {
		next := "keepcut report " + run.Plan.Run + " --format markdown writes the pull request's description."
		return a.writePatch(v.Patch, record, run.Plan.Run, next)
	}
	diff, _ := runDiff(v, record)
	if err := a.printPatch(diff, runLabels(run, v, evidence), v.Patch); err != nil {
		return err
	}
	if evidence.CheckWritable() == nil {
		a.say("Next: keepcut prune --write applies it.")
	} else {
		a.say("Next: keepcut ablate, on a real model and today's files, gives a patch that --write can apply.")
	}
	return nil
}

// weighPatch reviews a run's patch, adds the review's warnings to it, and returns what speaks for and against writing it.
func (a *app) weighPatch(run *store.Run, o project.Options, v result.Verdicts) (runReview, prune.Evidence) {
	review, reviewErr := a.reviewRun(run, o, v)
	v.Patch.Warnings = append(v.Patch.Warnings, review.Warnings...)
	return review, prune.Evidence{
		Certified:  v.Conclusion.Certified,
		Rehearsed:  run.Plan.Rehearsed,
		ProjectErr: reviewErr,
		Changed:    append(v.Patch.Stale(), review.added...),
		Pinned:     review.Pinned,
		Untested:   review.Untested,
	}
}

// runDiff returns the diff of a run's patch. If the files have changed, it returns the diff that the run stored, and true.
func runDiff(v result.Verdicts, record prune.Record) (diff string, stored bool) {
	diff, err := v.Patch.DiffWith(record)
	if err != nil {
		return v.Diff, true
	}
	return diff, false
}

// runLabels returns the sentences that head the patch of a run.
func runLabels(run *store.Run, v result.Verdicts, evidence prune.Evidence) []string {
	return append([]string{evidence.Label(run.Plan.Run)}, v.Caveats()...)
}

// patchHeader makes comments of a patch's labels. git apply ignores comments, so they stay with the patch.
func patchHeader(labels []string) string {
	var header strings.Builder
	for _, label := range labels {
		header.WriteString("# " + term.Plain(label) + "\n")
	}
	return header.String()
}

func removedRecord(projectDir string, selectors []string) prune.Record {
	return prune.Record{ProjectDir: projectDir, File: config.RemovedFileName, Header: config.RemovedHeader, Selectors: selectors}
}

// writePatch applies a patch, and lists the files that it changed and the next step.
func (a *app) writePatch(patch *prune.Patch, record prune.Record, run, next string) error {
	made, err := patch.WriteWith(record, run)
	for _, change := range made {
		verb := "edited "
		if change.Edits == nil {
			verb = "deleted"
		} else if change.Before == "" {
			verb = "created"
		}
		fmt.Fprintln(a.stdout, verb, term.Plain(change.Path))
	}
	if err == nil {
		fmt.Fprintln(a.stdout, "Next:", term.Plain(next))
	}
	return errors.Join(err, term.Warnings(a.stderr, a.log, patch.Warnings))
}

// printPatch prints a diff below its labels.
func (a *app) printPatch(diff string, labels []string, patch *prune.Patch) error {
	header := patchHeader(labels)
	warnings := patch.Warnings
	// A patch must match the files exactly, so only known secrets are redacted, and not text that merely looks like a key.
	text := a.redactor.Exact().String(diff)
	if text != diff {
		warnings = append(warnings,
			"your instructions hold a secret, which is redacted here, so git apply will refuse the patch; remove the secret")
	}
	if a.out.Width > 0 {
		text = a.redactor.String(term.PlainLines(strings.ReplaceAll(text, "\r\n", "\n")))
	} else if a.log.Width > 0 {
		fmt.Fprint(a.stderr, header) // stdout is redirected, so the user would not see the labels
	}
	_, err := io.WriteString(os.Stdout, a.redactor.String(header)+text)
	return errors.Join(err, term.Warnings(a.stderr, a.log, warnings))
}
