package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// forgottenOnResume is the annotation that ForgetOnResume puts on a flag.
const forgottenOnResume = "keepcut_forgotten_on_resume"

// ForgetOnResume marks flags that say how one command behaves, such as --jobs, so that they are not stored with the run.
// Every other flag says what the run is, and applies again when the run is resumed.
func ForgetOnResume(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		if err := flags.SetAnnotation(name, forgottenOnResume, nil); err != nil {
			panic(err) // the flag has not been declared
		}
	}
}

// remember returns the flags and paths that make up a run.
func remember(cmd *cobra.Command, f *trialFlags) spec.Request {
	r := spec.Request{Flags: map[string]string{}}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		_, forgotten := flag.Annotations[forgottenOnResume]
		// Global flags say how to reach a server, and may hold its key.
		global := cmd.Root().PersistentFlags().Lookup(flag.Name) != nil
		if !forgotten && !global {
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
	if f.run.Resumed, err = f.findRun(cmd, f.resume); err != nil {
		return fmt.Errorf("--resume: %w", err)
	}
	was := f.run.Resumed.Plan
	if was.Command != cmd.Name() {
		return fmt.Errorf("--resume: the run %s was made by keepcut %s; resume it with that", was.Run, was.Command)
	}
	if was.Regraded != "" {
		return fmt.Errorf("--resume: the run %s is %s graded again, and has none of its spend; go on with --reuse instead", was.Run, was.Regraded)
	}
	f.Out = filepath.Dir(f.run.Resumed.Dir)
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
