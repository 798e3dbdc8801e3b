package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/instruction/prune"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

func (a *app) pruneCommand() *cobra.Command {
	var write bool
	var drop []string
	o := project.Options{NoCases: true}
	cmd := &cobra.Command{
		Use:   "prune [RUN]",
		Short: "Print or apply the patch for an ablation's verdicts",
		Long: `Prints the patch for an ablation, in the format of git apply. RUN is an id, a folder, or
latest, which is the default. --write applies it, but only if a live run certified the set, the
instructions have not changed since, no removed unit is pinned, and every configured harness that
loads a changed file was tested. It keeps a copy of what git cannot restore.`,
		Example: `  keepcut prune
  keepcut prune --write
  keepcut prune --drop 'CLAUDE.md#history' style.md    # a cut of your own, untested`,
		RunE: func(_ *cobra.Command, args []string) error {
			switch {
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
	a.completeSelectors(cmd, "drop", &o)
	harnessFlags(cmd.Flags(), &o)
	sourceFlags(cmd.Flags(), &o)
	return cmd
}

func (a *app) pruneChosen(o project.Options, ids []string) error {
	if err := locate(&o); err != nil {
		return err
	}
	p, err := a.load(o)
	if err != nil {
		return err
	}
	var selectors []spec.Selector
	for _, id := range ids {
		selectors = append(selectors, spec.Selector{Text: id, Where: "--drop"})
	}
	dropped, err := p.Select(selectors)
	if err != nil {
		return err
	}
	sub := p.Instructions.All()
	sub.MarkAll(dropped, false)
	patch, err := prune.Make(p.PatchDir(), p.Instructions, sub)
	if err != nil {
		return err
	}
	review := p.Review(patch, dropped)
	patch.Warnings = slices.Concat(patch.Warnings, review.Pinned, review.Warnings)
	if remains := p.Remains(dropped); remains != "" {
		patch.Warnings = append(patch.Warnings, remains)
	}
	diff, err := patch.DiffWith(removedRecord(o.Dir, review.Removed))
	if err != nil {
		return err
	}
	how := "keepcut ablate --unit " + shell.Quote(ids[0])
	dropsRoot := slices.ContainsFunc(p.Instructions.Files, func(f *instruction.File) bool { return f.IsRoot() && dropped.CoversFile(f) })
	if len(ids) > 1 || dropsRoot {
		for i, id := range ids {
			ids[i] = plainjson.String(id)
		}
		how = fmt.Sprintf("add `arms: {lean: {drop: [%s]}}` to keepcut.yaml, then keepcut run --arm full,lean", strings.Join(ids, ", "))
	}
	if patch.Dir != o.Dir {
		how += " --instructions " + shell.Quote(input.Display(patch.Dir))
	}
	return a.printPatch(diff, []string{"Untested: no trial supports this cut.", "To test it: " + how}, patch)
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
	review, reviewErr := a.reviewRun(run, o, v)
	evidence := prune.Evidence{
		Certified:  v.Conclusion.Certified,
		Rehearsed:  run.Plan.Rehearsed,
		ProjectErr: reviewErr,
		Changed:    append(v.Patch.Stale(), review.added...),
		Pinned:     review.Pinned,
		Untested:   review.Untested,
	}
	v.Patch.Warnings = append(v.Patch.Warnings, review.Warnings...)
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
		return a.writePatch(v.Patch, record, run.Plan.Run)
	}
	diff, err := v.Patch.DiffWith(record)
	if err != nil { // the files have changed, so show the diff that the run stored
		diff = v.Diff
	}
	return a.printPatch(diff, append([]string{evidence.Label(run.Plan.Run)}, v.Caveats()...), v.Patch)
}

func removedRecord(projectDir string, selectors []string) prune.Record {
	return prune.Record{ProjectDir: projectDir, File: config.RemovedFileName, Header: config.RemovedHeader, Selectors: selectors}
}

// writePatch applies a patch, and lists the files that it changed.
func (a *app) writePatch(patch *prune.Patch, record prune.Record, run string) error {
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
	return errors.Join(err, term.Warnings(a.stderr, a.log, patch.Warnings))
}

// printPatch prints a diff below its labels. They are comments, which git apply ignores, so they stay with the patch.
func (a *app) printPatch(diff string, labels []string, patch *prune.Patch) error {
	var header strings.Builder
	for _, label := range labels {
		header.WriteString("# " + term.Plain(label) + "\n")
	}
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
		fmt.Fprint(a.stderr, header.String()) // stdout is redirected, so the user would not see the labels
	}
	_, err := io.WriteString(os.Stdout, a.redactor.String(header.String())+text)
	return errors.Join(err, term.Warnings(a.stderr, a.log, warnings))
}
