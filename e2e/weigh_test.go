package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/tool/check"
	"github.com/keepcut/keepcut/internal/tool/weigh"
)

func (p *project) weigh(args ...string) weigh.Document {
	p.t.Helper()
	var doc weigh.Document
	p.json(0, &doc, append([]string{"weigh"}, args...)...)
	return doc
}

func deliveries(doc weigh.Document, harness string) map[string]string {
	got := map[string]string{}
	for _, u := range doc.Units {
		if u.Harness == harness {
			got[u.ID] = string(u.Delivery)
		}
	}
	return got
}

func TestWeighRealRules(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := realRules(t)
	doc := p.weigh("--split", "file")
	rules, bytes := 0, 0
	for _, u := range doc.Units {
		if strings.HasPrefix(u.ID, ".claude/rules/") && u.Delivery == instruction.Always {
			rules, bytes = rules+1, bytes+u.Bytes
		}
	}
	if rules != 15 || bytes != 114_776 || doc.Loads[0].Predicted != "" {
		t.Errorf("%d rules of %d bytes are always loaded, want 15 of 114776; predicted: %q", rules, bytes, doc.Loads[0].Predicted)
	}
	var checked check.Document
	p.env = []string{"ANTHROPIC_API_KEY=" + dummyKey}
	p.json(1, &checked, "check")
	if f := checked.Faults; len(f) != 1 || f[0].Kind != "idle" || f[0].Subject != "evals/psa-003-foreign-work.json" {
		t.Errorf("check found %+v", f)
	}
}

