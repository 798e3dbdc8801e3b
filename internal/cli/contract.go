package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// contracts writes the results of a contract suite beside the run's own.
func (a *app) contracts(run *store.Writer, doc *result.Document) error {
	if !run.Plan.Contracts {
		return nil
	}
	trials, err := result.Trajectories(&run.Run)
	if err != nil {
		return err
	}
	results, err := report.ContractResults(run.Plan, trials)
	err = errors.Join(
		err,
		run.SaveText("results.yaml", results),
		run.SaveText("matrix.md", []byte(report.ContractMatrix(run.Plan, doc.Cells))),
	)
	for _, t := range trials {
		err = errors.Join(err, saveJSON(run, fmt.Sprintf("traces/%d.json", t.Trial), t))
	}
	if err == nil {
		fmt.Fprintf(
			a.stderr,
			"\nContracts: %s, with results.yaml and traces/ beside it\n",
			report.Plain(input.Display(filepath.Join(run.Dir, "matrix.md"))),
		)
	}
	return err
}

// contractGate fails a contract suite unless every trial of its first arm passed.
func contractGate(p spec.Plan, doc *result.Document) error {
	if !p.Contracts || !p.Shard.Whole() {
		return nil
	}
	var failed, soft []string
	for _, c := range doc.Cells {
		switch name := c.Case + " on " + c.Harness; {
		case c.Arm != p.Current():
		case c.Fail > 0:
			failed = append(failed, name)
		case c.Soft > 0:
			soft = append(soft, name)
		}
	}
	if failed != nil {
		return exitError{exitFault, errors.New("failed: " + strings.Join(slices.Compact(failed), ", "))}
	}
	if soft != nil {
		return exitError{exitIncomplete, errors.New("soft, so neither a pass nor a fail: " + strings.Join(slices.Compact(soft), ", "))}
	}
	return nil
}
