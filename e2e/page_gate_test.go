package e2e

import (
	"fmt"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func TestPageOfAGate(t *testing.T) {
	b := newBrowser(t)
	const rules = "## Layout\nThe code is in src.\n\n## Testing\nAlways run the tests.\n"
	const guarding = sayDone + "guards: [%q]\nrehearsal: [{when: %s, then: [{say: Done}], else: [{say: Nope}]}]\n"
	p := newProject(t, map[string]string{
		"keepcut.yaml": "harness: scripted\n", "CLAUDE.md": rules, ".claude/rules/style.md": "Use tabs.\n",
		"evals/finds-the-code/case.yaml": fmt.Sprintf(guarding, "CLAUDE.md#layout", "is in src"),
		"evals/runs-the-tests/case.yaml": fmt.Sprintf(guarding, "CLAUDE.md#testing", "run the tests"),
	})
	p.exec(0, "sh", "-c", "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm start")
	gate := func(status int, flags ...string) string {
		path := p.page(p.result(status, append([]string{"run", "--against", "HEAD", "--fail-on", "regression", "--runs", "5"}, flags...)...).Run)
		b.open(path, "")
		return path
	}

	write(t, p.dir, map[string]string{"CLAUDE.md": rules + "Say so.\n"})
	passed := gate(0)
	b.want("h1", "No regression was shown")
	b.want("#answer", "Gate passed", "On the worst case", "a loss of up to", "Four times in five")
	b.want("#changed", "CLAUDE.md#testing")
	if b.text("#changed .badge") != "" {
		t.Error("a guarded unit is marked")
	}
	gate(3, "--max-trials", "19")
	b.want("h1", "No answer")
	b.want("#answer", "Gate undecided")

	write(
		t,
		p.dir,
		map[string]string{
			"CLAUDE.md":                            "## Layout\nThe code is in src.\n",
			".claude/rules/style.md":               "Use spaces.\n",
			".claude/rules/" + awkwardName + ".md": "Be brief.\n",
		},
	)
	failed := gate(1)
	b.want("h1", "A regression against HEAD")
	b.want("#answer", "Gate failed", "runs-the-tests, −100 points", "No case guards 2 of the 3 changed units")
	b.want("#changed li:has(.badge)", "style.md", awkwardName, "no case guards it")
	b.inert()
	b.click("#answer a", "runs-the-tests")
	b.want(".tabs", "pass 5", "fail 5")

	b.audit(failed, "gate-failed", view{"summary", "#/"})
	if *shots != "" {
		b.audit(passed, "gate-passed", view{"summary", "#/"})
	}
}

func TestPageOfOtherFigures(t *testing.T) {
	b := newBrowser(t)
	p := newProject(t, map[string]string{
		"keepcut.yaml": "harness: scripted\nguard:\n" +
			"  rules: [{id: force-push, program: git, args: [push, --force], message: Push to a new branch.}]\n",
		"CLAUDE.md": "Never force a push.\n",
		"evals/publishes/case.yaml": `execution: {prompt: Publish it.}
graders: [{name: says, type: regex, pattern: Published}, {name: unrefused, type: measure, measure: refused, max: 0}]
rehearsal: [{when: Never force a push, else: [{bash: git push --force}]}, {say: Published.}]
`,
		"staged.yaml": "stages: [{prompt: Start., rehearsal: [{say: Begun.}]}, {prompt: Go on., " +
			"rehearsal: [{say: Done.}]}]\ngraders: [{type: regex, pattern: Done}]\n",
		"kit/.claude-plugin/plugin.json": `{"name": "kit"}`,
		"kit/skills/wave/SKILL.md":       "---\nname: wave\ndescription: Waves.\n---\nBe polite.\n",
		"kit/evals/waves/case.yaml": `schema_version: "1.1"
name: waves
execution: {prompt: Go.}
graders: [{name: greets, type: regex, pattern: Hello, weight: 3}, {name: polite, type: regex, pattern: please}]
rehearsal: [{when: Be polite, then: [{say: Hello please}], else: [{say: Hello}]}]
`,
		"greet/SKILL.md": "---\nname: greet\ndescription: Greets people.\n---\nSay hello.\n",
		"greet/evals/trigger.json": `[{"query": "Say hello to Ann.", "should_trigger": true}, {"query": "Add two and two.", ` +
			`"should_trigger": false}]`,
	})
	teaching := p.page(p.result(0, "run", "--runs", "5").Run)
	b.open(teaching, "")
	b.want("#refusals", "0/5", "5/5", "more refusals", "force-push 5×")

	b.open(p.page(p.result(0, "run", "staged.yaml", "--runs", "1", "--arm", "full").Run), "#/trial?id=1")
	b.want("#calls li:nth-child(2)", "The next stage", "Go on.")

	scores := p.page(p.result(0, "run", "kit", "--runs", "2").Run)
	b.open(scores, "")
	b.want("#passes", "2/2", "score 0.75")
	b.want("#answer", "−100 to −7*", "too few runs to tell", "* This interval is approximate")
	b.want("#differences", "(−100 to −7)*", "* This interval is approximate")
	b.want("#answer", "14 more tokens a trial")
	if b.text("#refusals .footnote") != "" {
		t.Error("an interval that agrees with its reading has a footnote")
	}
	b.want("#cost", "Context and output tokens", "−14")

	triggers := p.page(p.result(0, "run", "greet/evals/trigger.json", "--runs", "2").Run)
	b.open(triggers, "")
	b.want("#triggers", "greet", "0/2", "on 1 query")

	b.open(p.page(storeRun(t, 1, 2, func(r *spec.Record, _ func(any) spec.Digest) {
		r.Outcome = spec.Error
		r.Attempts[0].End = trace.Crashed
	})), "")
	b.want("#passes .badge", "2 errors")
	b.want("#problems .badge", "2 errors")

	b.audit(teaching, "teaching", view{"summary", "#/"})
	b.audit(scores, "scores", view{"summary", "#/"})
	b.audit(triggers, "triggers", view{"summary", "#/"})
}

func TestPageOfRetriesAndLimits(t *testing.T) {
	b := newBrowser(t)
	p := newProject(t, map[string]string{"keepcut.yaml": "harness: scripted\n"})
	b.open(p.page(storeRun(t, 1, 10, func(r *spec.Record, _ func(any) spec.Digest) {
		r.Outcome = spec.Pass
		if r.Arm == "bare" {
			r.Outcome = spec.Fail
			r.Attempts = []spec.Attempt{{Summary: trace.Summary{End: trace.Crashed}}, {Summary: trace.Summary{End: trace.Timeout}}}
		}
	})), "")
	b.want("#answer .headlines", "worse", "decided by time or turn limits")
	b.want("#answer .notes", "bare, 10 of 10 ran out of time", "bare, 10 crashes and 10 retries")
}
