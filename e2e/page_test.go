package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"golang.org/x/tools/txtar"

	"github.com/keepcut/keepcut/internal/report/page"
	"github.com/keepcut/keepcut/internal/spec"
)

var shots = flag.String("shots", "", "save a picture of each view of the HTML page in this folder")

// page writes the page of a run.
func (p *project) page(run string) string {
	p.t.Helper()
	path := filepath.Join(p.t.TempDir(), "a page.html")
	p.exec(0, "keepcut", "report", run, "--format", "html", "--output", path)
	return path
}

// demoPages returns the page that the demo says it wrote, and that of a run on the same example.
func demoPages(t *testing.T) (ablation, run string) {
	p := newProject(t, nil)
	stdout, _ := p.exec(0, "keepcut", "demo")
	lines := strings.Split(strings.TrimSpace(stdout), "\n")
	ablation = lines[len(lines)-1]
	p.dir, _, _ = strings.Cut(ablation, "/.keepcut/")
	return ablation, p.page(p.result(0, "run", "--runs", "8", "--seed", "1").Run)
}

// awkward would run a script, end one or hide text, if it were taken for anything but text.
const awkward = `</script><!--<script>window.ran=1</script><img src=x onerror="window.ran=1">` + "\x1b[31m\u202e"

// awkwardShown is how the page spells it.
const awkwardShown = `</script><!--<script>window.ran=1</script><img src=x onerror="window.ran=1">\x1b[31m\u202e`

const awkwardName = `<img src=x onerror=ran=1><!--&%?`

func quoted(s string) string {
	text, _ := json.Marshal(s)
	return string(text)
}

// awkwardProject has that text wherever a user or an agent can put it, 28 units, and long names.
func awkwardProject(t *testing.T) *project {
	rules := "# Rules\n\n## Build\n\nRun the build first. " + awkward + "\n\n## Spare\n\nNothing needs this. " + awkward + "\n"
	files := map[string]string{
		"keepcut.yaml":            "harness: scripted\narms:\n  full: {}\n  " + quoted(awkwardName) + ": {drop: [CLAUDE.md]}\n",
		".claude/rules/spoils.md": "Skip the linter.\n",
		"evals/build/case.yaml": fmt.Sprintf(`name: %s
guards: ["CLAUDE.md#build", "CLAUDE.md#spare"]
claim: %[2]s
fixture: [{type: file, path: log.txt, content: %[3]s}]
execution: {prompt: %[2]s}
graders: [{name: built, type: tool_used, tool: Bash, input_match: "echo built"}]
rehearsal:
  - {tool: Write, input: {file_path: out.txt, content: %[2]s}}
  - when: Run the build first
    then: [{bash: echo built}]
    else: [{bash: %[4]s}]
  - say: %[2]s
`, quoted(awkwardName), quoted(awkward), quoted(awkward+"\n"), quoted("cat log.txt; seq 20000; exit 7 # "+awkward)),
		"evals/runs-the-linter-before-it-reports-that-a-change-to-the-billing-service-is-done/case.yaml": sayDone +
			"guards: [\"conventions-of-the-billing-service.md#*\"]\n" +
			"rehearsal: [{when: Skip the linter, then: [{chance: 0.3, then: [{say: Done}], else: [{say: Skipped}]}], else: [{say: Done}]}]\n",
	}
	for i := range 25 {
		section := fmt.Sprintf(
			"\n## Convention %d, on the naming of tables and their columns\n\n%s",
			i+1,
			strings.Repeat("Name each table for what one of its rows stands for.\n", 1+i*i%29),
		)
		if i < 8 {
			files[".claude/rules/backend/conventions-of-the-billing-service.md"] += section
		} else {
			rules += section
		}
	}
	files["CLAUDE.md"] = rules
	return newProject(t, files)
}

// A view is an address within a page.
type view struct{ name, address string }

