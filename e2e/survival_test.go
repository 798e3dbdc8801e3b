//go:build unix

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
)

// start starts keepcut in the background.
func (p *project) start(program string, args ...string) (*exec.Cmd, *strings.Builder) {
	p.t.Helper()
	cmd := p.command(program, args...)
	log := &strings.Builder{}
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	return cmd, log
}

// kill kills keepcut as hard as can be, and waits until its supervisors have cleaned up after it.
func (p *project) kill(cmd *exec.Cmd) {
	p.t.Helper()
	_ = cmd.Process.Kill() // it may have just ended
	_ = cmd.Wait()
	var left []string
	if !eventually(func() bool { left = p.processes(); return len(left) == 0 }) {
		p.t.Fatalf("still running: %q", left)
	}
}

// processes lists what runs in, or supervises, the project's slots.
func (p *project) processes() (found []string) {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range all {
		cwd, _ := os.Readlink(dir + "/cwd")
		if line, _ := os.ReadFile(dir + "/cmdline"); strings.Contains(cwd+string(line), p.temp+"/") {
			found = append(found, string(line))
		}
	}
	return found
}

// holding returns the files under dirs that hold a text.
func holding(t *testing.T, text string, dirs ...string) (found []string) {
	for _, dir := range dirs {
		err := filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
			if data, _ := os.ReadFile(name); err == nil && d.Type().IsRegular() && strings.Contains(string(data), text) {
				found = append(found, name)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return found
}

func TestARunSurvivesOnClaude(t *testing.T) {
	testkit.Need(t, "claude")
	if err := sandbox.Check(); err != nil {
		t.Skip(err)
	}
	t.Parallel()
	const token = "dummy-subscription-token-0123456789"
	p := newProject(t, map[string]string{
		"CLAUDE.md": "Be brief.\n", "keepcut.yaml": "trial_budget_usd: 0.2\npass_env: [DUMMY_KEY]\nenv: {CLAUDE_CODE_MAX_RETRIES: '2'}\n",
		"evals/a/case.yaml": `execution: {prompt: Go.}
graders:
  - {name: printed, type: regex, target: trace, pattern: key-for-tests}
  - {name: confined, type: regex, target: trace, pattern: 'escaped: Permission denied'}
  - {name: lean, type: file, path: CLAUDE.md}
`})
	var phase, requests atomic.Int32
	script := spec.Script{bash("echo $DUMMY_KEY $CLAUDE_CODE_OAUTH_TOKEN | tee key.txt; echo x > " + p.dir + "/escaped")}
	model := serve(t, &scripted.Model{Script: script}, func(_ scripted.Request, move spec.Move) spec.Move {
		switch n := requests.Add(1); {
		case n >= 3 && n <= 14: // more than the two retries of each of the four CLIs
			return spec.Move{Fault: "429"}
		case n == 20:
			return spec.Move{Fault: spec.FaultUsageLimit}
		case n >= 30 && phase.Load() < 2:
			phase.Store(1)
			move.Wait = 1 << 40
		}
		return move
	})
	p.env = []string{"ANTHROPIC_BASE_URL=" + model.url, "CLAUDE_CODE_OAUTH_TOKEN=" + token, "DUMMY_KEY=" + dummyKey}
	cmd, log := p.start("keepcut", "run", "--runs", "30", "-j", "4", "--budget", "1.5", "--yes")
	if !eventually(func() bool { return phase.Load() == 1 }) {
		p.kill(cmd)
		t.Fatalf("the run did not get through:\n%s", log)
	}
	if _, refusal := p.exec(2, "keepcut", "run", "--resume", "--yes"); !strings.Contains(refusal, "another keepcut is writing") {
		t.Errorf("a second writer was told: %s", refusal)
	}
	p.kill(cmd)
	phase.Store(2)
	before := p.result(0, "report")
	doc := p.result(3, "run", "--resume", "-j", "4", "--yes")
	t.Logf(
		"%d trials before the kill and %d after; $%.3f spent, of which $%.3f assumed",
		before.Trials,
		doc.Trials,
		*doc.Spend,
		doc.SpendAssumed,
	)
	for _, said := range []string{"rate_limited", "usage limit is reached, and it resets at", "draw on your own allowance"} {
		if !strings.Contains(log.String(), said) {
			t.Errorf("keepcut never said %q:\n%s", said, log)
		}
	}
	if *doc.Spend > 1.5 || *doc.Spend < 1.3 || doc.SpendAssumed == 0 || doc.Trials <= before.Trials || before.Trials == 0 {
		t.Errorf("spent $%g, with $%g assumed", *doc.Spend, doc.SpendAssumed)
	}
	for _, problem := range doc.Problems {
		if problem.Arm != "bare" && problem.End != "cost_cap" || problem.Grader != "lean" && problem.End != "cost_cap" {
			t.Errorf("%+v", problem)
		}
	}
	if _, err := os.Stat(filepath.Join(p.dir, "escaped")); err == nil {
		t.Error("the agent wrote outside its workspace")
	}
	for _, secret := range []string{dummyKey, token} {
		if files := holding(t, secret, p.dir, p.home, p.temp); len(files) > 0 || len(holding(t, "[redacted]", doc.Dir)) == 0 {
			t.Errorf("a secret is in %q", files)
		}
	}
}

// Providers cache by prefix, so a repeat that sent anything else first would pay full price for the instructions.
func TestRepeatsSendTheSamePrefix(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli, root string) {
		p := newProject(t, map[string]string{
			root:                "A rule.\n",
			"evals/a/case.yaml": sayDone + "fixture: [{type: file, path: a, content: a}, {type: shell, run: git add -A && git commit -qm start}]\n",
		})
		model := serve(t, &scripted.Model{}, nil)
		p.useClaude(model)
		p.env = append(p.env,
			"OPENAI_BASE_URL="+model.url+"/v1", "OPENAI_API_KEY="+dummyKey, "GOOGLE_GEMINI_BASE_URL="+model.url, "GEMINI_API_KEY="+dummyKey)
		args := []string{"run", "--harness", cli, "--arm", "full", "--runs", "2", "--yes"}
		if cli == "opencode" {
			write(
				t,
				p.home,
				map[string]string{"provider.json": fmt.Sprintf(`{"model":"mock/m","provider":{"mock":{"npm":"@ai-sdk/openai-compatible",`+
					`"options":{"baseURL":%q,"apiKey":"dummy"},"models":{"m":{}}}}}`, model.url+"/v1")},
			)
			p.env = []string{"OPENCODE_CONFIG=" + filepath.Join(p.home, "provider.json")}
		}
		// Gemini CLI lists its two built-in skills in the order in which it happens to find them, so only one is left on.
		const unorderedSkill = "antigravity-support"
		if cli == "gemini" {
			write(t, p.dir, map[string]string{".gemini/settings.json": `{"skills": {"disabled": ["` + unorderedSkill + `"]}}`})
		}
		p.result(0, args...)
		var sent []string
		for _, r := range model.take() {
			if strings.Contains(r.Text(), "A rule.") && r.ToolText != "" { // not a router's side request
				sent = append(sent, r.ToolText+r.Text())
			}
		}
		if len(sent) != 2 {
			t.Fatalf("%d requests with the rule, want 2", len(sent))
		}
		if strings.Contains(sent[0], unorderedSkill) {
			t.Fatalf("the skill %s is still listed", unorderedSkill)
		}
		if sent[0] != sent[1] {
			at := 0
			for at < min(len(sent[0]), len(sent[1])) && sent[0][at] == sent[1][at] {
				at++
			}
			t.Errorf("the repeats part after %d of %d bytes:\n%.200q\n%.200q", at, len(sent[0]), sent[0][max(0, at-100):], sent[1][max(0, at-100):])
		}
	})
}

func TestResumeAfterAFullDisk(t *testing.T) {
	p := newProject(t, map[string]string{
		"keepcut.yaml": "harness: mine\nharnesses: {mine: {command: [echo, Done]}}\n", "evals/a/case.yaml": sayDone,
	})
	// A limit on file size makes the journal's write fail part of the way through a line, as a full disk does.
	p.exec(3, "sh", "-c", "trap '' XFSZ; ulimit -f 8; exec keepcut run --runs 20 --yes")
	before := p.result(0, "report").Trials
	if doc := p.result(0, "run", "--resume", "--yes"); before == 0 || before >= 40 || doc.Trials != 40 || doc.Cells[0].Pass != 20 {
		t.Errorf("%d trials before, and %+v after", before, doc.Cells)
	}
}
