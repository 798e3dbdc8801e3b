package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/conduct"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/tool/probe"
)

func (a *app) runCommand() *cobra.Command {
	var f trialFlags
	var threshold float64
	var setup bool
	cmd := &cobra.Command{
		Use:   "run [PATH...]",
		Short: "Compare sets of instructions on your cases (paid)",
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
			if !(threshold >= 0 && threshold <= 1) { // also true for NaN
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
	flags := cmd.Flags()
	flags.Var(list{&f.Arms}, "arm", "the `arms` to compare (default: the configuration's, else full,bare)")
	flags.Var(count{&f.Runs}, "runs", "repeat each case `N` times (default: the case's own, else 3)")
	splitFlag(flags, &f.Options)
	f.register(cmd)
	flags.Lookup("shard").Hidden = a.remote != nil
	flags.StringVar(&f.failed, "failed", "", "run only what did not pass in the latest run, or in the `RUN` named")
	flags.Lookup("failed").NoOptDefVal = store.Latest
	flags.StringVar(&f.Against, "against", "", "compare the working tree's instructions with those at a git `REF`")
	flags.BoolVar(&f.Changed, "changed", false, "only the cases that guard what differs from that ref (default HEAD)")
	flags.Var(choice{&f.FailOn, []string{"regression"}}, "fail-on",
		"with `regression`, exit 1 if an arm is shown to be worse than the first")
	flags.Var(choice{&f.Ablation, []string{project.AblationNone, project.AblationBoth}}, "ablation",
		"for a plugin or a skill, the `mode`: none, or with-without")
	flags.Float64Var(&threshold, "threshold", 0, "exit 1 if a case's `score` in the first arm is below this")
	flags.StringVar(&f.run.AggregateDir, "output-dir", "", "also write aggregate-result.json to `DIR`")
	flags.BoolVar(&setup, "setup", false, "run the configuration's setup command, and no trial")
	// These flags of `claude plugin eval` ask for what keepcut does anyway, so they are accepted and ignored.
	for _, name := range []string{"trust-plugin", "no-publish", "no-scaffold", "keep-temp"} {
		flags.Bool(name, false, "")
		flags.Lookup(name).Hidden = true
	}
	return cmd
}

func (a *app) run(ctx context.Context, f trialFlags) error {
	if err := a.checkShardFlags(f); err != nil {
		return err
	}
	// Keep probe --ablate from moving a file aside while trials are planned and run.
	release, err := probe.Hold(ctx, f.Dir, a.say)
	if err != nil {
		return err
	}
	defer release()
	loaded, err := a.load(f.Options)
	if err != nil {
		return err
	}
	return conduct.Run(ctx, a.console(), loaded, a.runOptions(f))
}
