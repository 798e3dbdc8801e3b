package cli

import (
	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/tool/brief"
)

func (a *app) briefCommand() *cobra.Command {
	o := project.Options{CasesOptional: true}
	var request brief.Request
	cmd := &cobra.Command{
		Use:   "brief",
		Short: "Print a task with which your agent writes tests for your rules",
		Long: `Prints a task that any coding agent can carry out with nothing else to read: write rule
graders and cases for the instructions that nothing tests. It calls no model and writes no file.`,
		Example: `  keepcut brief          # give it to your agent: claude "$(keepcut brief)"
  keepcut brief --edit --unit 'CLAUDE.md#testing'`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := locate(&o); err != nil {
				return err
			}
			return brief.Print(a.stdout, a.load, o, request)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(repeated{&request.Units}, "unit", "only the unit or file `ID`; repeat it for several")
	a.completeSelectors(cmd, "unit", &o)
	flags.BoolVar(&request.Edit, "edit", false, "have the agent also correct, shorten, move and reword the instructions")
	flags.BoolVar(&request.Parts, "parts", false, "print only the ids and lines of the units' blocks, paragraphs and items")
	flags.BoolVar(&request.Committed, "committed", false, "as --parts, but of the instructions at HEAD")
	harnessFlags(flags, &o)
	return cmd
}
