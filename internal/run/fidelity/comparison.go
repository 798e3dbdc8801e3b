package fidelity

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/spec"
)

// A comparison checks one harness: the arm full must send what the plain CLI sends, and the arm bare must send no file's text.
//
// A phrase that is both in a file and in a request proves nothing: the file may quote the CLI's own prompt, list the
// repository's files or repeat another file. Each such line therefore gets a unique marker, and the CLI is started
// again. A file is at fault only if its marker appears in the new request.
type comparison struct {
	views
	harness *harness.Harness
	lab     *lab.Lab
	// idle holds the numbers of the lab's workers that are free.
	idle chan int
}

func compareOn(ctx context.Context, p *plan.Plan, lab *lab.Lab, h *harness.Harness, s scope) ([]Fault, error) {
	v, err := newViews(p, h)
	if err != nil {
		return nil, err
	}
	c := comparison{views: v, harness: h, lab: lab, idle: make(chan int, lab.Workers())}
	for worker := range lab.Workers() {
		c.idle <- worker
	}
	var missing, leaked []mark
	var missingErr, leakedErr error
	var both sync.WaitGroup
	if s.full {
		both.Go(func() { missing, missingErr = c.missing(ctx) })
	}
	if s.bare {
		both.Go(func() { leaked, leakedErr = c.leaked(ctx) })
	}
	both.Wait()
	faults := slices.Concat(faultsOf(missing, h.Name, fullArm), faultsOf(leaked, h.Name, bareArm))
	return faults, cmp.Or(missingErr, leakedErr)
}

// faultsOf returns one fault for each file that has marks, at the file's first mark.
func faultsOf(marks []mark, harness, arm string) (faults []Fault) {
	for _, m := range slices.CompactFunc(marks, func(a, b mark) bool { return a.file == b.file }) {
		faults = append(faults, Fault{Harness: harness, Arm: arm, File: m.file, Line: m.line})
	}
	return faults
}

// missing returns the lines that the plain CLI sends, and that the arm full lacks in some kind of workspace.
func (c comparison) missing(ctx context.Context) ([]mark, error) {
	// A workspace that is the same as the repository needs no request.
	fulls := slices.DeleteFunc(slices.Clone(c.full), c.plain.sameAs)
	if len(fulls) == 0 {
		return nil, nil
	}
	requests, err := c.requests(ctx, append([]view{c.plain}, fulls...)...)
	if err != nil {
		return nil, err
	}
	sent := phrasesOf(requests[0])
	lost := phrases{}
	for _, request := range requests[1:] {
		lost.addDifference(sent, phrasesOf(request))
	}
	// lost now holds the phrases that the plain CLI sent and the arm full did not. Markers show which lines they came from.
	twins := twinSkills(fulls[0].spec.Files.Paths())
	exempt := func(path string) bool { return c.exempt(path) || twins[path] }
	marked, suspects, err := c.markAndSend(ctx, c.plain, lost, exempt)
	if len(suspects) == 0 {
		return nil, err
	}
	return c.confirm(ctx, fulls, marked, suspects)
}

// confirm gives the arm full the same marked files, and returns the suspects whose markers that arm does not send.
// This clears a line that the CLI sent only because of its marker, and a line that the CLI once left out by chance.
func (c comparison) confirm(ctx context.Context, fulls []view, marked spec.Tree, suspects []mark) ([]mark, error) {
	// A control is a view of the arm full, with markers in the files that the arm has in common with the plain CLI.
	var controls []view
	for _, full := range fulls {
		shared := spec.Tree{}
		paths := full.paths()
		for path, file := range marked {
			_, has := slices.BinarySearch(paths, path)
			if has && slices.Equal(full.read(path), c.plain.read(path)) {
				shared[path] = file
			}
		}
		controls = append(controls, full.with(shared))
	}
	requests, err := c.requests(ctx, controls...)
	if err != nil {
		return nil, err
	}
	cleared := suspects // narrowed to the suspects whose markers are in every control's request
	for _, request := range requests {
		cleared = arrived(cleared, request)
	}
	return slices.DeleteFunc(suspects, func(m mark) bool { return slices.Contains(cleared, m) }), nil
}

// manyFiles is the number of files from which copying the repository takes longer than starting a CLI.
const manyFiles = 2000

// leaked returns the lines that are sent in the arm bare.
func (c comparison) leaked(ctx context.Context) ([]mark, error) {
	files := len(c.bare.paths())
	if files == 0 {
		return nil, nil
	}
	views := []view{c.bare}
	if files >= manyFiles {
		// An empty workspace shows the CLI's own phrases. Without those there is seldom a line to mark, which saves a second copy.
		views = append(views, c.bare.without(func(string) bool { return true }))
	}
	requests, err := c.requests(ctx, views...)
	if err != nil {
		return nil, err
	}
	sent := phrases{}
	sent.addDifference(phrasesOf(requests[0]), phrasesOf(strings.Join(requests[1:], "")))
	exempt := func(path string) bool { return c.exempt(path) || slices.Contains(c.harness.SharedByArms, path) }
	_, leaked, err := c.markAndSend(ctx, c.bare, sent, exempt)
	return leaked, err
}

// markAndSend marks the lines of a view that hold a wanted phrase, and starts the CLI on the marked files. It returns
// the marked files, and the marks that appeared in the request.
func (c comparison) markAndSend(ctx context.Context, v view, wanted phrases, exempt func(string) bool) (spec.Tree, []mark, error) {
	if len(wanted) == 0 {
		return nil, nil, nil
	}
	var marks []mark
	marked := spec.Tree{}
	for _, path := range v.paths() {
		if exempt(path) || ctx.Err() != nil {
			continue
		}
		data, found := markLines(path, v.read(path), wanted, len(marks))
		if len(found) > 0 {
			marked[path] = spec.File{Data: data}
			marks = append(marks, found...)
		}
	}
	if len(marks) == 0 {
		return nil, nil, nil
	}
	requests, err := c.requests(ctx, v.with(marked))
	if err != nil {
		return nil, nil, err
	}
	return marked, arrived(marks, requests[0]), nil
}

// requests returns the text of each view's first request, with its tools.
func (c comparison) requests(ctx context.Context, views ...view) ([]string, error) {
	texts := make([]string, len(views))
	errs := make([]error, len(views))
	var all sync.WaitGroup
	for i, v := range views {
		all.Go(func() {
			worker := <-c.idle
			request, err := c.lab.FirstRequest(ctx, worker, v.spec, v.source)
			c.idle <- worker
			texts[i] = request.Text() + "\n" + unescape(request.ToolText)
			errs[i] = err
		})
	}
	all.Wait()
	return texts, cmp.Or(errs...)
}
