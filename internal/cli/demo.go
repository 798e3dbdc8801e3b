package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
	"github.com/keepcut/keepcut/internal/tool/audit"
	"github.com/keepcut/keepcut/internal/tool/starter/demo"
)

func (a *app) demoCommand() *cobra.Command {
	var f trialFlags
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Do the whole job on a built-in example, with no key and no CLI",
		Long: `Runs keepcut on a small built-in project, in a new temporary folder.
Its logs are made up and its model is scripted, so it needs no key and no agent CLI, and costs nothing.
It ends with the path of its report, an HTML page.`,
		Example: "  keepcut demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := os.MkdirTemp("", "keepcut-demo-")
			if err != nil {
				return err
			}
			if err := demo.Write(dir); err != nil {
				return err
			}
			if f.Dir, err = config.Root(dir); err != nil {
				return err
			}
			f.Seed = 1
			f.Runs = 8
			f.run.Limits.Jobs = 2
			f.run.Quiet = true
			if err := locate(&f.Options); err != nil {
				return err
			}
			fmt.Fprintf(a.stderr, "A demo of keepcut on the example in %s.\n", f.Dir)
			fmt.Fprint(a.stderr, "Its model is scripted; the workspaces, tools, graders and statistics are real.\n\n")
			return a.demo(cmd.Context(), f)
		},
	}
	cmd.Flags().BoolVar(&f.run.JSON, "json", false, "print one JSON document on stdout")
	return cmd
}

func (a *app) demo(ctx context.Context, f trialFlags) error {
	question := plan.Question{Margin: ablate.DefaultMargin}
	if f.run.JSON {
		return a.ablate(ctx, f, question, nil)
	}
	logs := filepath.Join(f.Dir, "made-up-logs")
	if err := demo.WriteLogs(f.Dir, logs); err != nil {
		return err
	}
	fmt.Fprint(a.stdout, "$ keepcut audit --logs made-up-logs   # these conversations are made up\n")
	if err := a.audit(ctx, auditFlags{project: f.Options, audit: audit.Options{Logs: []string{logs}}, format: formatText}); err != nil {
		return err
	}
	fmt.Fprint(a.stdout, "\n$ keepcut run --runs 8\n")
	if err := a.run(ctx, f); err != nil {
		return err
	}
	fmt.Fprint(a.stdout, "\n$ keepcut ablate\n")
	if err := a.ablate(ctx, f, question, nil); err != nil {
		return err
	}
	fmt.Fprint(a.stdout, "\n$ keepcut prune\n")
	run, err := store.Find(f.Out, store.Latest, "ablate")
	if err != nil {
		return err
	}
	if err := a.pruneRun(run, f.Options, false); err != nil {
		return err
	}
	doc, err := result.Build(run)
	if err != nil {
		return err
	}
	path, err := a.savePage(run, doc)
	if err == nil {
		fmt.Fprintf(a.stdout, "\nThe verdicts and every trial behind them, as a page for a browser:\n%s\n", term.Plain(path))
	}
	return err
}
