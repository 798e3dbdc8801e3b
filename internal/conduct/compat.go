package conduct

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/compat/dshnu"
	"github.com/keepcut/keepcut/internal/compat/plugineval"
	"github.com/keepcut/keepcut/internal/compat/pretorin"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/store"
)

// saveCompatFiles writes a result in the formats of the tools that the run's cases came from.
// A failure in one format does not keep the others from being written.
func saveCompatFiles(c Console, run *store.Writer, doc *result.Document, o Options) error {
	threshold, given := thresholdOf(run.Plan)
	if !given {
		threshold = 1
	}
	err := plugineval.Save(run, doc, plugineval.Options{
		ProjectDir: o.ProjectDir,
		Threshold:  threshold,
		Jobs:       o.Limits.Jobs,
		CopyDir:    o.AggregateDir,
	})
	errs := []error{err}

	pathOf := func(name string) string { return term.Plain(input.Display(filepath.Join(run.Dir, name))) }
	if run.Plan.Contracts { // some case has a contract grader
		err := pretorin.Save(run, doc)
		if err == nil {
			fmt.Fprintf(c.Stderr, "\nContracts: %s, with results.yaml and traces/ beside it\n", pathOf(pretorin.MatrixFile))
		}
		errs = append(errs, err)
	}
	if run.Plan.Teaching { // the run has a shell guard, or a case from dsh-nu's cases.json
		err := dshnu.Save(run, doc)
		if err == nil {
			fmt.Fprintf(c.Stderr, "\nSummary: %s, with summary.json and samples/ beside it\n", pathOf(dshnu.SummaryFile))
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
