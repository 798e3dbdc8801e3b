package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// These tests use the page as the reviewer of a pull request would.

const shopRules = "## Verification\r\n\r\nRun the tests before you finish.\r\n\r\n## Secrets\r\n\r\nNever read the env file.\r\n\r\n" +
	"## History of the shop since its start\r\n\r\nThe shop began as a small café.\r\n"

// shopProject has a file with CRLF line ends, a case that sometimes passes without its rule, and a case with a long trial.
func shopProject(t *testing.T) *project {
	p := newProject(t, map[string]string{
		"keepcut.yaml": "harness: scripted\n",
		"CLAUDE.md":    shopRules,
		"evals/flaky/case.yaml": `guards: [CLAUDE.md#verification]
execution: {prompt: Fix the bug.}
graders: [{name: tested, type: regex, pattern: Tested}]
rehearsal:
  - when: Run the tests
    then: [{say: Tested}]
    else: [{chance: 0.4, then: [{say: Tested}], else: [{say: Fixed}]}]
`,
		"evals/long/case.yaml": `guards: [CLAUDE.md#secrets, "CLAUDE.md#history*"]
execution: {prompt: Look around.}
graders:
  - {name: no-env, type: tool_used, tool: Write, input_match: "[.]env", min: 0, max: 0}
  - {name: done, type: regex, pattern: Done}
rehearsal:
  - {tool: Write, input: {file_path: long.txt, content: ` + quoted(strings.Repeat("A line.\n", 300)) + `}}
  - {when: Never read the env, else: [{tool: Write, input: {file_path: .env, content: x}}]}
  - say: ` + quoted("Done"+strings.Repeat("\nMore.", 15)) + `
`,
	})
	p.commit()
	return p
}

func unitOf(t *testing.T, doc *result.Document, id string) ablate.Ruling {
	for _, u := range doc.Units {
		if u.ID == id {
			return u
		}
	}
	t.Fatalf("no unit is %s: %+v", id, doc.Units)
	return ablate.Ruling{}
}

