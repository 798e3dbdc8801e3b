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
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

func (a *app) pruneCommand() *cobra.Command {
	var write bool
	var drop []string
	o := plan.Options{NoCases: true}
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
	harnessFlags(cmd.Flags(), &o)
	sourceFlags(cmd.Flags(), &o)
	return cmd
}

func (a *app) pruneChosen(o plan.Options, ids []string) error {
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
	diff, err := diffWithRecord(patch, o.Dir, review.Removed)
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

func (a *app) pruneRun(run *store.Run, o plan.Options, write bool) error {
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
	var doubts []string
	if !v.Conclusion.Certified {
		doubts = append(doubts, "the set was not certified")
	}
	if run.Plan.Rehearsed {
		doubts = append(doubts, "the run was rehearsed, so no real model has been tested")
	}
	if err := locate(&o); err != nil {
		return err
	}
	review, err := a.reviewRun(run, o, v)
	if err != nil {
		doubts = append(doubts, "today's pins and harnesses could not be read ("+strings.Join(strings.Fields(err.Error()), " ")+")")
	}
	if stale := append(v.Patch.Stale(), review.added...); len(stale) > 0 {
		doubts = append(doubts, "the instructions have changed since the run ("+strings.Join(stale, ", ")+")")
	}
	doubts = slices.Concat(doubts, review.Pinned, review.Untested)
	v.Patch.Warnings = append(v.Patch.Warnings, review.Warnings...)
	switch {
	case write && len(doubts) > 0:
		again := "keepcut ablate again"
		if len(review.Untested) > 0 {
			again += " without --harness"
		}
		return fmt.Errorf("not written: %s. Run %s, or review the patch that keepcut prune prints", strings.Join(doubts, "; "), again)
	case len(v.Patch.Changes) == 0:
		fmt.Fprintf(a.stderr, "The run %s removes nothing.\n", run.Plan.Run)
		return nil
	case write:
		return a.writePatch(v.Patch, o.Dir, run.Plan.Run, review.Removed)
	}
	labels := []string{fmt.Sprintf("Certified by the run %s.", run.Plan.Run)}
	if len(doubts) > 0 {
		labels = []string{fmt.Sprintf("From the run %s, but %s.", run.Plan.Run, strings.Join(doubts, "; "))}
	}
	diff, err := diffWithRecord(v.Patch, o.Dir, review.Removed)
	if err != nil {
		diff = v.Diff
	}
	return a.printPatch(diff, labels, v.Patch)
}

// printPatch puts the labels where git apply ignores them, so that they stay with the patch.
func (a *app) printPatch(diff string, labels []string, patch *prune.Patch) error {
	var b strings.Builder
	for _, label := range labels {
		b.WriteString("# " + term.Plain(label) + "\n")
	}
	warnings := patch.Warnings
	// A patch must match the files to the byte, so what only looks like a key stays.
	text := a.redactor.Exact().String(diff)
	if text != diff {
		warnings = append(
			warnings,
			"your instructions hold a secret, which is redacted here, so git apply will refuse the patch; remove the secret",
		)
	}
	if a.out.Width > 0 {
		text = a.redactor.String(term.PlainLines(strings.ReplaceAll(text, "\r\n", "\n")))
	} else if a.log.Width > 0 {
		fmt.Fprint(a.stderr, b.String()) // the patch is going where nobody reads it
	}
	_, err := io.WriteString(os.Stdout, a.redactor.String(b.String())+text)
	return errors.Join(err, term.Warnings(a.stderr, a.log, warnings))
}
