package cli

import (
	"os"

	"github.com/keepcut/keepcut/internal/conduct"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/result/merge"
	"github.com/keepcut/keepcut/internal/store"
)

// A reportWriter writes a run's result in the format that the user chose.
type reportWriter func(*store.Run, *result.Document) error

// reportRun builds the result of the run that report's arguments name, and passes the result to write.
// Shards are merged first. A shard that is named alone is shown as it is, unless out or gate asks for the whole plan.
func (a *app) reportRun(args []string, out string, gate bool, write reportWriter) error {
	var o project.Options
	if err := locate(&o); err != nil {
		return err
	}
	shards, faults, err := merge.Find(o.Out, args)
	for _, fault := range faults {
		a.warn("left out: " + fault.Error())
	}
	if err != nil {
		return err
	}
	e := conduct.Ending{Options: conduct.Options{ProjectDir: o.Dir}, ReportOnly: true, SkipGates: !gate}
	if shards != nil {
		return a.reportMerged(e, shards, out, write)
	}
	run, release, err := a.readRun(args)
	if err != nil {
		return err
	}
	defer release()
	if out != "" || (gate && !run.Plan.Shard.Whole()) {
		return a.reportMerged(e, []*store.Run{run}, out, write)
	}
	e.Run = run
	e.Show = func(doc *result.Document) error { return write(run, doc) }
	return conduct.Finish(a.console(), e)
}

// reportMerged merges shards into one run, and finishes it. The run is kept under out, or discarded if out is "".
func (a *app) reportMerged(e conduct.Ending, shards []*store.Run, out string, write reportWriter) (err error) {
	keep := out != ""
	if !keep {
		out, err = os.MkdirTemp("", "keepcut-merged-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(out) // if this fails, what remains is private and redacted
	}
	e.Run, err = merge.Into(out, shards, a.redactor)
	if err != nil {
		return err
	}
	if keep {
		e.Writer, err = store.Continue(e.Run, a.redactor)
		if err != nil {
			return err
		}
		defer e.Writer.Close() // nothing is added to its journals
	}
	e.Show = func(doc *result.Document) error {
		if !keep {
			doc.Dir = ""
		}
		return write(e.Run, doc)
	}
	return conduct.Finish(a.console(), e)
}
