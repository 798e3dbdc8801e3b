package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// commitOn commits everything on the morning of a day of January 2026, and returns the start of the commit's hash.
func (p *project) commitOn(day int) string {
	p.t.Helper()
	date := fmt.Sprintf("2026-01-%02dT11:00:00Z", day)
	hash, _ := p.exec(0, "env", "GIT_AUTHOR_DATE="+date, "GIT_COMMITTER_DATE="+date, "sh", "-c",
		"git init -q -b main && git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm work && git rev-parse HEAD")
	return hash[:8]
}

// oneCommandLog returns a log in Claude Code's format, of a conversation in January 2026 that runs one command.
func oneCommandLog(day int, model, command string) string {
	common := fmt.Sprintf(`"sessionId":"day-%d","cwd":"/shop","timestamp":"2026-01-%02dT15:00:00Z"`, day, day)
	return fmt.Sprintf(`{"type":"user","uuid":"ask-%[2]d",%[1]s,"message":{"role":"user","content":"A PRIVATE task."}}
{"type":"assistant","uuid":"call-%[2]d",%[1]s,"message":{"id":"reply-%[2]d","role":"assistant","model":%[3]s,`+
		`"usage":{"input_tokens":9000,"output_tokens":50},`+
		`"content":[{"type":"tool_use","id":"tool-%[2]d","name":"Bash","input":{"command":%[4]s}}]}}
{"type":"user","uuid":"result-%[2]d",%[1]s,"message":{"role":"user",`+
		`"content":[{"type":"tool_result","tool_use_id":"tool-%[2]d","content":"PRIVATE output"}]}}
`, common, day, quoted(model), quoted(command))
}

func (p *project) auditPage(args ...string) string {
	p.t.Helper()
	html, _ := p.exec(0, "keepcut", append([]string{"audit", "--format", "html"}, args...)...)
	if strings.Contains(html, "PRIVATE") {
		p.t.Error("the page quotes a conversation")
	}
	dir := p.t.TempDir()
	write(p.t, dir, map[string]string{"audit.html": html})
	return filepath.Join(dir, "audit.html")
}

func TestPageOfAnAudit(t *testing.T) {
	b := newBrowser(t)
	rules := "# Shop\n\n" + awkward + "\n\n## Release\n\nTag the commit first.\nThen run `scripts/release.sh`.\n" +
		"\n## Audit\n\nAudit every change.\n"
	p := newProject(t, map[string]string{"CLAUDE.md": rules, "scripts/release.sh": "true\n", "evals/graders.yaml": fmt.Sprintf(`
- {name: lints, guards: ["CLAUDE.md#lint"], type: tool_used, tool: Bash, input_match: lint}
- {name: %s, guards: ["CLAUDE.md#audit"], type: tool_used, tool: Bash, input_match: audit}
`, quoted(awkwardName))})
	p.commitOn(1)
	write(t, p.dir, map[string]string{"CLAUDE.md": rules + "\n## Lint\n\nRun the linter.\n"})
	p.exec(0, "rm", "scripts/release.sh")
	added := p.commitOn(16)
	// The agent lints from the day on which the rule was added, and the model changes on that day too.
	logs := t.TempDir()
	for day := 2; day <= 29; day++ {
		log := oneCommandLog(day, awkwardName, "echo PRIVATE")
		if day >= 16 {
			log = oneCommandLog(day, "claude-sonnet-4-5", "make lint PRIVATE")
		}
		write(t, logs, map[string]string{fmt.Sprintf("day-%d.jsonl", day): log})
	}

	path := p.auditPage("--logs", logs)
	b.open(path, "")
	b.want("#answer", "28 conversations", "ignored", "CLAUDE.md#audit", "gone", "scripts/release.sh", "Next: ")
	b.want("#answer .card + .card", "CLAUDE.md#lint", "but the model changed too")
	b.want("#rule-0", "Without the rule0% 0/14 (0–22%)", "With the rule100% 14/14 (78–100%)", "mostly "+awkwardName+" without the rule")
	b.want("#rule-0 svg .label", "added 16 Jan, "+added)
	b.want("#rule-0 svg .counts", "0/7\n0/7\n7/7\n7/7")
	b.want("#rules .models", "claude-sonnet-4-5", awkwardName)
	// The points before the commit's line are low, and those after it are high.
	if !eval[bool](b, `(([line], [, before, after]) => before.x < line.x && line.x < after.x && after.y < before.y)
		(...['.commit', '.mark'].map(name => [...document.querySelectorAll('#rule-0 ' + name)].map(e => e.getBoundingClientRect())))`) {
		t.Error("the commit is not drawn between the low points and the high ones")
	}
	b.want("#files", awkwardShown, "8: Then run `scripts/release.sh`.")
	b.inert()

	b.click("#answer a", "CLAUDE.md#release")
	b.want(`.marked[data-line="8"]`, "Then run")
	b.audit(path, "audit", view{"summary", "#/"}, b.here("unit"))

	b.open(p.auditPage(), "")
	b.want("#answer", "no conversations", "gone", "--logs")
	if text := b.text("main"); strings.Contains(text, "$") || strings.Contains(text, "0%") {
		t.Errorf("with no logs, the page gives a cost or a rate:\n%s", text)
	}
}
