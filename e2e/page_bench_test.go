package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// storeRun makes the folder of a run in two arms, with the records that fill completes. put stores a blob.
func storeRun(t testing.TB, cases, runs int, fill func(r *spec.Record, put func(any) spec.Digest)) string {
	dir := t.TempDir()
	encode := func(v any) string {
		data, err := json.Marshal(v)
		if err != nil {
			t.Fatal(err)
		}
		return string(data) + "\n"
	}
	put := func(v any) spec.Digest {
		data := encode(v)
		digest := spec.Hash([]byte(data))
		write(t, dir, map[string]string{filepath.Join("blobs", string(digest)): data})
		return digest
	}
	plan := spec.Plan{Schema: spec.Schema, Run: "made-up", Command: "run", Arms: []spec.PlannedArm{{Name: "full"}, {Name: "bare"}}}
	var journal, attempts strings.Builder
	id := 0
	for c := range cases {
		row := spec.Row{Case: fmt.Sprintf("keeps-the-ledger-balanced-%d", c+1), Harness: "scripted", Runs: runs}
		plan.Rows = append(plan.Rows, row)
		plan.Cases = append(plan.Cases, spec.PlannedCase{Name: row.Case, Prompt: "Fix the failing test."})
		for i := range 2 * runs {
			id++
			r := spec.Record{Schema: spec.Schema, Order: spec.Order{ID: id, Cell: row.Cell(plan.Arms[i/runs].Name), Repeat: i%runs + 1}}
			r.Attempts = []spec.Attempt{{Summary: trace.Summary{End: trace.Completed}}}
			fill(&r, put)
			journal.WriteString(encode(r))
			for _, attempt := range r.Attempts {
				attempts.WriteString(encode(store.Entry{Schema: spec.Schema, ID: id, Ended: &attempt}))
			}
		}
	}
	write(t, dir, map[string]string{"plan.json": encode(plan), "trials.jsonl": journal.String(), "attempts.jsonl": attempts.String()})
	return dir
}

// BenchmarkPage times the page of 10,000 trials. Each has its own trace of eight calls, whose results
// are stretches of this repository's code, and a changed file. What the agent says is from the manual.
func BenchmarkPage(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	stretches := func(pattern string) func(int) string {
		names, _ := filepath.Glob(pattern)
		var all []byte
		for _, name := range names {
			data, _ := os.ReadFile(name)
			all = append(all, data...)
		}
		return func(mean int) string {
			size := 1 + min(int(rng.ExpFloat64()*float64(mean)), 20*mean)
			at := rng.IntN(len(all) - size)
			return strings.ToValidUTF8(string(all[at:at+size]), "")
		}
	}
	code := stretches("../internal/*/*/*.go")
	prose := stretches("../docs/*.md")
	stored := 0
	dir := storeRun(b, 100, 50, func(r *spec.Record, put func(any) spec.Digest) {
		t := trace.Trace{Reply: prose(300)}
		for i := range 8 {
			t.Say(trace.Text, prose(100))
			t.Add(
				trace.Call{
					Tool:   trace.Bash,
					Input:  bash(fmt.Sprintf("sed -n '%d,$p' internal/ledger/entry%d.go", rng.IntN(900), i)).Input,
					Result: &trace.Result{Status: trace.OK, Text: code(1000)},
				},
			)
		}
		file := code(1500)
		changes := []spec.Change{
			{Path: "ledger.go", Kind: spec.Changed, Before: []byte(file), After: []byte(file[:len(file)/2] + code(100) + file[len(file)/2:])},
		}
		r.Trace = put(t)
		r.Changes = put(changes)
		r.Outcome = spec.Pass
		if rng.IntN(4) == 0 {
			r.Outcome = spec.Fail
		}
		r.Findings = []spec.Finding{{Grader: "tests-pass", Outcome: r.Outcome, Wanted: "exit code 0 from go test", Found: code(60)}}
		r.Attempts[0].Turns = 9
		r.Attempts[0].Cost = new(0.05 + rng.Float64()/10)
		r.Attempts[0].Usage = &trace.Usage{Input: 9000 + rng.IntN(900), Output: 700}
		data, _ := json.Marshal([]any{t, changes})
		stored += len(data)
	})
	p := newProject(b, nil)
	tab := newBrowser(b)
	var written, cpu, loaded, opened time.Duration
	drawn := 0.0
	path := filepath.Join(b.TempDir(), "page.html")
	timed := func(total *time.Duration, do func()) {
		start := time.Now()
		do()
		*total += time.Since(start)
	}
	for b.Loop() {
		cmd := p.command("keepcut", "report", dir, "--format", "html", "--output", path)
		timed(&written, func() { tab.check(cmd.Run()) })
		cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		timed(&loaded, func() {
			tab.open(path, "")
			eval[bool](tab, `new Promise(done => requestAnimationFrame(() => setTimeout(done, 0, true)))`)
		})
		drawn += eval[float64](tab, `performance.getEntriesByName('first-contentful-paint')[0].startTime`) / 1000
		if *shots != "" {
			tab.shoot(filepath.Join(*shots, "ten-thousand-summary.png"))
		}
		tab.click("header a", "Trials")
		tab.want("main", "all 10,000", "Page 1 of 100")
		timed(&opened, func() { tab.click("tbody a", "Trial 100") })
		tab.want("#calls", "entry7.go")
	}
	info, err := os.Stat(path)
	tab.check(err)
	b.ReportMetric(written.Seconds()/float64(b.N), "s-to-write")
	b.ReportMetric(cpu.Seconds()/float64(b.N), "s-of-CPU")
	b.ReportMetric(drawn/float64(b.N), "s-to-summary")
	b.ReportMetric(loaded.Seconds()/float64(b.N), "s-to-load")
	b.ReportMetric(opened.Seconds()/float64(b.N), "s-to-trial")
	b.ReportMetric(float64(stored)/1e6, "MB-stored")
	b.ReportMetric(float64(info.Size())/1e6, "MB-page")
}