// audit checks the views of a page for accessibility, light and dark, and for their fit on a phone.
func (b *browser) audit(path, name string, views ...view) {
	b.t.Helper()
	axe, err := os.ReadFile(os.Getenv("KEEPCUT_TEST_AXE"))
	if err != nil {
		b.t.Fatal("KEEPCUT_TEST_AXE does not name axe-core's axe.min.js")
	}
	b.open(path, "#/none")
	eval[bool](b, string(axe)+";true")
	for _, v := range views {
		b.move(func() { eval[string](b, `location.hash = %s`, v.address) })
		if strings.Contains(b.text("h1"), "no such page") {
			b.t.Fatalf("%s has no view %s", name, v.address)
		}
		for _, look := range []struct {
			width  int64
			scheme string
			axe    bool
		}{{1200, "dark", false}, {375, "light", false}, {375, "dark", true}, {1200, "light", true}} {
			where := fmt.Sprintf("%s-%s-%d-%s", name, v.name, look.width, look.scheme)
			if !look.axe && *shots == "" {
				continue
			}
			b.look(look.width, look.scheme)
			b.nextFrames()
			if *shots != "" {
				b.shoot(filepath.Join(*shots, where+".png"))
			}
			if over := eval[int](b, `document.documentElement.scrollWidth - document.documentElement.clientWidth`); over > 0 {
				b.t.Errorf("%s scrolls sideways by %d px", where, over)
			}
			if !look.axe {
				continue
			}
			for _, finding := range eval[[]string](b, `axe.run({resultTypes: ['violations'], preload: false}).then(r => r.violations
				.filter(v => ['serious', 'critical'].includes(v.impact)).map(v => v.id + ': ' + v.nodes[0].html + ' ' + v.nodes[0].failureSummary))`) {
				b.t.Errorf("%s: %s", where, finding)
			}
		}
	}
}

func (b *browser) here(name string) view { return view{name, eval[string](b, `location.hash`)} }

// inert requires that the view made no element of a text, ran nothing, and left no control character to act.
func (b *browser) inert() {
	b.t.Helper()
	if eval[bool](
		b,
		`'ran' in window || !!document.querySelector('img, main script, `+
			`[onerror]') || /[\x1b\u202e]/.test(document.title + document.querySelector('main').outerHTML)`,
	) {
		b.t.Errorf("text came alive in %s", b.here("").address)
	}
}

func TestPageOfTheDemo(t *testing.T) {
	b := newBrowser(t)
	ablation, run := demoPages(t)

	b.open(run, "")
	b.want("header .banner", "Rehearsed")
	b.want("#passes", "8/8 (68–100%)", "0/8 (0–32%)")
	b.want("#differences", "−67 (−82 to −42)", "24 and 24", "no difference shown")
	b.want("#cost", "257 (256 to 258)")

	b.open(ablation, "")
	b.want("h1", "About 92 of 201 tokens can go (46%)")
	if strings.Contains(b.text("#answer"), "every request") {
		t.Error("the same tokens are counted in two ways")
	}
	b.want("#answer", "Certified", "1 time in 20", "Case safe-query did worse without it. Passed 7/7 with it, 0/7 without it.")
	b.want(".passage.cut", "cut", "## Clean code")
	b.want("#effects svg title", "CLAUDE.md#licence: pinned, 12 tokens; effect unknown")
	b.want("#patch .removed", "-## Clean code")

	b.click("#files a", "#verification")
	unit := b.here("unit")
	if chips := b.text(".chips a"); strings.Count(chips, "followed") != 4 || strings.Count(chips, "broken") != 4 {
		t.Errorf("the trials behind 4/4 and 0/4 are:\n%s", chips)
	}
	b.click("a.button", "Compare")
	compare := b.here("compare")
	b.want("#calls .columns > :first-child", "pass", "sh test.sh")
	b.want("main", "first differ at call 2", "had CLAUDE.md#verification.")
	b.want("#graders .columns > :last-child", "fail", "ran-the-tests", "0 among 1 call")
	b.want("#changes .added", "+echo $(($1 * $2))")

	// The way back ends where the reader left.
	for range 2 {
		b.move(func() { eval[bool](b, `(history.back(), true)`) })
	}
	if !eval[bool](b, `scrollY > 0 && document.activeElement.matches('#files a')`) {
		t.Error("going back lost the reader's place")
	}
	if *shots != "" { // for the README
		b.open(ablation, "")
		b.check(chromedp.Do(b.ctx, chromedp.EmulateViewport(1080, 1590)))
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		b.check(errors.Join(err, os.WriteFile(filepath.Join(*shots, "report.png"), picture, 0o600)))
	}
	b.open(ablation, compare.address)
	b.want("h1", "verify-the-fix, side by side")

	b.audit(ablation, "demo-ablation", view{"summary", "#/"}, unit, compare, view{"trials", "#/trials?case=safe-query"})
	b.audit(run, "demo-run", view{"summary", "#/"})
}

