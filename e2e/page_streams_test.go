package e2e

import (
	"path/filepath"
	"testing"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// TestPageOfRecordedStreams opens, on a phone, a trial for each stream that was recorded from a real CLI.
func TestPageOfRecordedStreams(t *testing.T) {
	b := newBrowser(t)
	var names []string
	var traces []trace.Trace
	for _, cli := range registry.CLIs() {
		paths, err := filepath.Glob(filepath.Join("../internal/harness", cli.Name, "testdata/*.jsonl"))
		b.check(err)
		for _, path := range paths {
			stream := harness.Stream{Parser: cli.NewParser(harness.Launch{})}
			_, _ = stream.Write([]byte(contentOf(t, path))) // an error only means that the parser needs no more
			names = append(names, path)
			traces = append(traces, stream.End(harness.Exit{}))
		}
	}
	if len(traces) == 0 {
		t.Fatal("no recorded stream was found")
	}
	run := storeRun(t, 1, (len(traces)+1)/2, func(r *spec.Record, put func(any) spec.Digest) {
		recorded := traces[(r.ID-1)%len(traces)]
		r.Outcome = spec.Pass
		r.Attempts[0].Summary = recorded.Summary
		r.Trace = put(recorded)
	})
	b.look(375, "light")
	b.open(newProject(t, nil).page(run), "")
	for i, recorded := range traces {
		b.move(func() { eval[string](b, `location.hash = '#/trial?id=' + %s`, i+1) })
		shown := eval[struct {
			Calls, Overflow int
			Stray           string
		}](b, `({
			Calls: document.querySelectorAll('#calls .call').length,
			Overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
			Stray: [...document.querySelectorAll('h1, .facts, .row')].map(e => e.textContent).join()
				.match(/undefined|NaN|null|could not/)?.[0] ?? '',
		})`)
		if shown.Calls != len(recorded.Calls()) || shown.Overflow > 0 || shown.Stray != "" {
			t.Errorf("%s has %d calls, and its view has %+v", names[i], len(recorded.Calls()), shown)
		}
	}
}
