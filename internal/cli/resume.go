package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// sessionFlags say how one command is to behave. Every other flag says what the
// run is, and holds again when the run is resumed.
func sessionFlags() []string {
	return []string{"resume", "list", "dry-run", "yes", "json", "out", "jobs", "max-trials", "max-time", "no-wait", "retries", "seed",
		"allow-overage", "detach", "carry", "cli-version", "heartbeat-timeout", "history-events"}
}

// remember returns the flags and paths that make up a run.
func remember(cmd *cobra.Command, f *trialFlags) spec.Request {
	r := spec.Request{Flags: map[string]string{}}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		// Those of the program as a whole say how to reach a server, and may hold its key.
		if !slices.Contains(sessionFlags(), flag.Name) && cmd.Root().PersistentFlags().Lookup(flag.Name) == nil {
			r.Flags[flag.Name] = flag.Value.String()
		}
	})
	maps.Copy(r.Flags, f.Settings)
	if f.SharedDir != "" {
		r.Flags["instructions"] = relative(f.Dir, f.SharedDir)
	}
	if f.Timeout > 0 {
		delete(r.Flags, "timeout-ms")
		r.Flags["timeout"] = f.Timeout.String()
	}
	for _, p := range f.Paths {
		r.Paths = append(r.Paths, relative(f.Dir, p))
	}
	return r
}

func relative(dir, path string) string {
	abs, _ := filepath.Abs(path) // without a working directory, the project was not found either
	if real, err := filepath.EvalSymlinks(abs); err == nil {
		abs = real
	}
	if rel, err := filepath.Rel(dir, abs); err == nil {
		return rel
	}
	return abs
}

// recall finds the run to resume, and sets the flags that it had unless they are given again.
func (f *trialFlags) recall(cmd *cobra.Command) (err error) {
	if f.resumed, err = f.findRun(cmd, f.resume); err != nil {
		return fmt.Errorf("--resume: %w", err)
	}
	was := f.resumed.Plan
	if was.Command != cmd.Name() {
		return fmt.Errorf("--resume: the run %s was made by keepcut %s; resume it with that", was.Run, was.Command)
	}
	if was.Regraded != "" {
		return fmt.Errorf("--resume: the run %s is %s graded again, and has none of its spend; go on with --reuse instead", was.Run, was.Regraded)
	}
	f.Out = filepath.Dir(f.resumed.Dir)
	if !cmd.Flags().Changed("seed") {
		f.Seed = was.Seed
	}
	if err := f.inherit(cmd, was.Request); err != nil {
		return fmt.Errorf("--resume: %w", err)
	}
	return nil
}

// findRun finds the run that a flag names. "--flag ID" leaves the id among the paths.
func (f *trialFlags) findRun(cmd *cobra.Command, name string) (*store.Run, error) {
	for i, p := range f.Paths {
		if _, statErr := os.Stat(
			p,
		); name == store.Latest &&
			(store.IsRun(p) || statErr != nil && (p == store.Latest || store.IsRun(filepath.Join(f.Out, p)))) {
			name = p
			f.Paths = slices.Delete(f.Paths, i, i+1)
			break
		}
	}
	return store.Find(f.Out, name, cmd.Name())
}

// inherit sets the flags and paths of an earlier run, unless they are given again.
func (f *trialFlags) inherit(cmd *cobra.Command, was spec.Request) error {
	flags := cmd.Flags()
	for name, value := range was.Flags {
		if name == "instructions" {
			value = filepath.Join(f.Dir, value)
		}
		if flags.Changed(name) || name == "timeout" && flags.Changed("timeout-ms") {
			continue
		}
		if err := flags.Set(name, value); err != nil {
			return fmt.Errorf("the run's own flags: %w", err)
		}
	}
	if len(f.Paths) == 0 {
		for _, p := range was.Paths {
			f.Paths = append(f.Paths, filepath.Join(f.Dir, p))
		}
	}
	return nil
}

// unchanged refuses to resume a run whose inputs are not as they were.
func (a *app) unchanged(run *store.Run, j job) error {
	now, err := asStored(a, j.plan.Stored)
	if err != nil {
		return err
	}
	changes := plan.Changes(run.Plan, now)
	if j.changes != nil && len(changes) == 0 {
		if changes, err = j.changes(run); err != nil {
			return err
		}
	}
	if len(changes) == 0 {
		return nil
	}
	if len(changes) > 10 {
		changes = append(changes[:10], fmt.Sprintf("and %d more", len(changes)-10))
	}
	return fmt.Errorf(
		"the run %s cannot be resumed, since its inputs have changed:\n  %s\nPut them back, or start a new run; with --reuse it takes the trials that still hold",
		run.Plan.Run,
		strings.Join(changes, "\n  "),
	)
}

// asStored returns v as it would be read back from a run: redacted.
func asStored[T any](a *app, v T) (stored T, err error) {
	data, err := json.Marshal(v)
	if err == nil {
		err = json.Unmarshal(a.redactor.JSON(data), &stored)
	}
	return stored, err
}
