package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/result/compare"
)

func (a *app) compareCommand() *cobra.Command {
	format := formatText
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "compare RUN RUN",
		Short: "Show what changed between two runs",
		Long: `Shows what changed from the first run to the second, in the inputs and in the results. For two
ablations, it lists the units whose verdict changed. It exits 0 whatever changed.

RUN is an id, a folder, latest, or an older tool's results/*.jsonl or summary.json. keepcut runs lists the ids.`,
		Example: `  keepcut compare 20260301-101500-k3xq latest
  keepcut compare results/old.jsonl latest --format markdown`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 || args[0] == "" || args[1] == "" {
				return errors.New("compare takes two runs, the earlier first, as in keepcut compare ID latest; keepcut runs lists them")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			before, release, err := a.readRun(args[:1])
			if err != nil {
				return err
			}
			defer release()
			after, release, err := a.readRun(args[1:])
			if err != nil {
				return err
			}
			defer release()
			doc, err := compare.Build(before, after)
			switch {
			case err != nil:
				return err
			case asJSON || format == formatJSON:
				return term.JSON(a.stdout, doc)
			case format == formatText:
				return report.Compare(a.stdout, a.out, doc)
			}
			return report.CompareMarkdown(a.stdout, doc)
		},
	}
	cmd.Flags().Var(choice{&format, []string{formatText, "markdown", formatJSON}}, "format", "one of text, markdown, json")
	cmd.Flags().BoolVar(&asJSON, "json", false, "short for --format json")
	return cmd
}
