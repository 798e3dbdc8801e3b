package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/conduct"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/workspace"
)

func (a *app) cleanCommand() *cobra.Command {
	var o project.Options
	var age time.Duration
	cmd := &cobra.Command{
		Use:   "clean",
		Short: "Remove old workspaces",
		Long: `Removes the workspaces that failed trials and dry runs left, and any slot that a crash left behind.
Results, traces and changed files stay, and a run that is in progress is not touched.`,
		Example: "  keepcut clean\n  keepcut clean --older-than 168h",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := locate(&o); err != nil {
				return err
			}
			return a.clean(o, time.Now().Add(-age))
		},
	}
	cmd.Flags().Var(duration{&age, ""}, "older-than", "spare what is newer than this `time`")
	cmd.Flags().StringVar(&o.Out, "out", "", "look for runs under `DIR` (default .keepcut/runs)")
	return cmd
}

func (a *app) clean(o project.Options, before time.Time) (err error) {
	removed := 0
	for _, run := range store.List(o.Out) {
		if run.Plan.Created.Before(before) {
			n, runErr := run.RemoveWorkspaces()
			removed += n
			err = errors.Join(err, runErr)
		}
	}
	dry := conduct.DryRunDir(o.Dir)
	if info, statErr := os.Stat(dry); statErr == nil && info.ModTime().Before(before) {
		built, _ := filepath.Glob(filepath.Join(dry, "*", "*")) // only for the count
		removed += len(built)
		err = errors.Join(err, process.RemoveAll(dry))
	}
	root, rootErr := workspace.Root(a.host["HOME"], o.Dir)
	if rootErr == nil {
		var n int
		n, rootErr = workspace.Sweep(root)
		removed += n
	}
	fmt.Fprintf(a.stdout, "Removed %s.\n", term.Count(removed, "workspace"))
	return errors.Join(err, rootErr)
}