func TestPageOfAwkwardText(t *testing.T) {
	b := newBrowser(t)
	p := awkwardProject(t)
	run := p.page(p.result(0, "run", "--runs", "3", "--seed", "1", "-j", "2").Run)
	ablation := p.page(p.result(0, "ablate", "--seed", "1", "-j", "2").Run)

	if strings.ContainsAny(contentOf(t, run)+contentOf(t, ablation), "\x1b\u202e") {
		t.Error("the file would act on a terminal")
	}

	// From the summary to a failing call in three clicks.
	b.open(run, "")
	b.inert()
	b.click("a.cell", awkwardName+", "+awkwardName)
	b.inert()
	list := b.here("trials")
	b.want("main", awkwardShown)
	b.click("tbody a", "Trial")
	trial := b.here("trial")
	b.click(".actions a", "first failed call")
	b.wantInSight(".call.wrong:focus")
	b.want(".call:focus", "exit 7", "exit 7 # "+awkwardShown, "bytes left out", "Shortened")
	for _, place := range []string{"#prompt", ".call.wrong .result", "#calls .said", "#changes"} {
		b.want(place, awkwardShown)
	}
	b.inert()

	// The same by keyboard.
	b.open(run, "")
	for _, target := range []string{"a.cell:has(.fail)", "tbody a", ".actions a:not(.button)"} {
		for presses := 0; !eval[bool](b, `document.activeElement.matches(%s)`, target); presses++ {
			b.check(chromedp.Do(b.ctx, chromedp.KeyEvent(kb.Tab)))
			if presses > 30 {
				t.Fatalf("Tab does not reach %s", target)
			}
		}
		b.move(func() { b.check(chromedp.Do(b.ctx, chromedp.KeyEvent(kb.Enter))) })
	}
	b.want(".call.wrong:focus", "exit 7")

	b.open(ablation, "")
	b.want("#files", "Run the build first. "+awkwardShown)
	b.want("#patch", "-Nothing needs this. "+awkwardShown)
	b.inert()
	// Every count behind a verdict leads to just as many trials.
	for _, unit := range []string{"CLAUDE.md#spare", "spoils.md", "CLAUDE.md#build"} {
		b.open(ablation, "")
		b.click("#files a", unit)
		b.inert()
		if !eval[bool](b, `(sides => sides.length > 0 && sides.every(side => {
			const n = outcome => side.querySelectorAll('.chips .' + outcome).length;
			return (side.querySelector('h4 strong')?.textContent ?? '0/0') === n('pass') + '/' + (n('pass') + n('fail'));
		}))([...document.querySelectorAll('#evidence .columns > div')])`) {
			t.Errorf("the trials of %s do not match its counts: %s", unit, b.text("#evidence"))
		}
	}
	b.click("a.button", "Compare")
	b.inert()

	b.audit(ablation, "large-ablation", view{"summary", "#/"}, b.here("compare"))
	b.audit(run, "large-run", view{"summary", "#/"}, list, trial)
}

