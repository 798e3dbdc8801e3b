package cli

import (
	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/plan"
)

func (a *app) certifyCommand() *cobra.Command {
	var f trialFlags
	q := plan.Question{Edit: true}
	cmd := &cobra.Command{
		Use:   "certify [PATH...]",
		Short: "Prove that an edit of the instructions is safe, or better (paid)",
		Long: `Compares the instructions on disk with those at a git ref, on the cases and rule graders that
guard what changed. It prints the plan, asks before it spends, and stops as soon as it knows.
It exits 0 for certified or better, 1 for worse, and 3 for undecided.`,
		Example: "  keepcut certify --list\n  keepcut certify --against main --budget 30",
		RunE:    func(cmd *cobra.Command, paths []string) error { return a.search(cmd, paths, &f, &q, nil) },
	}
	cmd.Flags().StringVar(&f.Against, "against", "HEAD", "compare with the instructions at a git `REF`")
	searchFlags(cmd, &f, &q)
	return cmd
}
