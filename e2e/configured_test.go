package e2e

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
)

// A configuredRepository uses a CLI's settings to send text from unusual places.
// In its files, a word that starts with SENT- is in every request, and one with KEPT- in none that starts a trial.
type configuredRepository struct {
	files map[string]string
	// deliveries are what weigh says of each unit.
	deliveries map[string]string
	// settings is text that shows, in every request of every arm, that the repository's settings hold.
	settings []string
}

func configuredCodex(string) configuredRepository {
	return configuredRepository{
		files: map[string]string{
			".codex/config.toml": `model = "team-model"
model_reasoning_effort = "xhigh"
project_doc_fallback_filenames = ["TEAM.md"]
project_doc_max_bytes = 40
developer_instructions = """
SENT-developer: answer in plain words.
"""
model_instructions_file = "base.md"

[features]
omit_skill_descriptions = false

[agents.scout]
description = "SENT-role: looks round the code."
config_file = "scout.toml"

[mcp_servers.docs]
command = "false"
required = true
`,
			".codex/scout.toml":                       "developer_instructions = 'KEPT-scout'\n",
			".codex/base.md":                          "SENT-base: you are this team's agent.\n",
			".codex/agents/critic.toml":               "name = 'critic'\ndescription = 'SENT-critic'\ndeveloper_instructions = 'KEPT-critic'\n",
			"TEAM.md":                                 "# One\n\nSENT-team: keep functions short.\n\n# Two\n\nKEPT-cap\n",
			".agents/skills/ops/deep/SKILL.md":        skill("deep", "SENT-deep"),
			".agents/skills/quiet/SKILL.md":           skill("quiet", "KEPT-quiet"),
			".agents/skills/quiet/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
		},
		deliveries: map[string]string{
			"TEAM.md#one": "always", "TEAM.md#two": "never", ".codex/base.md": "always",
			".codex/config.toml#developer_instructions": "always", ".codex/config.toml#scout": "always",
			".codex/agents/critic.toml": "on-demand", ".codex/scout.toml": "on-demand",
			".agents/skills/ops/deep/SKILL.md": "on-demand", ".agents/skills/quiet/SKILL.md": "on-demand",
		},
		settings: []string{`"model":"team-model"`, `"effort":"xhigh"`, "Be quick."},
	}
}

func configuredGemini(string) configuredRepository {
	return configuredRepository{
		files: map[string]string{
			".gemini/settings.json": `{ // with a comment
  "model": {"name": "gemini-2.5-pro"},
  "modelConfigs": {"customOverrides": [
    {"match": {"model": "gemini-2.5-pro"}, "modelConfig": {"generateContentConfig": {"thinkingConfig": {"thinkingBudget": 777}}}}
  ]},
  "context": {"fileName": ["AGENTS.md"], "includeDirectories": ["lib"]},
  "skills": {"disabled": ["off"]},
  "mcpServers": {"docs": {"command": "false"}}
}`,
			"AGENTS.md":                    "SENT-agents: keep functions short, as in @./guide/style.md too.\n",
			"GEMINI.md":                    "SENT-gemini: name tests well.\n",
			"guide/style.md":               "SENT-import: write whole sentences.\n",
			"lib/AGENTS.md":                "SENT-lib: keep the library small.\n",
			"app/AGENTS.md":                "KEPT-app\n",
			".gemini/skills/on/SKILL.md":   skill("on", "SENT-skill"),
			".gemini/skills/off/SKILL.md":  skill("off", "KEPT-skill"),
			".gemini/agents/critic.md":     skill("critic", "SENT-critic"),
			".gemini/commands/git/go.toml": "description = 'KEPT-command'\nprompt = 'KEPT-prompt'\n",
		},
		deliveries: map[string]string{
			"AGENTS.md": "always", "GEMINI.md": "always", "guide/style.md": "always", "lib/AGENTS.md": "always", "app/AGENTS.md": "on-demand",
			".gemini/skills/on/SKILL.md": "on-demand", ".gemini/skills/off/SKILL.md": "never",
			".gemini/agents/critic.md": "on-demand", ".gemini/commands/git/go.toml": "on-demand",
		},
		settings: []string{"models/gemini-2.5-pro:", `"thinkingBudget":777`, "Be quick."},
	}
}

