package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/tool/scan"
)

func (a *app) scanCommand() *cobra.Command {
	var shellTools []string
	cmd := &cobra.Command{
		Use:   "scan FILE...",
		Short: "Count refusals, hints and shell errors in saved logs",
		Long: `Counts shell calls, exit codes, refusals, hints and Nushell's diagnostics, and prints
them as JSON. It prints no content and no path, and calls no model.

FILE is a log of ` + registry.LogTitles() + `, a sample file,
ATIF trajectories, or a stored run: its folder, its id, or latest. A folder of runs
stands for its latest.`,
		Example: `  keepcut scan latest
  keepcut scan ~/.claude/projects/*/*.jsonl
  keepcut scan --shell-tool mcp__nu__run session.jsonl`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("scan: no input; give a log or a run, as in keepcut scan latest")
			}
			// Most of the heap is a table without pointers, so collecting often is cheap, and doubling the heap is not.
			debug.SetGCPercent(25)
			s := scan.New(shellTools)
			for i, name := range args {
				err := s.Input(cmd.Context(), name, func(id string) (*store.Run, error) { return findRun([]string{id}, "") })
				if fault, ok := errors.AsType[scan.Fault](err); ok {
					return fmt.Errorf("scan: input %d %w", i+1, fault)
				} else if err != nil {
					return fmt.Errorf("scan: input %d: %w", i+1, err)
				}
			}
			return a.printCounts(s.Counts)
		},
	}
	cmd.Flags().StringArrayVar(&shellTools, "shell-tool", nil, "count calls of the tool `NAME` as shell calls too (repeatable)")
	// The error does not quote the bad flag, which may be a file's name.
	cmd.SetFlagErrorFunc(func(*cobra.Command, error) error {
		return errors.New("scan: bad flag; the only one is --shell-tool NAME, and -- goes before a file that starts with a dash")
	})
	return cmd
}

func (a *app) printCounts(c scan.Counts) error {
	note := func(count int, what string) {
		if count > 0 {
			fmt.Fprintf(a.stderr, "scan: %s: %d\n", what, count)
		}
	}
	note(c.Inputs.Unrecognized, "files with no event of a known format")
	note(c.Inputs.Bounded, "bounded trials, which keep no text and were not counted")
	note(c.Inputs.Incomplete, "trials that may not show every shell call")
	out := json.NewEncoder(a.stdout)
	out.SetIndent("", "  ")
	return out.Encode(c)
}
