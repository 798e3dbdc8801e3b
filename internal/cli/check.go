package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/tool/check"
	"github.com/keepcut/keepcut/internal/tool/weigh"
)

func (a *app) checkCommand() *cobra.Command {
	o := project.Options{CasesOptional: true}
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Find faults in cases and arms before they cost money",
		Long: `Finds what would make a paid run void: a case that an idle agent passes, a fixture that
fails, a guard that matches nothing, arms that the model cannot tell apart, a CLI that is not
ready. It calls no model, and exits 1 on a fault. It first says what could get a verdict.`,
		Example: `  keepcut check
  keepcut check evals/new-case`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			o.Paths = paths
			if err := locate(&o); err != nil {
				return err
			}
			return a.check(cmd.Context(), o, asJSON)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	caseFlags(flags, &o)
	flags.Var(list{&o.Arms}, "arm", "the `arms` to check (default: the configuration's, else full,bare)")
	harnessFlags(flags, &o)
	splitFlag(flags, &o)
	sourceFlags(flags, &o)
	pluginFlags(flags, &o)
	flags.BoolVar(&asJSON, "json", false, "print one JSON document on stdout")
	flags.SetNormalizeFunc(aliases)
	return cmd
}

func (a *app) check(ctx context.Context, o project.Options, asJSON bool) error {
	loaded, err := a.load(o)
	if err != nil {
		return err
	}
	if err := plan.CheckScaffolds(loaded); err != nil {
		return err
	}
	// A selector that matches nothing does not stop the checks, which report it as a fault.
	p, err := plan.Survey(loaded)
	_, badSelector := errors.AsType[*instruction.NoMatchError](err)
	if p == nil || (err != nil && !badSelector) {
		return err
	}
	lab, err := lab.OpenFor(p, weigh.Workers)
	if err != nil {
		return err
	}
	defer lab.Close()
	if err := lab.Prepare(ctx); err != nil {
		return exitError{exitFault, err}
	}
	doc, err := check.All(ctx, p, lab)
	if err != nil {
		return err
	}
	err = term.Warnings(a.stderr, a.log, p.Warnings)
	if asJSON {
		err = errors.Join(err, term.JSON(a.stdout, doc))
	} else {
		err = errors.Join(err, check.Print(a.stdout, a.out, doc, check.Next(doc, loaded)))
	}
	if err == nil && len(doc.Faults) > 0 {
		return exitError{exitFault, errAlreadyPrinted}
	}
	return err
}
