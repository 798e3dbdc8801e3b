package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/report/atif"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// Trajectories visits a run's trials in order, holding one trace at a time.
func Trajectories(run *store.Run, d *result.Document, visit func(trial int, t *atif.Trajectory) error) error {
	records, err := run.InOrder()
	if err != nil {
		return err
	}
	for _, r := range records {
		var t *trace.Trace
		if r.Trace != "" {
			if err := run.Blob(r.Trace, &t); err != nil {
				return fmt.Errorf("the trace of trial %d: %w", r.ID, err)
			}
		}
		if err := visit(r.ID, atif.New(run.Plan, d.Complete, r, t)); err != nil {
			return err
		}
	}
	return nil
}

// ATIF prints a line of JSON for each trial.
func ATIF(w io.Writer, run *store.Run, d *result.Document) error {
	return Trajectories(run, d, func(_ int, t *atif.Trajectory) error {
		var indented, line bytes.Buffer
		if err := term.JSON(&indented, t); err != nil {
			return err
		}
		if err := json.Compact(&line, indented.Bytes()); err != nil {
			return err
		}
		_, err := w.Write(append(line.Bytes(), '\n'))
		return err
	})
}
