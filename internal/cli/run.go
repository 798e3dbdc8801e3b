package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/conduct"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/store"
)

func (a *app) runCommand() *cobra.Command {
	var f trialFlags
	var threshold float64
	var setup bool
	cmd := &cobra.Command{
		Use:   "run [PATH...]",
		Short: "Compare sets of instructions on your cases",
		Long: `Runs every case under every arm, a fixed number of times, and says which differences
the evidence supports. It prints the plan and asks before it spends anything.

PATH is a case file or a folder of cases (default: evals). The built-in arms are full,
no-top3, no-rules and bare. The first arm is the one that the others are compared with.`,
		Example: `  keepcut run --list                      # the cases and the plan; free
  keepcut run --rehearse                  # the real CLI, a scripted model; free
  keepcut run --arm full,bare --runs 6 -j 2 --budget 30
  keepcut run --failed                    # only what did not pass last time
  keepcut run --shard 2/4 --yes           # a quarter of the plan; keepcut report merges the parts
  keepcut run --against main --changed --runs 6 --fail-on regression`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := f.complete(cmd, paths); err != nil {
				return err
			}
			if setup {
				return a.setup(cmd.Context(), f)
			}
			if !(threshold >= 0 && threshold <= 1) { // NaN fails both tests
				return errors.New("--threshold is a score; give a number from 0 to 1")
			}
			if f.Ablation != "" && len(f.Arms) > 0 {
				return errors.New("--ablation and --arm both choose the arms; give one")
			}
			if cmd.Flags().Changed("against") && f.Against == "" {
				return errors.New("--against is empty; give a branch, a tag or a commit")
			}
			if f.Changed && f.Against == "" {
				f.Against = "HEAD"
			}
			return a.run(cmd.Context(), f)
		},
	}
	cmd.Flags().Var(list{&f.Arms}, "arm", "the `arms` to compare (default: the configuration's, else full,bare)")
	cmd.Flags().Var(count{&f.Runs}, "runs", "repeat each case `N` times (default: the case's own, else 3)")
	splitFlag(cmd.Flags(), &f.Options)
	f.register(cmd)
	cmd.Flags().Lookup("shard").Hidden = a.remote != nil
	cmd.Flags().StringVar(&f.failed, "failed", "", "run only what did not pass in the latest run, or in the `RUN` named")
	cmd.Flags().Lookup("failed").NoOptDefVal = store.Latest
	cmd.Flags().StringVar(&f.Against, "against", "", "compare the working tree's instructions with those at a git `REF`")
	cmd.Flags().BoolVar(&f.Changed, "changed", false, "only the cases that guard what differs from that ref (default HEAD)")
	cmd.Flags().
		Var(choice{&f.FailOn, []string{"regression"}}, "fail-on", "with `regression`, exit 1 if an arm is shown to be worse than the first")
	cmd.Flags().
		Var(choice{&f.Ablation, []string{plan.AblationNone, plan.AblationBoth}}, "ablation", "for a plugin or a skill, the `mode`: none, or with-without")
	cmd.Flags().Float64Var(&threshold, "threshold", 0, "exit 1 if a case's `score` in the first arm is below this")
	cmd.Flags().StringVar(&f.run.AggregateDir, "output-dir", "", "also write aggregate-result.json to `DIR`")
	cmd.Flags().BoolVar(&setup, "setup", false, "run the configuration's setup command, and no trial")
	// These ask `claude plugin eval` for what keepcut does anyway.
	for _, name := range []string{"trust-plugin", "no-publish", "no-scaffold", "keep-temp"} {
		cmd.Flags().Bool(name, false, "")
		cmd.Flags().Lookup(name).Hidden = true
	}
	return cmd
}

func (a *app) run(ctx context.Context, f trialFlags) error {
	if err := a.shardable(f); err != nil {
		return err
	}
	release, err := a.holdFiles(ctx, f.Dir)
	if err != nil {
		return err
	}
	defer release()
	project, err := a.load(f.Options)
	if err != nil {
		return err
	}
	return conduct.Run(ctx, a.console(), project, a.runOptions(f))
}
