package cli

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// saveAggregate writes the result of imported cases in the format of `claude plugin eval`.
func saveAggregate(run *store.Writer, doc *result.Document, f trialFlags) error {
	if doc.Ablation != nil || !result.Imports(run.Plan) {
		return nil
	}
	threshold, given := thresholdOf(run.Plan)
	if !given {
		threshold = 1
	}
	aggregate, err := result.NewAggregate(&run.Run, doc, f.Dir, threshold, max(f.Jobs, 1))
	if err != nil {
		return err
	}
	if err := run.Save(spec.AggregateFile, aggregate); err != nil || f.aggregateDir == "" {
		return err
	}
	redacted, err := os.ReadFile(filepath.Join(run.Dir, spec.AggregateFile))
	if err != nil {
		return err
	}
	return errors.Join(
		os.MkdirAll(f.aggregateDir, 0o700),
		atomicfile.Write(filepath.Join(f.aggregateDir, spec.AggregateFile), redacted, 0o600),
	)
}
