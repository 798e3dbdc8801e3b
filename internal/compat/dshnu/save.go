package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/harness/dsh"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// A sample is a trial as dsh-nu's runner kept it.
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
	// The rest tell scan what Stdout lacks.
	Outcome    spec.Outcome `json:"outcome"`
	Bounded    bool         `json:"bounded,omitempty"`
	Incomplete bool         `json:"incomplete,omitempty"`
}

// teaching writes the summary and the samples of a teaching run beside its own files.
func (a *app) teaching(run *store.Writer, doc *result.Document) error {
	p := run.Plan
	if !p.Teaching {
		return nil
	}
	summary, err := result.NewSummary(&run.Run, func(row result.SummaryRow, r spec.Record, t *trace.Trace) error {
		t.Summary = r.Last().Summary
		for _, c := range t.Calls() {
			if c.Result != nil && registry.InfersExit(r.Harness) {
				// The sample states only the exit codes that the log did.
				c.Result.Exit = banner.Read(c.Result.Text).Exit
			}
		}
		s := sample{
			Schema:       spec.Schema,
			Label:        result.Label(p),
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
			Incomplete:   r.Trace == "" || !t.Bounded && t.Unseen(trace.Bash, false) != "",
		}
		if r.Workspace != "" {
			s.Workspace = &r.Workspace
		}
		return saveJSON(run, fmt.Sprintf("samples/%s/%s/sample-%d.json", folderName(r.Case), folderName(result.ArmName(p, r.Cell)), r.Repeat), s)
	})
	if err == nil {
		err = errors.Join(saveJSON(run, "summary.json", summary), run.SaveText("summary.md", []byte(report.SummaryMarkdown(summary, doc))))
	}
	if err == nil {
		fmt.Fprintf(
			a.stderr,
			"\nSummary: %s, with summary.json and samples/ beside it\n",
			report.Plain(input.Display(filepath.Join(run.Dir, "summary.md"))),
		)
	}
	return err
}

func saveJSON(run *store.Writer, name string, v any) error {
	var data strings.Builder
	if err := report.JSON(&data, v); err != nil {
		return err
	}
	return run.SaveText(name, []byte(data.String()))
}

// folderName makes a name into one folder's, a different one for each name.
func folderName(name string) string {
	const longest = 200
	name = strings.NewReplacer("%", "%25", "/", "%2F").Replace(name)
	if strings.HasPrefix(name, ".") {
		name = "%2E" + name[1:]
	}
	if len(name) > longest {
		return strings.ToValidUTF8(name[:longest], "") + "-" + string(spec.Hash([]byte(name)))[:12]
	}
	return name
}