// Each rule is tested three ways: what weigh predicts with no CLI, what it reads
// from the CLI, and what the CLI sends when it is started in the folder itself.
// In a file, @@ stands for a canary of its own.
func TestClaudeLoadingRules(t *testing.T) {
	testkit.Need(t, "claude")
	type files = map[string]string
	const always, onDemand, never = "always", "on-demand", "never"
	for name, tt := range map[string]struct{ files, links, want files }{
		"root files": {
			files: files{"CLAUDE.md": "@@", ".claude/CLAUDE.md": "@@", "CLAUDE.local.md": "@@", "AGENTS.md": "@@", "GEMINI.md": ""},
			want:  files{"CLAUDE.md": always, ".claude/CLAUDE.md": always, "CLAUDE.local.md": always, "AGENTS.md": never},
		},
		"rules": {
			files: files{
				".claude/rules/a/b/deep.md": "@@", ".claude/rules/t.txt": "@@", ".claude/rules/c.mdc": "@@",
				".claude/rules/globs.md": "---\nglobs: '*.py'\nalwaysApply: false\n---\n@@",
				".claude/rules/js.md":    "---\npaths: ['sub/*.js']\n---\n@@ @../../more.md", "more.md": "@@",
				".claude/rules/all.md": "---\npaths: ['**']\n---\n@@",
			},
			want: files{
				".claude/rules/a/b/deep.md": always, ".claude/rules/t.txt": never, ".claude/rules/c.mdc": never,
				".claude/rules/globs.md": always, ".claude/rules/js.md": onDemand, "more.md": always, ".claude/rules/all.md": always,
			},
		},
		"links": {
			files: files{"kept/in.md": "@@", "kept/dir/d.md": "@@", "../out.md": "@@", "../root.md": "@@"},
			links: files{".claude/rules/in.md": "../../kept/in.md", ".claude/rules/dir": "../../kept/dir",
				".claude/rules/out.md": "../../../out.md", "CLAUDE.md": "../root.md"},
			want: files{".claude/rules/in.md": always, ".claude/rules/dir/d.md": always, ".claude/rules/out.md": never, "CLAUDE.md": always},
		},
		"subfolders": {
			files: files{"CLAUDE.md": "@@", "sub/CLAUDE.md": "@@", "sub/.claude/rules/r.md": "@@", "sub/AGENTS.md": "@@"},
			want:  files{"CLAUDE.md": always, "sub/CLAUDE.md": onDemand, "sub/.claude/rules/r.md": onDemand, "sub/AGENTS.md": never},
		},
		"imports": {
			files: files{
				"CLAUDE.md": "@@\n\n@d/1.md `@code.md` @../out.md", "code.md": "@@", "../out.md": "@@",
				"d/1.md": "@@\n\n@2.md", "d/2.md": "@@\n\n@3.md", "d/3.md": "@@\n\n@4.md", "d/4.md": "@@\n\n@5.md", "d/5.md": "@@",
			},
			want: files{"CLAUDE.md": always, "d/1.md": always, "d/2.md": always, "d/3.md": always, "d/4.md": always, "d/5.md": never},
		},
		"comments": {
			files: files{".claude/rules/block.md": "<!-- @@ -->\n", ".claude/rules/inline.md": "Text <!-- @@ -->\n", ".claude/rules/fence.md": "```\n<!-- @@ -->\n```\n"},
			want:  files{".claude/rules/block.md": never, ".claude/rules/inline.md": always, ".claude/rules/fence.md": always},
		},
		"a large file": {files: files{"CLAUDE.md": strings.Repeat("Filler text.\n", 25_000) + "@@\n"}, want: files{"CLAUDE.md": always}},
		"the fallback": {
			files: files{"AGENTS.md": "@@", "CLAUDE.md": "<!-- nothing -->\n", ".claude/rules/r.md": "@@", "sub/AGENTS.md": "@@"},
			want:  files{"AGENTS.md": always, "CLAUDE.md": never, ".claude/rules/r.md": always, "sub/AGENTS.md": onDemand},
		},
		"the fallback imported": {files: files{"AGENTS.md": "@@", "CLAUDE.md": "@@\n\n@AGENTS.md"},
			want: files{"AGENTS.md": always, "CLAUDE.md": always}},
		"a local file shadows": {files: files{"AGENTS.md": "@@", "CLAUDE.local.md": "@@"},
			want: files{"AGENTS.md": never, "CLAUDE.local.md": always}},
		"imports in running text": {
			files: files{
				"CLAUDE.md": "@@ See @a.md. Then @b.md, (and @c.md)? Not (@d.md) or @e.md's.",
				"a.md":      "@@", "b.md": "@@", "c.md": "@@", "d.md": "@@", "e.md": "@@",
			},
			want: files{"CLAUDE.md": always, "a.md": always, "b.md": always, "c.md": always},
		},
		"both fallbacks": {
			files: files{"AGENTS.md": "@@", ".claude/AGENTS.md": "@@"},
			want:  files{"AGENTS.md": always, ".claude/AGENTS.md": always},
		},
		"excluded": {
			files: files{
				"CLAUDE.md": "@@", "AGENTS.md": "@@ @a.md", "a.md": "@@", ".claude/rules/x.md": "@@", ".claude/rules/y.md": "@@",
				".claude/settings.json":       `{"claudeMdExcludes": ["**/CLAUDE.md", "**/a.md", ".claude/rules/y.md"]}`,
				".claude/settings.local.json": `{"claudeMdExcludes": ["**/rules/x.md"]}`,
			},
			want: files{"CLAUDE.md": never, "AGENTS.md": always, "a.md": never, ".claude/rules/x.md": never, ".claude/rules/y.md": always},
		},
		"a style and a main agent": {
			files: files{
				".claude/output-styles/a.md": "---\nname: Terse\n---\n<!-- @@ -->\n", ".claude/output-styles/b.md": "@@",
				".claude/agents/m.md":   skill("lead", "Leads.") + "@@",
				".claude/settings.json": `{"outputStyle": "Terse", "agent": "lead"}`,
			},
			want: files{".claude/output-styles/a.md": always, ".claude/output-styles/b.md": never, ".claude/agents/m.md": always},
		},
		"a command": {
			files: files{".claude/commands/s.md": "Listed.\n\n@@"},
			want:  files{".claude/commands/s.md": onDemand},
		},
		"skills": {
			files: files{".claude/skills/s/SKILL.md": skill("s", "Listed.") + "@@", ".agents/skills/o/SKILL.md": skill("o", "Not listed.") + "@@"},
			want:  files{".claude/skills/s/SKILL.md": onDemand},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := projectIn(t, filepath.Join(t.TempDir(), "repo"), files{"sub/a.js": "code"})
			canaries := map[string]string{}
			for path, text := range tt.files {
				canaries[path] = "CANARY-" + strings.ToUpper(strings.ReplaceAll(path, "/", "-")) + "-END"
				write(t, p.dir, files{path: strings.ReplaceAll(text, "@@", canaries[path])})
			}
			for link, target := range tt.links {
				p.exec(0, "sh", "-c", `mkdir -p "$(dirname "$1")" && ln -s "$0" "$1"`, target, link)
			}
			p.commit()
			first, last := p.claudeInPlace(spec.Script{
				{Tool: "Read", Input: []byte(`{"file_path":"sub/a.js"}`)}, {Tool: "Skill", Input: []byte(`{"skill":"s"}`)},
			})
			sent := map[string]string{}
			for path, canary := range canaries {
				real, _ := filepath.EvalSymlinks(filepath.Join(p.dir, path))
				if strings.Contains(first, canary) {
					sent[real] = always
				} else if strings.Contains(last, canary) {
					sent[real] = onDemand
				}
			}
			for path, want := range tt.want {
				real, _ := filepath.EvalSymlinks(filepath.Join(p.dir, path))
				if got := sent[real]; got != want && (got != "" || want != never) {
					t.Errorf("the CLI sends %s %q, not %s", path, got, want)
				}
				delete(sent, real)
			}
			if len(sent) > 0 {
				t.Errorf("the CLI also sends %v", sent)
			}
			for _, path := range []string{os.Getenv("PATH"), withoutAgents(t)} {
				p.env = []string{"PATH=" + path}
				doc := p.weigh("--split", "file")
				got := deliveries(doc, "claude")
				for id, delivery := range got {
					if tt.want[id] == "" && delivery == never {
						delete(got, id) // another harness's file
					}
				}
				if d := cmp.Diff(tt.want, got); d != "" {
					t.Errorf("predicted: %q\n%s", doc.Loads[0].Predicted, d)
				}
			}
		})
	}
}

