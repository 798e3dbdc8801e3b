package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A listing is the JSON of --list and --dry-run.
type listing struct {
	Schema    int                `json:"schema"`
	Trials    int                `json:"trials"`
	Rehearsed bool               `json:"rehearsed"`
	Arms      []string           `json:"arms"`
	ArmFiles  []spec.PlannedArm  `json:"arm_files"`
	Cases     []spec.PlannedCase `json:"cases"`
	Units     []spec.PlannedUnit `json:"units"`
	Rows      []spec.Row         `json:"rows"`
	CostLow   float64            `json:"cost_low_usd"`
	CostHigh  float64            `json:"cost_high_usd"`
	Against   *spec.Against      `json:"against,omitempty"`
	Built     []built            `json:"workspaces,omitempty"`
}

type built struct {
	spec.Cell
	Dir string `json:"dir"`
}

// preview serves --list and --dry-run, which need no CLI and no login.
func (s *session) preview(ctx context.Context) error {
	a := s.app
	f := s.flags
	j := s.job
	offer := s.offer
	stored := j.plan.Stored
	doc := listing{
		Schema: spec.Schema, Trials: j.trials, Rehearsed: stored.Rehearsed,
		ArmFiles: stored.Arms, Cases: stored.Cases, Units: stored.Units, Rows: stored.Rows, Against: stored.Against,
	}
	for _, arm := range stored.Arms {
		doc.Arms = append(doc.Arms, arm.Name)
	}
	if !offer.Free {
		doc.CostLow = float64(doc.Trials) * offer.Price.Low
		doc.CostHigh = float64(doc.Trials) * offer.Price.High
	}
	err := term.Warnings(a.stderr, a.log, j.plan.Warnings)
	if !f.json {
		err = errors.Join(err, j.show(a.stdout, a.out, offer))
	}
	if f.dryRun && err == nil {
		doc.Built, err = buildAll(ctx, j.plan, s.lab)
	}
	if f.json {
		return errors.Join(err, term.JSON(a.stdout, doc))
	}
	if len(doc.Built) > 0 {
		fmt.Fprintf(a.stdout, "\nBuilt %s, and ran no agent:\n", term.Count(len(doc.Built), "workspace"))
	}
	for _, b := range doc.Built {
		fmt.Fprintf(a.stdout, "  %s\n", term.Plain(input.Display(b.Dir)))
	}
	return err
}

// buildAll builds the workspace of each cell, in place of those of the last dry run.
func buildAll(ctx context.Context, p *plan.Plan, lab *plan.Lab) (all []built, err error) {
	root := dryRunDir(p.Config.Dir)
	if err := errors.Join(lab.Prepare(ctx), process.RemoveAll(root), store.MakePrivate(root)); err != nil {
		return nil, err
	}
	used := map[string]bool{}
	for _, row := range p.Stored.Rows {
		if !slices.ContainsFunc(p.Suite, func(c spec.Case) bool { return c.Name == row.Case }) {
			continue // a variant that a search makes of a case
		}
		for _, arm := range p.Stored.Arms {
			if row.Arms != nil && !p.Stored.Has(row, arm.Name) {
				continue
			}
			dir := filepath.Join(root, store.FolderName(row.Case), store.FolderName(arm.Name))
			if len(p.InUse) > 1 {
				dir += "-" + store.FolderName(row.Harness)
			}
			if cell := row.Cell(arm.Name); !used[dir] {
				used[dir] = true
				if buildErr := lab.Build(ctx, p.Spec(spec.Order{ID: 1, Cell: cell, Repeat: 1}), dir); buildErr != nil {
					err = errors.Join(err, fmt.Errorf("%s: in the arm %s, %w", input.Display(p.Case(row.Case).Path), arm.Name, buildErr))
					break
				}
				all = append(all, built{cell, dir})
			}
		}
	}
	return all, err
}

func dryRunDir(project string) string { return filepath.Join(project, store.Folder, "dry-run") }