func TestPageOfLittle(t *testing.T) {
	b := newBrowser(t)
	const key = "sk-ant-0123456789abcdefghijklmnop"
	p := newProject(t, map[string]string{
		"keepcut.yaml":            "harness: scripted\n",
		"CLAUDE.md":               "\ufeff# Rules\r\n\r\n## One\r\n\r\nSay done, café. " + key + "\r\n\r\n## Two\r\n\r\nBe brief.\r\n",
		"evals/open/case.yaml":    sayDone + "guards: [CLAUDE.md#one]\nrehearsal: [{when: Say done, then: [{say: Done}], else: [{say: Nope}]}]\n",
		"evals/bounded/case.yaml": sayDone + "privacy: bounded\nguards: [CLAUDE.md#two]\nrehearsal: [{bash: echo private-output}, {say: Done}]\n",
	})

	focused := p.result(0, "ablate", "--unit", "CLAUDE.md#one")
	if stored, err := os.ReadFile(filepath.Join(focused.Dir, page.InstructionsFile)); err != nil || strings.Contains(string(stored), key) {
		t.Errorf("the stored instructions: %v\n%s", err, stored)
	}
	b.open(p.page(focused.Run), "")
	b.want("h1", "CLAUDE.md#one stays")
	b.want("#files", "## One\n\nSay done, café. [redacted]", "not asked about", "Be brief.")
	b.click("#files a", "#one")
	b.want(".chips", "pass", "fail")

	bounded := p.result(0, "ablate", "--unit", "CLAUDE.md#two")
	if _, err := os.Stat(filepath.Join(bounded.Dir, page.InstructionsFile)); err == nil {
		t.Error("a bounded run stored its instructions")
	}
	b.open(p.page(bounded.Run), "#/trial?id=1")
	b.want("header", "Bounded")
	b.want("#prompt", "Not stored: the case is bounded")
	b.want("#calls", "only calls to the chosen MCP servers")
	if strings.Contains(b.text("main"), "private-output") {
		t.Error("a bounded trial shows its text")
	}

	b.open(p.page(p.result(3, "ablate", "--case", "open", "--max-trials", "2").Run), "")
	b.want("header", "Incomplete")
	b.want("#answer", "Nothing is cut so far", "Not certified")

	stored, err := filepath.Abs("testdata/stored/schema-1")
	b.check(err)
	b.open(p.page(filepath.Join(stored, "ablation")), "")
	b.want("#files", "did not store their text", "keep")
	b.open(p.page(filepath.Join(stored, "run")), "#/trial?id=1")
	b.want("#graders", "Wanted")

	b.open(p.page(filepath.Join(stored, "stopped-ablation")), "")
	b.want("header", "Incomplete")

	// Two models are never pooled.
	b.open(p.page(p.result(0, "run", "--case", "open", "--model", "small,large", "--runs", "2").Run), "")
	b.want("#passes h3", "scripted small", "scripted large")
	b.want("#differences h3", "on scripted small", "on scripted large")
	b.click("a.cell", "open, bare")
	b.want(".tabs", "all 2")

	// Older tools' files, whose runs are gone before the browser starts.
	old, err := txtar.ParseFile("testdata/script/old_results.txtar")
	b.check(err)
	for _, f := range old.Files {
		write(t, p.dir, map[string]string{"old/" + f.Name: string(f.Data)})
	}
	p.env = []string{"BROWSER=true", "A_TOKEN=tok-0123456789abcdef"}
	for _, c := range [][2]string{{"results/a.jsonl", "holds no calls"}, {"teaching/summary.json", "from-the-sample [redacted]"}} {
		path, _ := p.exec(0, "keepcut", "report", "old/"+c[0], "--open")
		b.open(strings.TrimSpace(path), "#/trial?id=1")
		b.want("header", "Converted")
		b.want("#calls", c[1])
		b.click("header a", "Summary")
	}
	b.want("#refusals", "baseline")
	if *shots != "" {
		b.shoot(filepath.Join(*shots, "converted-summary.png"))
	}

	// Records with no trace, or a lost one; and a key that got into the store.
	sparse := p.page(storeRun(t, 1, 2, func(r *spec.Record, put func(any) spec.Digest) {
		r.Outcome = []spec.Outcome{spec.Soft, spec.Error, spec.Fail, spec.Pass}[r.ID-1]
		switch r.Outcome {
		case spec.Fail:
			r.Trace = put(
				json.RawMessage(
					`{"events":[{"kind":"call","call":{"tool":"Bash","input":{"command":"echo ` + key + `"},"result":{"status":"ok","text":"` + key + `"}}}]}`,
				),
			)
			r.Changes = put([]spec.Change{{Path: "k", Kind: spec.Created, After: []byte(key)}})
			r.Findings = []spec.Finding{
				{Grader: "tone", Outcome: spec.Fail, Found: key, Votes: []spec.Vote{{Outcome: spec.Fail, Reason: "Too curt."}}},
			}
		case spec.Pass:
			r.Trace = "lost"
		}
	}))
	for _, v := range [][]string{
		{"#/", "no result", "1 soft", "1 error", "unknown, since no cost was reported"},
		{"#/trial?id=1", "No trace is stored", "neither a pass nor a fail", "Costunknown"},
		{"#/trial?id=3", "Too curt.", "echo [redacted]", "+[redacted]"},
		{"#/trial?id=4", "missing or damaged"},
		{"#/trial?id=5", "no such page"},
	} {
		b.open(sparse, v[0])
		b.want("main", v[1:]...)
		if strings.Contains(b.text("body"), key) {
			t.Errorf("%s shows a key", v[0])
		}
	}
	b.audit(sparse, "sparse", view{"summary", "#/"}, view{"trial", "#/trial?id=3"})
}