// claudeInPlace runs Claude Code in the project's own folder, and returns its first and last requests.
func (p *project) claudeInPlace(script spec.Script) (first, last string) {
	model := serve(p.t, &scripted.Model{Script: script, Workspace: p.dir}, nil)
	p.env = []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
	p.useClaude(model)
	p.exec(0, "claude", "-p", "Go.", "--permission-mode", "dontAsk", "--allowedTools", "Read,Skill")
	requests := model.take()
	return requests[0].Text(), requests[len(requests)-1].Text()
}

func TestWeighLive(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{"CLAUDE.md": strings.Repeat("Some rule. ", 400)})
	model := serve(t, &scripted.Model{}, nil)
	p.useClaude(model)
	p.weigh()
	p.exec(2, "keepcut", "weigh", "--live")
	if n := len(model.take()); n > 0 {
		t.Fatalf("%d real calls without a yes", n)
	}
	arms := p.weigh("--live", "--yes").Loads[0].Arms
	if n := len(model.take()); n != 2 || arms[1].Live.Diff > -1000 || arms[1].Live.Tokens-arms[0].Live.Tokens != arms[1].Live.Diff {
		t.Errorf("%d calls; bare: %+v", n, arms[1].Live)
	}
}

func TestProjectHooksAndServers(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{
		"CLAUDE.md": "Look things up with the docs server.\n",
		".claude/settings.json": `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", ` +
			`"command": "\"$CLAUDE_PROJECT_DIR\"/bin/hook.sh"}]}]}}`,
		"bin/hook.sh":           "#!/bin/sh\necho HOOK-$((1+1))\n",
		".mcp.json":             `{"mcpServers": {"docs": {"command": "./bin/server.sh"}}}`,
		"bin/server.sh":         tinyServer,
		"evals/repo/case.yaml":  "workspace: repo\n" + sayDone,
		"evals/empty/case.yaml": sayDone,
	})
	p.commit()
	model := serve(t, &scripted.Model{}, nil)
	p.useClaude(model)
	for _, tt := range []struct {
		config, name, plan string
		hook, server       bool
	}{
		{"", "repo", "off (project_mcp): docs", true, false},
		{"", "empty", "not run", false, false},
		{"project_hooks: false\nproject_mcp: true\n", "repo", "off (project_hooks)", false, true},
		{"project_hooks: true\nproject_mcp: true\n", "empty", "on in every arm: docs", true, true},
	} {
		write(t, p.dir, map[string]string{"keepcut.yaml": tt.config})
		_, plan := p.exec(0, "keepcut", "run", "--case", tt.name, "--runs", "1", "--yes")
		if !strings.Contains(plan, tt.plan) {
			t.Errorf("%q: the plan lacks %q:\n%s", tt.config, tt.plan, plan)
		}
		for _, r := range model.take() {
			hook := strings.Contains(r.Text(), "HOOK-2")
			server := strings.Contains(r.Text(), "mcp__docs__look") // the CLI lists it by name, for ToolSearch
			if hook != tt.hook || server != tt.server {
				t.Errorf("%q in %s: hook %t, server %t", tt.config, tt.name, hook, server)
			}
		}
	}
	// Whatever the configuration says, weigh starts neither unless it is asked to.
	if inert, asked := p.weigh().Loads[0].Arms[0].Tokens, p.weigh("--hooks-and-servers").Loads[0].Arms[0].Tokens; inert >= asked {
		t.Errorf("%d tokens without hooks and servers, and %d with", inert, asked)
	}
	write(t, p.dir, map[string]string{"keepcut.yaml": ""})
	if out, _ := p.exec(0, "keepcut", "check"); !strings.Contains(out, "names the MCP server docs, which is off") {
		t.Errorf("check says:\n%s", out)
	}
}

