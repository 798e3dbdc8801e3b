package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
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
			// Most of the heap is a table without pointers, which is cheap to collect around and dear to double.
			debug.SetGCPercent(25)
			s := scan.New(shellTools)
			for i, name := range args {
				err := scanInput(cmd.Context(), s, name)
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
	// What was taken for a flag may be a file's name, so it is not repeated.
	cmd.SetFlagErrorFunc(func(*cobra.Command, error) error {
		return errors.New("scan: bad flag; the only one is --shell-tool NAME, and -- goes before a file that starts with a dash")
	})
	return cmd
}

// scanInput returns no error of os or store, since those name paths.
func scanInput(ctx context.Context, s *scan.Scanner, name string) error {
	var run *store.Run
	switch info, err := os.Stat(name); {
	case errors.Is(err, fs.ErrNotExist):
		run, err = findRun([]string{name}, "")
		if err != nil || name == "" {
			return errors.New("there is no such file, and no such run")
		}
	case err != nil || !info.IsDir():
		return s.File(ctx, name)
	case !store.IsRun(name):
		if len(store.List(name)) == 0 {
			return errors.New("a folder that is not a run; name the logs in it")
		}
		if run, err = store.Find(name, store.Latest, ""); err != nil {
			return scan.ErrDamagedRun
		}
	default:
		if run, err = store.Open(name); err != nil {
			return scan.ErrDamagedRun
		}
	}
	return s.Run(ctx, run)
}

func (a *app) printCounts(c scan.Counts) error {
	for _, note := range []struct {
		count int
		what  string
	}{
		{c.Inputs.Unrecognized, "files with no event of a known format"},
		{c.Inputs.Bounded, "bounded trials, which keep no text and were not counted"},
		{c.Inputs.Incomplete, "trials that may not show every shell call"},
	} {
		if note.count > 0 {
			fmt.Fprintf(a.stderr, "scan: %s: %d\n", note.what, note.count)
		}
	}
	out := json.NewEncoder(a.stdout)
	out.SetIndent("", "  ")
	return out.Encode(c)
}