func configuredOpenCode(url string) configuredRepository {
	return configuredRepository{
		files: map[string]string{
			"opencode.jsonc": `{ // with a comment
  "model": "own/m",
  "provider": {"own": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "` + url + `/v1", "apiKey": "{env:OPENAI_API_KEY}"},
    "models": {"m": {}}}},
  "instructions": ["guides/*.md"],
  "skills": {"paths": ["know"]},
  "agent": {
    "build": {"prompt": "SENT-inline: be kind.\n{file:./prompts/build.txt}", "reasoningEffort": "high"},
    "scout": {"mode": "subagent", "description": "SENT-scout", "prompt": "{file:./prompts/scout.txt}"}
  },
  "command": {"ship": {"template": "KEPT-template"}},
  "mcp": {"docs": {"type": "local", "command": ["false"]}}
}`,
			"AGENTS.md":                  "SENT-agents: keep functions short.\n",
			"guides/naming.md":           "SENT-glob: use no abbreviations.\n",
			"prompts/build.txt":          "SENT-prompt: you are this team's agent.\n",
			"prompts/scout.txt":          "KEPT-scout\n",
			"know/ops/deep/SKILL.md":     skill("deep", "SENT-deep"),
			".opencode/agents/critic.md": "---\ndescription: SENT-critic\nmode: subagent\n---\nKEPT-critic\n",
			".opencode/commands/go.md":   "---\ndescription: KEPT-command\n---\nKEPT-body\n",
		},
		deliveries: map[string]string{
			"AGENTS.md": "always", "guides/naming.md": "always", "prompts/build.txt": "always", "prompts/scout.txt": "on-demand",
			"opencode.jsonc#build-prompt": "always", "opencode.jsonc#scout-description": "always", "opencode.jsonc#ship-template": "on-demand",
			"know/ops/deep/SKILL.md": "on-demand", ".opencode/agents/critic.md": "on-demand", ".opencode/commands/go.md": "on-demand",
		},
		settings: []string{`"model":"m"`, `"reasoning_effort":"high"`, "Be quick."},
	}
}

// weigh exits 0 only if the arms agree with what the CLI sends when it is started in the repository itself.
func TestConfiguredInstructions(t *testing.T) {
	t.Parallel()
	canary := regexp.MustCompile(`(?:SENT|KEPT)-[a-z]+`)
	canaries := func(text string) []string {
		return slices.Compact(slices.Sorted(slices.Values(canary.FindAllString(text, -1))))
	}
	for cli, configured := range map[string]func(url string) configuredRepository{
		"codex": configuredCodex, "gemini": configuredGemini, "opencode": configuredOpenCode,
	} {
		t.Run(cli, func(t *testing.T) {
			testkit.Need(t, cli)
			t.Parallel()
			model := serve(t, &scripted.Model{Script: spec.Script{{Say: "Done."}}}, nil)
			repo := configured(model.url)
			p := newProject(t, repo.files)
			for _, workspace := range []string{"empty", "repo"} {
				write(t, p.dir, map[string]string{"evals/" + workspace + "/case.yaml": "workspace: " + workspace +
					"\nexecution: {prompt: in-" + workspace + "-workspace, append_system_prompt: Be quick.}\ngraders: [{type: regex, pattern: Done}]\n"})
			}
			p.commit()
			p.env = []string{
				"OPENAI_BASE_URL=" + model.url + "/v1", "OPENAI_API_KEY=" + dummyKey,
				"GOOGLE_GEMINI_BASE_URL=" + model.url, "GEMINI_API_KEY=" + dummyKey, "npm_config_offline=true",
			}
			write(t, p.dir, map[string]string{"keepcut.yaml": "pass_env: [npm_config_offline]\n"})
			if d := cmp.Diff(repo.deliveries, deliveries(p.weigh("--harness", cli, "--split", "section"), cli)); d != "" {
				t.Errorf("weigh (-want +got):\n%s", d)
			}

			p.result(0, "run", "--harness", cli, "--runs", "1", "--retries", "0", "--yes")
			all := canaries(strings.Join(slices.Collect(maps.Values(repo.files)), "\n"))
			sent := slices.DeleteFunc(all, func(word string) bool { return strings.HasPrefix(word, "KEPT") })
			got := map[string][][]string{}
			for _, r := range model.take() {
				request := r.Path + string(r.Body)
				workspace := regexp.MustCompile(`in-(\w+)-workspace`).FindStringSubmatch(request)[1]
				got[workspace] = append(got[workspace], canaries(request))
				slices.SortFunc(got[workspace], slices.Compare)
				for _, text := range repo.settings {
					if !strings.Contains(request, text) {
						t.Errorf("a request from the %s workspace lacks %s", workspace, text)
					}
				}
			}
			bareAndFull := [][]string{nil, sent}
			if d := cmp.Diff(map[string][][]string{"empty": bareAndFull, "repo": bareAndFull}, got); d != "" {
				t.Errorf("the requests (-want +got):\n%s", d)
			}
		})
	}
}

func TestOpenCodeStartsWithoutItsDefaultAgent(t *testing.T) {
	testkit.Need(t, "opencode")
	t.Parallel()
	p := newProject(t, map[string]string{
		"opencode.json":             `{"default_agent": "coach"}`,
		".opencode/agents/coach.md": "---\ndescription: Coaches.\nmode: primary\n---\nExplain each step before you take it.\n",
	})
	p.commit()
	doc := p.weigh("--harness", "opencode")
	want := map[string]string{".opencode/agents/coach.md": "always"}
	if d := cmp.Diff(want, deliveries(doc, "opencode")); d != "" || doc.Loads[0].Predicted != "" {
		t.Errorf("predicted: %q\n%s", doc.Loads[0].Predicted, d)
	}
}
