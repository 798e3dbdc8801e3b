package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/store"
)

func (a *app) runsCommand() *cobra.Command {
	var o project.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List the stored runs, newest first",
		Example: `  keepcut runs
  keepcut runs --out nightly --json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			info, err := os.Stat(o.Out)
			holdsRuns := err == nil && info.IsDir() && !store.IsRun(o.Out)
			if o.Out != "" && !holdsRuns {
				return fmt.Errorf("--out %s is not a folder of runs; name the one that keepcut run --out was given", o.Out)
			}
			if err := locate(&o); err != nil {
				return err
			}
			listing, err := result.List(o.Out)
			if err != nil {
				return err
			}
			if asJSON {
				return term.JSON(a.stdout, listing)
			}
			return report.Runs(a.stdout, a.out, listing)
		},
	}
	cmd.Flags().StringVar(&o.Out, "out", "", "list the runs in `DIR` (default: .keepcut/runs)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON document on stdout")
	return cmd
}
