package cli

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/report/atif"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/store"
)

const (
	formatText = "text"
	formatJSON = "json"
	formatATIF = "atif"
)

// A reportFormat is one way to write a run.
type reportFormat struct {
	name       string
	extensions []string
	// write must not split a line between two writes, or a secret in it would not be redacted.
	write func(io.Writer, *store.Run, *result.Document) error
}

func (a *app) reportFormats() []reportFormat {
	return []reportFormat{
		{formatText, []string{".txt"}, func(w io.Writer, _ *store.Run, d *result.Document) error { return report.Text(w, a.out, d) }},
		{"markdown", []string{".md", ".markdown"}, func(w io.Writer, _ *store.Run, d *result.Document) error { return report.Markdown(w, d) }},
		{formatHTML, []string{".html", ".htm"}, a.writePage},
		{"junit", []string{".xml"}, report.JUnit},
		{formatJSON, []string{".json"}, func(w io.Writer, _ *store.Run, d *result.Document) error { return term.JSON(w, d) }},
		{"yaml", []string{".yaml", ".yml"}, func(w io.Writer, _ *store.Run, d *result.Document) error { return report.YAML(w, d) }},
		{"csv", []string{".csv"}, report.CSV},
		{formatATIF, []string{".jsonl", ".atif"}, report.ATIF},
	}
}

func (a *app) reportCommand() *cobra.Command {
	format := formatText
	var output, out string
	var asJSON, open, gate bool
	cmd := &cobra.Command{
		Use:   "report [RUN...]",
		Short: "Print a run as text, a page or a pull request's description",
		Long: `Prints a stored run again. RUN is an id, a folder, or latest, which is the default.
It can also be an older tool's results/*.jsonl or summary.json.

Several runs, or folders of runs, are merged as the shards of one plan.
So are those in a single folder, if its latest run is a shard.`,
		Example: `  keepcut report
  keepcut report --open
  keepcut report latest --format json --output result.json
  keepcut report --format markdown --output "$GITHUB_STEP_SUMMARY"
  keepcut report --format atif --output trajectories/
  keepcut report shards/ --gate --out merged`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("out") && out == "" {
				return errors.New("--out is empty; give a folder for the merged run")
			}
			if asJSON && format != formatText && format != formatJSON {
				return fmt.Errorf("--json is short for --format json; leave it out to get %s", format)
			}
			if asJSON {
				format = formatJSON
			}
			return a.reportRun(args, out, gate, func(run *store.Run, doc *result.Document) error {
				if open {
					return a.openPage(format, asJSON || cmd.Flags().Changed("format"), output, run, doc)
				}
				if format == formatText && !cmd.Flags().Changed("format") {
					a.warnOfExtension(output)
				}
				return a.writeReport(format, output, run, doc)
			})
		},
	}
	var names []string
	for _, f := range a.reportFormats() {
		names = append(names, f.name)
	}
	cmd.Flags().Var(choice{&format, names}, "format", "one of "+strings.Join(names, ", "))
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `PATH` instead of stdout")
	cmd.Flags().BoolVar(&asJSON, "json", false, "short for --format json")
	cmd.Flags().BoolVar(&open, "open", false, "write the HTML page, and show it in a browser")
	cmd.Flags().BoolVar(&gate, "gate", false, "exit as the run would: 1 if one of its gates fails, 3 if it is incomplete")
	cmd.Flags().StringVar(&out, "out", "", "keep merged shards as an ordinary run under `DIR`")
	return cmd
}

// writeReport writes a run in one of the reportFormats, to a file or, with no output, to stdout.
func (a *app) writeReport(format, output string, run *store.Run, doc *result.Document) error {
	if output != "" && output != "-" {
		a.out = term.Terminal{}
	}
	if format == formatATIF && report.IsFolder(output) {
		return a.writeTrajectories(output, run, doc)
	}
	formats := a.reportFormats()
	f := formats[slices.IndexFunc(formats, func(f reportFormat) bool { return f.name == format })]
	if output == "" || output == "-" || output == "/dev/stdout" {
		return f.write(a.stdout, run, doc)
	}
	return report.WriteFile(output, a.host["GITHUB_STEP_SUMMARY"], func(w io.Writer) error { return f.write(redacting{a, w}, run, doc) })
}

// writeTrajectories writes a file for each trial. Their names have the run's id, so that runs can share a folder.
func (a *app) writeTrajectories(dir string, run *store.Run, doc *result.Document) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("--output: %w; name another folder", err)
	}
	return report.Trajectories(run, doc, func(trial int, t *atif.Trajectory) error {
		name := fmt.Sprintf("%s-%04d.json", url.PathEscape(doc.Run), trial)
		return report.WriteFileUnsynced(filepath.Join(dir, name), func(w io.Writer) error { return term.JSON(redacting{a, w}, t) })
	})
}

// warnOfExtension warns if a file's extension suggests another format than text.
// The extension does not choose the format, because scripts rely on text being the default.
func (a *app) warnOfExtension(output string) {
	for _, f := range a.reportFormats() {
		if f.name != formatText && slices.Contains(f.extensions, strings.ToLower(filepath.Ext(output))) {
			a.warn(fmt.Sprintf("%s gets plain text; add --format %s if its name means that", output, f.name))
		}
	}
}
