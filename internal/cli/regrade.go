package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/conduct"
	"github.com/keepcut/keepcut/internal/store"
)

func (a *app) regradeCommand() *cobra.Command {
	var f trialFlags
	cmd := &cobra.Command{
		Use:   "regrade [RUN]",
		Short: "Apply today's graders to a stored run",
		Long: `Grades a stored run's trials again, into a new run, and starts no agent. A grader that has not
changed keeps its finding. One that has, and needs what was not stored, is soft on every trial.
A model grader that has changed, or got no verdict, is asked again after a plan and a yes.
The new run has the gates of the old one, and ends with the same files and exit codes as run.`,
		Example: "  keepcut regrade\n  keepcut regrade 20260105-101500-k3xq --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := findRun(args, "")
			if err != nil {
				return err
			}
			if err := locate(&f.Options); err != nil {
				return err
			}
			return a.regrade(cmd.Context(), f, run)
		},
	}
	cmd.Flags().StringVar(&f.Out, "out", "", "store the new run under `DIR` (default .keepcut/runs)")
	cmd.Flags().StringVar(&f.run.AggregateDir, "output-dir", "", "also write aggregate-result.json to `DIR`")
	cmd.Flags().BoolVar(&f.run.JSON, "json", false, "print one JSON document on stdout")
	cmd.Flags().BoolVarP(&f.run.Yes, "yes", "y", false, "do not ask before judges are called")
	cmd.Flags().StringVar(&f.JudgeModel, "judge-model", "", "the `model` for model graders")
	cmd.Flags().Var(dollars{&f.run.Limits.Budget}, "budget", "spend at most this many `USD` on judges (default: budget_usd)")
	return cmd
}

func (a *app) regrade(ctx context.Context, f trialFlags, from *store.Run) error {
	if from.Plan.Command != "run" {
		return fmt.Errorf("the run %s is an ablation or a certification, whose trials were chosen by the old graders' outcomes, "+
			"so no verdict can come of grading them again; run keepcut %s", from.Plan.Run, from.Plan.Command)
	}
	f.CasesOptional = true
	for _, c := range from.Plan.Cases {
		path := filepath.Join(f.Dir, c.Path)
		if _, err := os.Stat(path); err == nil {
			f.Paths = append(f.Paths, path)
		}
	}
	loaded, err := a.load(f.Options)
	if err != nil {
		return err
	}
	return conduct.Regrade(ctx, a.console(), loaded, from, a.runOptions(f))
}
