// Package plugineval writes a run's result as `claude plugin eval` would, in aggregate-result.json.
package plugineval

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// Options are what the file records about the command, beyond the stored run.
type Options struct {
	ProjectDir string
	// Threshold is the score at which a case counts as passed.
	Threshold float64
	Jobs      int
	// CopyDir is a folder that gets a second copy of the file, or "".
	CopyDir string
}

// Save writes aggregate-result.json into the run's folder. It does nothing for an ablation,
// or for a run whose cases are all in keepcut's own format.
func Save(run *store.Writer, doc *result.Document, o Options) error {
	hasImported := slices.ContainsFunc(run.Plan.Cases, func(c spec.PlannedCase) bool { return c.Imported != nil })
	if doc.Ablation != nil || !hasImported {
		return nil
	}
	aggregate, err := newAggregate(&run.Run, doc, o)
	if err != nil {
		return err
	}
	if err := run.Save(spec.AggregateFile, aggregate); err != nil {
		return err
	}
	if o.CopyDir == "" {
		return nil
	}
	redacted, err := os.ReadFile(filepath.Join(run.Dir, spec.AggregateFile))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(o.CopyDir, 0o700); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(o.CopyDir, spec.AggregateFile), redacted, 0o600)
}