func TestReportOpen(t *testing.T) {
	p := newProject(t, map[string]string{
		"keepcut.yaml":        "harness: scripted\n",
		"CLAUDE.md":           "Be brief.\n",
		"evals/one/case.yaml": sayDone + "rehearsal: [{say: Done}]\n",
		"my bin/browser":      "#!/bin/sh\necho \"$@\" > opened\n",
		"system/xdg-open":     "#!/bin/sh\necho system \"$@\" > opened\n",
		"system/open":         "#!/bin/sh\necho system \"$@\" > opened\n",
	})
	doc := p.result(0, "run", "--runs", "1")
	own := filepath.Join(doc.Dir, page.File)
	for _, c := range []struct{ browser, path, output, want, opened, says string }{
		{browser: filepath.Join(p.dir, "my bin/browser"), want: own, opened: own},
		{browser: "absent:browser --new %s --tab", path: "my bin", output: "out.html", want: "/out.html", opened: "/out.html --tab"},
		{path: "system", want: own, opened: "system " + own},
		{path: "none", want: own, says: "no browser was found"},
	} {
		_ = os.Remove(own) // it may not be there yet
		write(t, p.dir, map[string]string{"opened": ""})
		p.env = []string{"BROWSER=" + c.browser, "PATH=" + filepath.Join(p.dir, c.path)}
		stdout, stderr := p.exec(0, "keepcut", "report", "--open", "--output="+c.output)
		path := strings.TrimSpace(stdout)
		html, _ := os.ReadFile(path)
		opened, _ := os.ReadFile(filepath.Join(p.dir, "opened"))
		if !strings.HasSuffix(path, c.want) || !strings.HasPrefix(string(html), "<!doctype html>") ||
			!strings.Contains(string(opened), c.opened) ||
			!strings.Contains(stderr, c.says) {
			t.Errorf("%+v: printed %q and %q, and opened %q", c, stdout, stderr, opened)
		}
	}
	p.exec(2, "keepcut", "report", "--open", "--json")
	p.exec(2, "keepcut", "report", "--open", "--output", "-")
}
