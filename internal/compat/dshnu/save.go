// Package dshnu writes a teaching run's result as dsh-nu's runner did: summary.json, summary.md and samples/.
// dsh-nu is a tool that keepcut replaces. A teaching run measures how well an agent learns its shell: the run has a
// shell guard, or a case from dsh-nu's cases.json.
package dshnu

import (
	"bytes"
	"fmt"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/harness/dsh"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// A sample is one trial, in the format of dsh-nu's sample files.
type sample struct {
	Schema       int      `json:"schema"`
	Label        string   `json:"label"`
	Case         string   `json:"case"`
	Arm          string   `json:"arm"`
	Sample       int      `json:"sample"`
	Rehearsed    bool     `json:"rehearsed"`
	Workspace    *string  `json:"workspace"`
	Command      []string `json:"command"`
	Status       *int     `json:"status"`
	Signal       *string  `json:"signal"`
	Milliseconds int      `json:"durationMs"`
	Stdout       string   `json:"stdout"`
	Stderr       string   `json:"stderr"`
	// keepcut adds the fields below, so that scan knows what Stdout leaves out.
	Outcome    spec.Outcome `json:"outcome"`
	Bounded    bool         `json:"bounded,omitempty"`
	Incomplete bool         `json:"incomplete,omitempty"`
}

// SummaryFile is the one of these files that is meant for people.
const SummaryFile = "summary.md"

// Save writes the summary and the samples into the run's folder.
func Save(run *store.Writer, doc *result.Document) error {
	summary, err := newSummary(&run.Run, func(row SummaryRow, r spec.Record, t *trace.Trace) error {
		arm := armName(run.Plan, r.Cell)
		name := fmt.Sprintf("samples/%s/%s/sample-%d.json", store.FolderName(r.Case), store.FolderName(arm), r.Repeat)
		return saveJSON(run, name, newSample(run.Plan, row, r, t))
	})
	if err != nil {
		return err
	}
	if err := saveJSON(run, "summary.json", summary); err != nil {
		return err
	}
	return run.SaveText(SummaryFile, []byte(markdown(summary, doc)))
}

// newSample converts one trial. It modifies the trace.
func newSample(p spec.Plan, row SummaryRow, r spec.Record, t *trace.Trace) sample {
	t.Summary = r.Last().Summary
	for _, c := range t.Calls() {
		if c.Result != nil && registry.InfersExit(r.Harness) {
			// Keep only the exit codes that the log stated, and not those that keepcut inferred.
			c.Result.Exit = banner.Read(c.Result.Text).Exit
		}
	}
	mayLackShellCalls := !t.Bounded && t.Unseen(trace.Bash, false) != ""
	s := sample{
		Schema:       spec.Schema,
		Label:        label(p),
		Case:         r.Case,
		Arm:          r.Arm,
		Sample:       r.Repeat,
		Rehearsed:    p.Rehearsed,
		Command:      []string{r.Harness},
		Status:       row.Status,
		Milliseconds: row.Milliseconds,
		Stdout:       dsh.Print(t),
		Stderr:       row.Error,
		Outcome:      r.Outcome,
		Bounded:      t.Bounded,
		Incomplete:   r.Trace == "" || mayLackShellCalls,
	}
	if r.Workspace != "" {
		s.Workspace = &r.Workspace
	}
	return s
}

func saveJSON(run *store.Writer, name string, v any) error {
	var data bytes.Buffer
	if err := term.JSON(&data, v); err != nil {
		return err
	}
	return run.SaveText(name, data.Bytes())
}