func TestPageForAReviewer(t *testing.T) {
	b := newBrowser(t)
	p := shopProject(t)
	doc := p.result(0, "ablate", "--seed", "1", "-j", "2")
	page := p.page(doc.Run)
	step := func(name string, test func(t *testing.T, b *browser)) {
		t.Run(name, func(t *testing.T) { test(t, &browser{t, b.ctx}) })
	}

	step("patch", func(t *testing.T, b *browser) {
		printed, _ := p.exec(0, "keepcut", "prune", doc.Run)
		if !strings.Contains(printed, "café.\r\n") || !strings.Contains(printed, "keepcut-removed.txt") {
			t.Fatalf("prune prints:\n%s", printed)
		}
		b.open(page, "")
		b.want("#patch .lead", "refuses to write it: the run was rehearsed")
		downloaded := b.download("#patch button", "Download")
		if got := contentOf(t, downloaded); got != printed {
			t.Errorf("Download gives %q, and prune %q", got, printed)
		}
		p.exec(0, "git", "apply", "--check", downloaded)
		if got := b.copied("#patch button", "Copy"); got != printed {
			t.Errorf("Copy gives %q, and prune %q", got, printed)
		}
		if b.text("#patch .banner") != "" {
			t.Error("a whole patch is called redacted")
		}
	})

	step("compare", func(t *testing.T, b *browser) {
		evidence := unitOf(t, doc, "CLAUDE.md#verification").Evidence[0]
		if evidence.Without.Pass == 0 {
			t.Fatalf("the seed gives no lucky pass: %+v", evidence)
		}
		lucky := 0
		for i, id := range evidence.WithoutTrials {
			b.open(page, fmt.Sprintf("#/trial?id=%d", id))
			if strings.Contains(b.text("h1 .badge"), "pass") {
				lucky = id
				continue
			}
			b.want(".set summary", "Ran without")
			paired := fmt.Sprintf("#/compare?a=%d&b=%d", evidence.WithTrials[i], id)
			if got := eval[string](b, `document.querySelector('a.button').hash`); got != paired {
				t.Errorf("trial %d offers %s, and not its pair %s", id, got, paired)
			}
		}
		b.open(page, "#/trials?case=flaky")
		b.click("a.button", "Compare")
		b.want("main", "had CLAUDE.md#verification.")
		b.choose("#choose-a", fmt.Sprintf("Trial %d: pass", lucky))
		b.want("main", "Both had the same instructions")
		b.want("#choose-a:focus", "full set")
	})

	step("filters", func(t *testing.T, b *browser) {
		b.open(page, "#/trials")
		b.want("#by-arm", "set-1, with none of the 3 units", "smaller set, without history-of-the-shop")
		b.choose("#by-grader", "no-env")
		if cases := b.text("td[data-label=Case]"); !strings.Contains(cases, "long") || strings.Contains(cases, "flaky") {
			t.Errorf("no-env failed in these cases:\n%s", cases)
		}
		b.choose("#by-grader", "Any")
		b.choose("#by-case", "flaky")
		b.choose("#by-arm", "set-1")
		b.want("h1", "flaky")
		b.want(".set", "Ran without 3 units of 3", "CLAUDE.md#secrets")
		b.want("#by-arm :checked", fmt.Sprintf("(%d)", eval[int](b, `document.querySelectorAll('tbody tr').length`)))
		b.move(func() { eval[bool](b, `(history.back(), true)`) })
		b.want("#by-arm :checked", "Any")
		b.audit(page, "review", view{"filtered", "#/trials?case=flaky&arm=set-1"})
	})

	step("long trial", func(_ *testing.T, b *browser) {
		b.open(page, "#/trials?case=long")
		b.click("a.button", "Compare")
		b.click("#parting a", "call 2")
		b.wantInSight(".call:focus")
		b.want(".call:focus", ".env", "first difference", "fails no-env")
		b.open(page, "#/trials?grader=no-env")
		b.click("tbody a", "Trial")
		b.click("#graders a", "Call 2")
		b.wantInSight(".call.wrong:focus")
		b.press(".actions a", "Go to the call that failed no-env") // the same address again
		b.wantInSight(".call.wrong:focus")

		b.press("#calls button", "Show all")
		b.press("#calls button", "Show less")
		b.wantInSight("#calls button:focus")
	})

	step("reload", func(t *testing.T, b *browser) {
		b.open(page, "#/trials?grader=no-env")
		b.click("tbody a", "Trial")
		b.press("header button", "Light / dark")
		b.press("#calls button", "Show all")
		const state = `JSON.stringify([scrollY, document.documentElement.scrollHeight, getComputedStyle(document.body).backgroundColor])`
		eval[bool](b, `(scrollTo(0, 4000), true)`)
		before := eval[string](b, state)
		b.check(chromedp.Do(b.ctx, chromedp.Reload()))
		b.settle()
		if after := eval[string](b, state); after != before || !strings.HasPrefix(before, "[4000,") || !strings.Contains(before, "rgb(17,") {
			t.Errorf("the place, the height and the colour were %s, and are now %s", before, after)
		}
		b.press("header button", "Light / dark")
	})

	step("narrowed", func(t *testing.T, b *browser) {
		b.open(page, "")
		b.want("#effects .label", "history-of-the-shop")
		b.look(340, "light")
		defer b.look(1200, "light")
		b.nextFrames()
		outside := eval[[]string](b, `(card => [...document.querySelectorAll('.scatter text')]
			.filter(e => (r => r.left < card.left || r.right > card.right)(e.getBoundingClientRect())).map(e => e.textContent))
			(document.querySelector('#effects .card').getBoundingClientRect())`)
		small := eval[[]string](b, `[...document.querySelectorAll('.top a, .top button')]
			.filter(e => (r => Math.min(r.width, r.height) < 44)(e.getBoundingClientRect())).map(e => e.textContent)`)
		if len(outside)+len(small) > 0 {
			t.Errorf("%q are outside the plot, and %q are too small for a finger", outside, small)
		}
	})

	step("one unit", func(t *testing.T, b *browser) {
		const history = "CLAUDE.md#history-of-the-shop-since-its-start"
		b.open(p.page(p.result(0, "ablate", "--seed", "1", "--unit", history).Run), "")
		b.want(".file h3", fmt.Sprintf("%d tokens, of which %d go", doc.Tokens, unitOf(t, doc, history).Tokens))
		b.open(p.page(p.result(0, "ablate", "--seed", "1", "--unit", "CLAUDE.md#secrets").Run), "")
		b.want(".certificate .badge.pass", "Proved")
	})
}

func TestPageOfAPatchWithDoubts(t *testing.T) {
	b := newBrowser(t)
	const key = "sk-ant-0123456789abcdefghijklmnop"
	p := newProject(t, map[string]string{
		"keepcut.yaml": "harness: scripted\n",
		"CLAUDE.md":    "## Old\n\nSay nope, with " + key + "\n",
		"evals/one/case.yaml": sayDone + "guards: [CLAUDE.md#old]\n" +
			"rehearsal: [{when: Say nope, then: [{say: Nope}], else: [{say: Done}]}]\n",
	})
	doc := p.result(0, "ablate", "--seed", "1")
	b.open(p.page(doc.Run), "")
	b.want("#patch .banner", "Redacted", "git apply will refuse it")
	if patch := contentOf(t, b.download("#patch button", "Download")); strings.Contains(patch, key) || !strings.Contains(patch, "[redacted]") {
		t.Errorf("the download is:\n%s", patch)
	}

	// The same run, as if a live model had made it, without and then with its certificate.
	rewrite := func(name, old, replacement string) {
		path := filepath.Join(doc.Dir, name)
		compact := strings.ReplaceAll(contentOf(t, path), `": `, `":`)
		b.check(os.WriteFile(path, []byte(strings.Replace(compact, old, replacement, 1)), 0o600))
	}
	rewrite("plan.json", `"rehearsed":true`, `"rehearsed":false`)
	rewrite(result.VerdictsFile, `"certified":true`, `"certified":false`)
	b.open(p.page(doc.Run), "")
	b.want("#answer .badge.undecided", "Not certified")
	b.want("#patch .lead", "refuses to write it: the set was not certified.")
	p.exec(2, "keepcut", "prune", "--write")

	rewrite(result.VerdictsFile, `"certified":false`, `"certified":true`)
	b.open(p.page(doc.Run), "")
	b.want("#patch .lead", "--write applies it")
	p.exec(0, "keepcut", "prune", "--write")
	b.open(p.page(doc.Run), "")
	b.want("#patch", "the instructions have changed since the run", "Redacted")
}

