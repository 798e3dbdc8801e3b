package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/spec"
)

// inheritFailed serves --failed. It finds the cells (a case in one arm, on one harness and model) that did not pass in
// an earlier run. It also sets the flags that the earlier run had, unless the user gives them again.
func (f *trialFlags) inheritFailed(cmd *cobra.Command) error {
	run, err := f.findRun(cmd, f.failed)
	if err != nil {
		return fmt.Errorf("--failed: %w", err)
	}
	was := run.Plan
	if was.Command != cmd.Name() {
		return fmt.Errorf("--failed: the run %s was made by keepcut %s, which fails trials on purpose; name one of keepcut run",
			was.Run, was.Command)
	}
	if f.run.Retest, err = plan.Failed(run); err != nil {
		return fmt.Errorf("--failed: %w", err)
	}
	f.failed = was.Run
	f.run.Retest.Narrowed = len(f.Cases)+len(f.Tags)+len(f.Paths) > 0

	// The failed cells choose the cases. Drop the earlier run's selection, which may name cases that no longer exist.
	request := spec.Request{Flags: map[string]string{}}
	maps.Copy(request.Flags, was.Request.Flags)
	for _, name := range []string{"label", "reuse", "failed", "tag", "fail-on"} {
		delete(request.Flags, name)
	}
	request.Flags["case"] = "*"
	request.Paths = slices.DeleteFunc(slices.Clone(was.Request.Paths), func(p string) bool {
		_, err := os.Stat(filepath.Join(f.Dir, p))
		return errors.Is(err, os.ErrNotExist)
	})
	if f.Ablation != "" {
		delete(request.Flags, "arm")
	}
	if len(f.Arms) > 0 && was.Against != nil {
		// The earlier run compared with a git ref, and its arms are not the configuration's. --arm only narrows the cells.
		f.run.Retest.Arms = f.Arms
		f.Arms = strings.FieldsFunc(was.Request.Flags["arm"], func(r rune) bool { return r == ',' })
	} else if len(f.Arms) > 0 {
		// --arm narrows the cells. The earlier run's first arm stays first, because the others are compared with it.
		f.run.Retest.Arms = f.Arms
		f.Arms = append([]string{was.Arms[0].Name}, f.Arms...)
		delete(request.Flags, "ablation")
	}
	if err := f.inherit(cmd, request); err != nil {
		return fmt.Errorf("--failed: %w", err)
	}
	return nil
}
