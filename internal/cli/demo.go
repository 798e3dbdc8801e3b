package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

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
		Short: "Go through the journey on an example, with no key and no agent CLI",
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
			f.Seed = 4
			f.run.Limits.Jobs = 2
			f.run.Quiet = true
			if err := locate(&f.Options); err != nil {
				return err
			}
			if f.run.JSON {
				return a.ablate(cmd.Context(), f, plan.Question{Margin: ablate.DefaultMargin}, nil)
			}
			tour, err := a.tour(cmd.Context(), f)
			if err != nil {
				return err
			}
			return tour.Print(a.stdout, a.out)
		},
	}
	cmd.Flags().BoolVar(&f.run.JSON, "json", false, "print one JSON document on stdout")
	return cmd
}

// tour takes the example through the journey. It keeps the commands' results, and shows none of their output.
func (a *app) tour(ctx context.Context, f trialFlags) (tour demo.Tour, err error) {
	tour.Dir = f.Dir
	if err := errors.Join(demo.Commit(f.Dir), demo.WriteLogs(f.Dir)); err != nil {
		return tour, err
	}
	var weights bytes.Buffer
	silent := &app{stdin: a.stdin, stdout: &weights, stderr: io.Discard, host: a.host, redactor: a.redactor}
	if err := silent.weigh(ctx, weighFlags{Options: f.Options, json: true}, nil); err != nil {
		return tour, err
	}
	if err := json.Unmarshal(weights.Bytes(), &tour.Weights); err != nil {
		return tour, err
	}
	silent.stdout = io.Discard
	asAudit := f.Options
	asAudit.EveryCLI = true
	loaded, err := silent.load(asAudit)
	if err != nil {
		return tour, err
	}
	tour.Audit, err = audit.Run(ctx, loaded, audit.Options{Logs: []string{filepath.Join(f.Dir, demo.LogsFolder)}})
	if err != nil {
		return tour, err
	}
	run, ablation, err := silent.demoSearch(ctx, f, "ablate")
	if err != nil {
		return tour, err
	}
	tour.Ablation = ablation
	tour.Page, err = silent.savePage(f.Options, run, ablation)
	if err != nil {
		return tour, err
	}
	f.Against = "HEAD"
	err = demo.WithShorterRule(f.Dir, func() (err error) {
		_, tour.Certificate, err = silent.demoSearch(ctx, f, "certify")
		return err
	})
	return tour, err
}

// demoSearch carries out the command ablate or certify, and returns its stored run and its result.
func (a *app) demoSearch(ctx context.Context, f trialFlags, command string) (*store.Run, *result.Document, error) {
	question := plan.Question{Margin: ablate.DefaultMargin, Edit: command == "certify"}
	if err := a.ablate(ctx, f, question, nil); err != nil {
		return nil, nil, err
	}
	run, err := store.Find(f.Out, store.Latest, command)
	if err != nil {
		return nil, nil, err
	}
	doc, err := result.Build(run)
	return run, doc, err
}