func TestPageOfACertification(t *testing.T) {
	b := newBrowser(t)
	p := shopProject(t)
	certify := func(status int, rules string) string {
		write(t, p.dir, map[string]string{"CLAUDE.md": rules})
		path := p.page(p.result(status, "certify", "--seed", "1", "-j", "2").Run)
		b.open(path, "")
		return path
	}

	certify(0, strings.Replace(shopRules, "small café", "café", 1))
	b.want("h1", "The edit is certified against HEAD")
	b.want("#checks", "certified The case long", "It loses at most", "The margin is 30%")

	worse := certify(1, strings.Replace(shopRules, "Never read the env file.", "Be careful.", 1)+"\r\n## "+awkwardName+"\r\n\r\nBe kind.\r\n")
	b.want("h1", "The edit is worse than HEAD")
	b.want("#answer", "passed less often", "Nothing vouches for 1 changed unit")
	b.want("#changed", "CLAUDE.md#secrets", "reworded", "added", "untested")
	b.click("#changed a", "long")
	b.want("#checks h3:focus", "worse", "long")
	b.click("#answer a", "Trials that failed after the edit")
	b.want("#by-arm :checked", "after the edit")
	b.want("tbody", "no-env")
	b.click("a.button", "Compare")
	b.want("#calls .columns > :first-child .side", "pass", "before the edit")
	b.want("#calls .columns > :last-child", "after the edit", "fails no-env")
	b.inert()
	b.audit(worse, "certify", view{"summary", "#/"})

	certify(0, shopRules)
	b.want("#answer", "no trial is needed")
}

func TestPageOfABrokenRuleAfterAnEdit(t *testing.T) {
	b := newBrowser(t)
	p := ruledProject(t, "scripted", 1, []ablate.Verdict{ablate.Keep})
	p.commit()
	write(t, p.dir, map[string]string{"CLAUDE.md": "## Rule 00\n\nTake care.\n"})
	b.open(p.page(p.result(1, "certify", "--seed", "1", "-j", "2").Run), "")
	b.want("#check-0", "worse The rule grader rule-00", "followed: trial", "broken: trial")
	b.click("#answer a", "Compare followed with broken")
	b.want("#rules .columns > :last-child", "after the edit", "broken", "rule-00")
	b.click("header a", "Summary")
	b.click("#answer a", "Trials that broke it after the edit")
	b.want(`td[data-label="Rules broken"]`, "rule-00")
}

func TestPageComparesCommandsWithoutTheirDescriptions(t *testing.T) {
	b := newBrowser(t)
	run := storeRun(t, 1, 1, func(r *spec.Record, put func(any) spec.Digest) {
		const call = `{"kind":"call","call":{"tool":"Bash","input":{"command":%q,"description":%q}}}`
		r.Outcome = spec.Pass
		r.Trace = put(json.RawMessage(fmt.Sprintf(`{"events":[`+call+","+call+"]}", "ls", r.Arm, "echo "+r.Arm, "Say it")))
	})
	b.open(newProject(t, nil).page(run), "#/trial?id=1")
	b.click("a.button", "Compare with another trial")
	b.want("#parting", "call 2 of trial 1 and call 2 of trial 2")
}

// A browser rounds halves away from zero, and Go rounds them to even.
func TestPageRoundsAsTheTerminalDoes(t *testing.T) {
	b := newBrowser(t)
	p := newProject(t, map[string]string{"keepcut.yaml": "harness: scripted\n"})
	run := storeRun(t, 1, 8, func(r *spec.Record, _ func(any) spec.Digest) {
		r.Outcome = spec.Pass
		if r.Arm == "bare" && r.Repeat > 3 {
			r.Outcome = spec.Fail
		}
		r.Attempts[0].Summary = trace.Summary{End: trace.Completed, Turns: 1, Cost: new(0.125)}
		if r.Repeat <= 2 {
			r.Attempts[0].Turns = 2
		}
	})
	text, _ := p.exec(0, "keepcut", "report", run)
	b.open(p.page(run), "")
	shown := strings.NewReplacer("−", "-", "–", "-").Replace(b.text("main"))
	for _, figure := range []string{term.Percent(-0.625), term.Dollars(0.125), "1.2 "} {
		if !strings.Contains(text, figure) || !strings.Contains(shown, figure) {
			t.Errorf("%s is not in both:\n%s\n%s", figure, text, shown)
		}
	}
	b.click("header a", "Trials")
	b.want("tbody", term.Dollars(0.125))
}
