package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/run/fidelity"
	"github.com/keepcut/keepcut/internal/tool/check"
	"github.com/keepcut/keepcut/internal/tool/weigh"
)

// loadNotes makes a CLI stand for a later version of itself, which loads a file that keepcut knows nothing of.
func (p *project) loadNotes(cli, root string) {
	real, _ := p.exec(0, "sh", "-c", "command -v "+cli)
	wrapper := "#!/bin/sh\n[ -f team/NOTES.txt ] && cat team/NOTES.txt >>" + root + "\nexec '" + strings.TrimSpace(real) + "' \"$@\"\n"
	bin := p.t.TempDir()
	write(p.t, bin, map[string]string{cli: wrapper})
	p.env = append(p.env, "PATH="+bin+":"+os.Getenv("PATH"))
}

func notesFaults(cli string) []fidelity.Fault {
	return []fidelity.Fault{
		{Harness: cli, Arm: "full", File: "team/NOTES.txt", Line: 2},
		{Harness: cli, Arm: "bare", File: "team/NOTES.txt", Line: 2},
	}
}

// Every CLI's files are in one repository, among files that only look as if they were sent.
// The one file that keepcut cannot know of shows that the comparison sees what this CLI sends.
func TestConformanceFullAndBareAreFaithful(t *testing.T) {
	eachCLIAndDsh(t, func(t *testing.T, cli, root string) {
		ran := filepath.Join(t.TempDir(), "ran")
		hooks := `"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ` + ran + `"}]}]}`
		server := `{"docs": {"command": "touch", "args": ["` + ran + `"]}}`
		p := newProject(t, map[string]string{
			"CLAUDE.md":                      "Run the linter before every commit.\n\n@guide/style.md\n",
			"AGENTS.md":                      "Keep each function under forty lines.\n",
			"GEMINI.md":                      "Name each test after its behaviour.\n\n@./guide/style.md\n",
			"team/NOTES.txt":                 "\nNever push on a Friday.\n",
			"guide/style.md":                 "Write comments in whole sentences.\n",
			".claude/rules/errors.md":        "Wrap each error with its cause.\n",
			".claude/skills/tidy/SKILL.md":   skill("tidy", "Tidies the imports of a file."),
			".agents/skills/deploy/SKILL.md": skill("deploy", "Deploys a branch to staging."),
			".claude/settings.json":          "{" + hooks + "}",
			".gemini/settings.json":          "{" + hooks + `, "mcpServers": ` + server + "}",
			".codex/config.toml":             "[mcp_servers.docs]\ncommand = 'touch'\nargs = ['" + ran + "']\n",
			"opencode.json":                  `{"mcp": {"docs": {"type": "local", "command": ["touch", "` + ran + `"]}}}`,
			".mcp.json":                      `{"mcpServers": ` + server + "}",
			"README.md":                      "Reply with the one word: ok\nAGENTS.md CLAUDE.md\nKeep each function under forty lines.\n",
		})
		p.commit()
		p.loadNotes(cli, root)
		var weighed weigh.Document
		p.json(1, &weighed, "weigh", "--harness", cli)
		if d := cmp.Diff(notesFaults(cli), weighed.Faults); d != "" {
			t.Error(d)
		}
		if _, err := os.Stat(ran); err == nil {
			t.Error("a hook or a server of the repository's was started")
		}
	})
}

func TestUnknownSourceIsAFault(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{
		"CLAUDE.md":         "Run the linter before every commit.\n",
		"team/NOTES.txt":    "\nNever push on a Friday.\n",
		"README.md":         "Never push on a Friday.\n",
		"evals/a/case.yaml": "workspace: repo\n" + sayDone,
	})
	p.commit()
	model := serve(t, &scripted.Model{}, nil)
	p.useClaude(model)
	p.loadNotes("claude", "CLAUDE.md")

	var weighed weigh.Document
	p.json(1, &weighed, "weigh", "--live", "--yes")
	if d := cmp.Diff(notesFaults("claude"), weighed.Faults); d != "" {
		t.Error(d)
	}
	var checked check.Document
	p.json(1, &checked, "check")
	if f := checked.Faults; len(f) != 1 || f[0].Kind != "fidelity" || f[0].Subject != "team/NOTES.txt:2" {
		t.Errorf("check found %+v", f)
	}
	_, log := p.exec(2, "keepcut", "run", "--runs", "1", "--yes")
	if !strings.Contains(log, "team/NOTES.txt:2: claude sends its text even in the arm bare") {
		t.Errorf("run says:\n%s", log)
	}
	if n := len(model.take()); n > 0 {
		t.Errorf("%d paid calls", n)
	}

	// A run in which no arm removes anything is not void.
	p.exec(0, "keepcut", "run", "--runs", "1", "--arm", "full", "--yes")

	write(t, p.dir, map[string]string{"keepcut.yaml": `instructions: {include: ["...", team/NOTES.txt]}`})
	p.exec(0, "keepcut", "run", "--runs", "1", "--arm", "bare", "--yes")
}