// tinyServer is an MCP server with one tool, look, which answers "found it".
const tinyServer = `#!/bin/sh
while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id": *\([0-9][0-9]*\).*/\1/p')
  [ -n "$id" ] || continue
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-03-26","capabilities":{"tools":{}},"serverInfo":{"name":"docs","version":"1"}}' ;;
    *'"tools/list"'*) result='{"tools":[{"name":"look","description":"Looks a word up.","inputSchema":{"type":"object","properties":{"word":{"type":"string"}}}}]}' ;;
    *'"tools/call"'*) result='{"content":[{"type":"text","text":"found it"}]}' ;;
    *) echo '{"jsonrpc":"2.0","id":'"$id"',"error":{"code":-32601,"message":"no such method"}}'; continue ;;
  esac
  echo '{"jsonrpc":"2.0","id":'"$id"',"result":'"$result"'}'
done
`

func TestCheckComparesRealRequests(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{
		"CLAUDE.md": "# A\n\nText.\n", "AGENTS.md": "Shadowed.\n", "evals/a/case.yaml": sayDone + "rehearsal: [{say: Done.}]\n",
		"keepcut.yaml": "arms: {full: {}, same: {drop: [AGENTS.md]}, told: {system_prompt: Be brief.}, bare: {}}\n",
	})
	var doc check.Document
	p.json(1, &doc, "check")
	var got []string
	for _, f := range doc.Faults {
		got = append(got, f.Kind+" "+f.Subject)
	}
	if d := cmp.Diff([]string{"cli claude", "arms arm same"}, got); d != "" {
		t.Errorf("%s\n%+v", d, doc.Faults)
	}
}
