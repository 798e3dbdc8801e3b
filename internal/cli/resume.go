package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/keepcut/keepcut/internal/plan"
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

// request returns the flags and paths to store with the run.
func (f *trialFlags) request(cmd *cobra.Command) spec.Request {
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

// relative returns a path, with its links resolved, relative to dir.
func relative(dir, path string) string {
	abs, _ := filepath.Abs(path) // this needs only the working directory, which locate has already used
	if resolved, err := filepath.EvalSymlinks(abs); err == nil {
		abs = resolved
	}
	if rel, err := filepath.Rel(dir, abs); err == nil {
		return rel
	}
	return abs
}

// inheritResumed serves --resume. It finds the run, and sets the flags that the run had, unless they are given again.
func (f *trialFlags) inheritResumed(cmd *cobra.Command) (err error) {
	f.resumeOwnShard()
	if f.run.Resumed, err = f.findRun(cmd, f.resume); err != nil {
		return fmt.Errorf("--resume: %w", err)
	}
	was := f.run.Resumed.Plan
	if was.Command != cmd.Name() {
		return fmt.Errorf("--resume: the run %s was made by keepcut %s; resume it with that", was.Run, was.Command)
	}
	if was.Regraded != "" {
		return fmt.Errorf("--resume: the run %s is %s graded again, and has none of its spend; go on with --reuse instead",
			was.Run, was.Regraded)
	}
	if was.Retest != "" {
		f.run.Retest = plan.ResumedRetest(was)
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

// findRun finds the run that --resume or --failed names. Their value is optional, so in "--resume ID"
// the id is parsed as a path. findRun takes such an id out of f.Paths.
func (f *trialFlags) findRun(cmd *cobra.Command, name string) (*store.Run, error) {
	if i := slices.IndexFunc(f.Paths, f.namesRun); i >= 0 && name == store.Latest {
		name = f.Paths[i]
		f.Paths = slices.Delete(f.Paths, i, i+1)
	}
	return store.Find(f.Out, name, cmd.Name())
}

// namesRun reports whether an argument names a run. Any other existing file wins over a run's id.
func (f *trialFlags) namesRun(arg string) bool {
	if _, err := os.Stat(arg); err == nil {
		return store.IsRun(arg)
	}
	return arg == store.Latest || store.IsRun(filepath.Join(f.Out, arg))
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
