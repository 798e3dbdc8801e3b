package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/report/page"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/store"
)

const formatHTML = "html"

// unredacted bypasses a redacting writer. A page redacts its own text, and a second pass could damage its script or its base64.
func unredacted(w io.Writer) io.Writer {
	if r, ok := w.(redacting); ok {
		return r.w
	}
	return w
}

// writePage writes the html format.
func (a *app) writePage(w io.Writer, run *store.Run, doc *result.Document) error {
	return a.writePageIn(project.Options{}, w, run, doc)
}

// writePageIn writes a run's page. An ablation's patch is checked against the project that o names, or else the current one.
func (a *app) writePageIn(o project.Options, w io.Writer, run *store.Run, doc *result.Document) error {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // every trace passes through memory, and little of it is kept
	patch, err := a.pagePatch(o, run, doc)
	if err != nil {
		return err
	}
	return page.Write(unredacted(w), run, doc, patch, a.redactor)
}

// pagePatch returns what keepcut prune prints for a run, or nil if the run stored no patch.
func (a *app) pagePatch(o project.Options, run *store.Run, doc *result.Document) (*page.Patch, error) {
	if doc.Ablation == nil || doc.Diff == "" {
		return nil, nil
	}
	_, v, err := result.LoadVerdicts(run)
	if err != nil || v.Patch == nil {
		return nil, err
	}
	o.NoCases = true
	if err := locate(&o); err != nil {
		return nil, err
	}
	review, evidence := a.weighPatch(run, o, v)
	if evidence.ProjectErr != nil { // the error may name local paths, and the page is meant to be shared
		evidence.ProjectErr = errors.New("keepcut prune says why")
	}
	diff, stored := runDiff(v, removedRecord(o.Dir, review.Removed))
	return &page.Patch{
		Text:     patchHeader(runLabels(run, v, evidence)) + diff,
		Stored:   stored,
		Doubts:   evidence.Doubts(),
		Warnings: v.Patch.Warnings,
	}, nil
}

// savePage writes a run's page into its folder, and returns its path.
func (a *app) savePage(o project.Options, run *store.Run, doc *result.Document) (string, error) {
	path := filepath.Join(run.Dir, page.File)
	return path, atomicfile.Stream(path, 0o600, func(w io.Writer) error { return a.writePageIn(o, w, run, doc) })
}

// openPage serves report --open. formatGiven is false if format is only the default.
func (a *app) openPage(format string, formatGiven bool, output string, run *store.Run, doc *result.Document) (err error) {
	switch {
	case formatGiven && format != formatHTML:
		return fmt.Errorf("--open shows the HTML page, not %s; leave one of the two out", format)
	case output == "-" || output == "/dev/stdout":
		return errors.New("--open needs a file; name one with --output, or leave that out")
	case output == "" && (doc.Converted || doc.Dir == ""): // the run's folder is temporary
		dir, err := os.MkdirTemp("", "keepcut-page-")
		if err != nil {
			return err
		}
		return a.openPage(format, formatGiven, filepath.Join(dir, page.File), run, doc)
	case output == "":
		output, err = a.savePage(project.Options{}, run, doc)
		if err != nil {
			return fmt.Errorf("%w; choose another place with --output", err)
		}
	default:
		if err := a.writeReport(formatHTML, output, run, doc); err != nil {
			return err
		}
	}
	output, err = filepath.Abs(output)
	if err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, term.Plain(output))
	if err := page.Browse(a.host["BROWSER"], output); err != nil {
		fmt.Fprintf(a.stderr, "%s; open the page yourself, or set BROWSER.\n", term.Plain(err.Error()))
	}
	return nil
}
