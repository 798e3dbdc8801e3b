package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/tool/audit"
)

// converse has a CLI work on one prompt against a provider, without keepcut. The CLI saves the conversation where it does by default.
func (p *project) converse(cli string, at *provider, prompt string) {
	p.t.Helper()
	// Claude Code and Codex would otherwise contact other hosts than the provider, and OpenCode would download packages.
	switch cli {
	case "claude":
		p.exec(0, "env", "ANTHROPIC_BASE_URL="+at.url, "ANTHROPIC_API_KEY="+dummyKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"claude", "-p", prompt, "--permission-mode", "dontAsk", "--allowedTools", "Bash,Read,Write,Edit")
	case "codex":
		write(p.t, p.home, map[string]string{".codex/config.toml": fmt.Sprintf(`model_provider = "test"
model_providers.test = {name = "test", base_url = "%s/v1", wire_api = "responses", env_key = "CODEX_API_KEY"}
check_for_update_on_startup = false
analytics.enabled = false
features = {plugins = false, apps = false}
`, at.url)})
		p.exec(0, "env", "CODEX_API_KEY="+dummyKey, "codex", "exec", "--sandbox", "danger-full-access", prompt)
	case "gemini":
		write(p.t, p.home, map[string]string{".gemini/settings.json": `{"security": {"auth": {"selectedType": "gemini-api-key"}},
			"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}`})
		p.exec(0, "env", "GOOGLE_GEMINI_BASE_URL="+at.url, "GEMINI_API_KEY="+dummyKey, "GEMINI_CLI_TRUST_WORKSPACE=true",
			"GEMINI_CLI_NO_RELAUNCH=true", "gemini", "--approval-mode", "yolo", "--prompt", prompt)
	case "opencode":
		write(p.t, p.home, map[string]string{".config/opencode/opencode.json": fmt.Sprintf(`{"enabled_providers": ["test"], "provider": {"test": {
			"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": %q}, "models": {"scripted": {}}}}}`, at.url, dummyKey)})
		p.exec(0, "env", "PWD="+p.dir, "npm_config_offline=true",
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
			"opencode", "run", "--auto", "--title", "test", "--model", "test/scripted", prompt)
	}
}

// savedRules guards the section "Work" of the file that replaces ROOT.
const savedRules = `
- {name: lints, guards: ["ROOT#work"], type: tool_used, tool: Bash, input_match: 'echo lint'}
- name: parallel-tests
  guards: ["ROOT#work"]
  when: {type: regex, target: {source: added, path: "pkg/*_test.go"}, pattern: '^func Test', flags: m}
  type: regex
  target: {source: added, path: "pkg/*_test.go"}
  pattern: 't\.Parallel\(\)'
- {name: adds-the-new-line, guards: ["ROOT#work"], type: regex, target: {source: added, path: notes.txt}, pattern: '^second$', flags: m}
- {name: no-old-line, guards: ["ROOT#work"], type: regex, target: {source: added, path: notes.txt}, pattern: first, match: not_contains}
- name: typed-python
  guards: ["ROOT#work"]
  when: {type: regex, target: {source: added, path: "**/*.py"}, pattern: def}
  type: tool_used
  tool: Bash
  input_match: mypy
`

func TestAuditFindsWhatEachCLISaved(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli, root string) {
		p := newProject(t, map[string]string{
			root:                 "# Work\n\nLint, and make each test parallel.\n",
			"notes.txt":          "first\n",
			"evals/graders.yaml": strings.ReplaceAll(savedRules, "ROOT", root),
		})
		p.commit()
		script := spec.Script{
			{Tool: "Write", Input: json.RawMessage(`{"file_path": "pkg/a_test.go", "content": "func TestPRIVATE(t *testing.T) {}\n"}`)},
			{Tool: "Edit", Input: json.RawMessage(`{"file_path": "notes.txt", "old_string": "first", "new_string": "second"}`)},
			bash("echo lint PRIVATE"),
			{Say: "A PRIVATE reply."},
		}
		model := &scripted.Model{Script: script, Workspace: p.dir, Translate: registry.Find(cli).Translate}
		p.converse(cli, serve(t, model, nil), "A PRIVATE task.")

		var doc audit.Document
		p.json(0, &doc, "audit")
		if doc.Conversations != 1 || doc.Harnesses[cli] != 1 || doc.Requests != len(script) || doc.Unreadable != 0 {
			t.Fatalf("want one conversation of %d requests, all readable: %+v", len(script), doc)
		}
		got := map[string]string{}
		for _, g := range doc.Graders {
			got[g.Name] = fmt.Sprintf("%d/%d, with the unit %d/%d", g.Followed, g.Applied, g.With.Followed, g.With.Applied)
		}
		want := map[string]string{
			"lints":             "1/1, with the unit 1/1",
			"parallel-tests":    "0/1, with the unit 0/1",
			"adds-the-new-line": "1/1, with the unit 1/1",
			"no-old-line":       "1/1, with the unit 1/1",
			"typed-python":      "0/0, with the unit 0/0",
		}
		if d := cmp.Diff(want, got); d != "" {
			t.Error(d)
		}
		for _, format := range []string{"text", "markdown", "html", "json"} {
			stdout, stderr := p.exec(0, "keepcut", "audit", "--format", format)
			if strings.Contains(stdout+stderr, "PRIVATE") {
				t.Errorf("--format %s quotes the conversation", format)
			}
		}

		// Another repository of the same user has no conversation.
		other := newProject(t, map[string]string{root: "# Work\n\nLint.\n"})
		other.home = p.home
		other.commit()
		other.json(0, &doc, "audit")
		if doc.Conversations != 0 {
			t.Errorf("another repository has %d conversations", doc.Conversations)
		}
	})
}
