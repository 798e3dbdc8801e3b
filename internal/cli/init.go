package cli

import (
	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/tool/starter"
	"github.com/keepcut/keepcut/internal/tool/starter/history"
)

func (a *app) initCommand() *cobra.Command {
	o := project.Options{CasesOptional: true}
	var skill bool
	var past history.Options
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a configuration, and cases from your rules or your commits",
		Long: `Writes keepcut.yaml, and a starter case for each common rule that it finds in your
instructions. It calls no model and overwrites nothing, so it is safe to run again.`,
		Example: `  keepcut init
  keepcut init --skill   # also teach your agent to write cases`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := locate(&o); err != nil {
				return err
			}
			if cmd.Flags().Changed("history") || past.Test != "" {
				return history.Init(cmd.Context(), a.stdout, a.load, o, past)
			}
			return starter.Init(a.stdout, a.load, o, skill)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	harnessFlags(flags, &o)
	flags.BoolVar(&skill, "skill", false, "install a skill with which your agent writes cases")
	flags.IntVar(&past.Count, "history", 0, "write `N` cases from the repository's commits instead")
	flags.StringVar(&past.Test, "test", "", "with --history: the `COMMAND` that runs a commit's tests")
	cmd.MarkFlagsMutuallyExclusive("skill", "history")
	return cmd
}
