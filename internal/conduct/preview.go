package conduct

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/conduct/budget"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/matrix"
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
	Built     []builtWorkspace   `json:"workspaces,omitempty"`
	// Questions and Instead are set only for an ablation. Instead is the command to run if the caps cannot finish this one.
	Questions []budget.Question `json:"questions,omitempty"`
	Instead   string            `json:"instead,omitempty"`
}

type builtWorkspace struct {
	spec.Cell
	Dir string `json:"dir"`
}

// preview serves --list and --dry-run, which need no CLI and no login.
func (s *session) preview(ctx context.Context) error {
	doc := s.listing()
	err := s.warn(s.plan.Warnings)
	if !s.options.JSON {
		err = errors.Join(err, s.showOffer(s.Stdout, s.Out))
	}
	if s.options.DryRun && err == nil {
		doc.Built, err = s.buildWorkspaces(ctx)
	}
	if s.options.JSON {
		return errors.Join(err, term.JSON(s.Stdout, doc))
	}
	if len(doc.Built) > 0 {
		fmt.Fprintf(s.Stdout, "\nBuilt %s, and ran no agent:\n", term.Count(len(doc.Built), "workspace"))
	}
	for _, w := range doc.Built {
		fmt.Fprintf(s.Stdout, "  %s\n", term.Plain(input.Display(w.Dir)))
	}
	return err
}

func (s *session) listing() listing {
	stored := s.plan.Stored
	doc := listing{
		Schema:    spec.Schema,
		Rehearsed: stored.Rehearsed,
		ArmFiles:  stored.Arms,
		Cases:     stored.Cases,
		Units:     stored.Units,
		Rows:      stored.Rows,
		Against:   stored.Against,
	}
	for _, arm := range stored.Arms {
		doc.Arms = append(doc.Arms, arm.Name)
	}
	if s.search != nil {
		doc.Trials = s.search.offer.Forecast.Median
		doc.Questions = s.search.offer.Advice.Questions
		doc.Instead = s.search.offer.Command
	} else {
		doc.Trials = matrix.Trials(stored)
	}
	if !s.offer.Free {
		doc.CostLow = float64(doc.Trials) * s.offer.Price.Low
		doc.CostHigh = float64(doc.Trials) * s.offer.Price.High
	}
	return doc
}

// buildWorkspaces builds the workspace of each cell, in place of those of the last dry run.
func (s *session) buildWorkspaces(ctx context.Context) ([]builtWorkspace, error) {
	p := s.plan
	root := DryRunDir(p.Project.Config.Dir)
	if err := s.lab.Prepare(ctx); err != nil {
		return nil, err
	}
	if err := process.RemoveAll(root); err != nil {
		return nil, err
	}
	if err := store.MakePrivate(root); err != nil {
		return nil, err
	}
	var built []builtWorkspace
	var errs []error
	seen := map[string]bool{}
	for _, row := range p.Stored.Rows {
		if !slices.ContainsFunc(p.Project.Suite, func(c spec.Case) bool { return c.Name == row.Case }) {
			continue // the row is a variant that a search made of a case
		}
		for _, arm := range p.Stored.Arms {
			if row.Arms != nil && !p.Stored.Has(row, arm.Name) {
				continue
			}
			dir := filepath.Join(root, store.FolderName(row.Case), store.FolderName(arm.Name))
			if len(p.Project.InUse) > 1 {
				dir += "-" + store.FolderName(row.Harness)
			}
			if seen[dir] { // rows that differ only by model share a workspace
				continue
			}
			seen[dir] = true
			cell := row.Cell(arm.Name)
			trial := p.Spec(spec.Order{ID: 1, Cell: cell, Repeat: 1})
			if err := s.lab.Build(ctx, trial, dir); err != nil {
				errs = append(errs, fmt.Errorf("%s: in the arm %s, %w", input.Display(p.Project.Case(row.Case).Path), arm.Name, err))
				break
			}
			built = append(built, builtWorkspace{Cell: cell, Dir: dir})
		}
	}
	return built, errors.Join(errs...)
}

// DryRunDir returns the folder in which --dry-run builds its workspaces.
func DryRunDir(project string) string { return filepath.Join(project, store.Folder, "dry-run") }
