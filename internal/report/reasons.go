package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// failureReasons says why a trial did not pass.
func failureReasons(r spec.Record) (why []string) {
	if r.Outcome == spec.Pass {
		return nil
	}
	if last := r.Last(); last.End != trace.Completed && last.End != "" {
		why = append(why, strings.TrimSuffix(fmt.Sprintf("%s: %s", last.End, last.Message), ": "))
	}
	for _, f := range r.Findings {
		if f.Outcome != spec.Pass && !f.Indicator {
			why = append(why, fmt.Sprintf("%s: wanted %s; found %s", f.Grader, f.Wanted, f.Found))
		}
	}
	return why
}

// incompleteness says in a sentence what an incomplete run lacks.
func incompleteness(d *result.Document) string {
	var lacks []string
	errs := 0
	for _, c := range d.Cells {
		errs += c.Error
	}
	if d.Ablation == nil && d.Trials < d.Planned {
		lacks = append(lacks, fmt.Sprintf("%d of the %d planned trials ran", d.Trials, d.Planned))
	}
	if errs > 0 {
		lacks = append(lacks, term.Count(errs, "trial")+" stayed in error")
	}
	reason := cmp.Or(strings.Join(lacks, ", and "), "the run stopped before its end")
	return strings.TrimSpace("Incomplete: " + reason + ". " + d.Merged.Lacks())
}
