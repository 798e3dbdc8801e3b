package parcel

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
	"github.com/keepcut/keepcut/internal/strategy/matrix"
	"github.com/keepcut/keepcut/internal/workspace"
)

// parcelProject makes a project with one case. No file that holds STAYS may be packed.
const parcelProject = `set -e
w() { mkdir -p "$(dirname "$1")"; printf '%b\n' "$2" > "$1"; }
commit() { git add -A; git -c user.name=a -c user.email=a@example.com commit -qm x; }
skill() { w "$1/SKILL.md" '---\nname: greet\ndescription: Greets.\n---\nSay ahoy.'; }
plain='execution: {prompt: hi}\ngraders: [{type: regex, pattern: ahoy}]'
plugin() { rm -r evals; w .claude-plugin/plugin.json '{"name": "p"}'; skill skills/greet
				w evals/a/case.yaml "schema_version: '1.1'\nname: a\n$1\n$plain"; }
git init -q
w CLAUDE.md '# Greeting\nSay ahoy.'; w 'evals/café x/case.yaml' "$plain"
w .gitignore '.env\n*.log\nCLAUDE.local.md'; w .env STAYS; w notes.txt notes; w ../neighbour.txt STAYS
`

// codexSettings writes a config.toml that has instructions out of alphabetical order, and secrets in a comment and in a key.
const codexSettings = `w keepcut.yaml 'harness: codex'; w AGENTS.md 'Say ahoy.'; w .codex/z.toml 'model = "z"'
				w .codex/y.toml 'model = "y"'
w .codex/config.toml '# STAYS
developer_instructions = "Be brief."
[model_providers.mine]
experimental_bearer_token = "STAYS"
[agents.b]
description = "Reviews."
config_file = "z.toml"
[agents.a]
description = "Writes tests, at length."
config_file = "y.toml"'`

func TestParcel(t *testing.T) {
	for name, tc := range map[string]struct {
		script   string
		options  project.Options
		search   bool
		carry    []string
		readable []string
		// refusal and warning are parts of those.
		refusal, warning string
	}{
		"repo": {
			script: `echo 'workspace: repo' >> 'evals/café x/case.yaml'; w keepcut.yaml 'prepare: touch made'; w 'src/ü b' x; w gone x
			ln -s src link; ln -s ../neighbour.txt out; ln -s "$PWD/../neighbour.txt" abs; commit; rm gone; w untracked STAYS`,
		},
		"left among the cases": {
			script: `w ../private/key STAYS; ln -s ../../private evals/private; ln -s .. evals/up; ln -s ../.env evals/vars; commit
			w evals/.env.local STAYS; w 'evals/café x/a.log' STAYS; w evals/results/r.txt STAYS; w evals/.keepcut/runs/x STAYS`,
		},
		"ignored cases": {script: `echo evals >> .gitignore; w evals/.env STAYS`, warning: "git ignores"},
		"no repository": {script: `rm -rf .git; w evals/.env STAYS`},
		"linked case":   {script: `w ../case/case.yaml "$plain"; ln -s ../../case evals/other`, options: casesAt("evals/other")},
		"all of it":     {script: `w notes.txt STAYS`, options: casesAt(".")},
		"case outside": {
			script:  `w ../downloads/c.yaml "$plain"; w ../downloads/tax.pdf STAYS`,
			options: casesAt("../downloads/c.yaml"),
		},
		"mocks outside": {
			script:  `w ../suite/c/case.yaml "$plain"; w ../suite/mocks/s/get.md hi; w ../suite/tax.pdf STAYS`,
			options: casesAt("../suite/c"),
		},
		"instructions": {
			search: true,
			script: `mv CLAUDE.md AGENTS.md; ln -s AGENTS.md CLAUDE.md; echo '@docs/i.md' >> AGENTS.md; w docs/i.md i; w docs/j.md STAYS
			w ../real/r.md rule; ln -s real ../hop; skill .claude/skills/greet; w .claude/skills/greet/bin/t.sh t
				w .claude/skills/greet/evals/a.log STAYS
			ln -s ../../hop .claude/rules; w CLAUDE.local.md local`,
		},
		"arms": {
			script: `w keepcut.yaml 'arms: {a: {overlay: v}, b: {overlay: ../v, plugins: [../p]}, c: {overlay: empty}}'; mkdir empty
			w v/CLAUDE.md a; w ../v/CLAUDE.md b; w ../p/.claude-plugin/plugin.json '{"name": "p"}'`,
		},
		"plugin": {
			options: project.Options{PluginFlags: project.PluginFlags{Scaffold: true}},
			warning: "build.log",
			script: `rm .env; plugin 'context: {scaffold_script: s.sh, history_file: h.jsonl}'
			w evals/a/s.sh true; w evals/a/h.jsonl '{}'; w evals/mocks/s/get.md hi; w evals/results/r STAYS; w build.log x`,
		},
		"skill": {
			script: `rm -r evals; skill skills/greet; w skills/greet/evals/files/in.txt in
			w skills/greet/evals/evals.json '[{"id": "a", "prompt": "hi", "files": ["evals/files/in.txt"],
				"assertions": [{"type": "contains", "value": "a"}]}]'`,
		},
		"a rule grader with a hint": { // Open refuses a problem that differs from the one that was packed
			search: true,
			script: `w evals/graders.yaml '[{name: hinted, guards: [CLAUDE.md], type: regex, pattern: x}]'`,
		},
		"shared rules": {
			search:  true,
			script:  `w ../base/r.md rule; w ../base/.env STAYS; w ../base/tax.pdf STAYS`,
			options: project.Options{Selection: project.Selection{SharedDir: "../base"}},
		},
		"against": {
			options: project.Options{Planning: project.Planning{Against: "HEAD"}},
			script: `w ../old.md old; mkdir -p .claude/rules; ln -s ../../../old.md .claude/rules/r.md; commit
			rm .claude/rules/r.md; w CLAUDE.md new; w CLAUDE.local.md local`,
		},
		"module": {
			script:   `w keepcut.yaml 'harness: mine\nharnesses: {mine: {command: [sh, a.sh]}}'; w a.sh x; w lib/b.sh x`,
			carry:    []string{"lib"},
			readable: []string{"lib"},
		},
		"untracked Codex settings": {search: true, warning: "prune will refuse", script: codexSettings},
		"untracked settings at a ref": {
			options: project.Options{Planning: project.Planning{Against: "HEAD"}},
			script:  codexSettings + `; echo .codex/config.toml >> .gitignore; commit; w AGENTS.md new`,
		},
		"linked settings": {
			script:  codexSettings + `; mv .codex/config.toml mine.toml; ln -s ../mine.toml .codex/config.toml`,
			refusal: "--carry",
		},
		"untracked OpenCode settings": {search: true, script: `w keepcut.yaml 'harness: opencode'; w z.md z; w y.md y
w opencode.json '{"provider": {"p": {"options": {"apiKey": "STAYS"}}}, "command": {"z": {"template": "{file:z.md} <Run>."}},
"agent": {"b": {"prompt": "Be brief. {file:y.md}"}, "a": {"prompt": "Say ahoy."}}}'`},
		"untracked hooks": {script: `w keepcut.yaml 'project_hooks: true'
w .claude/settings.json '{"env": {"TOKEN": "STAYS"}, "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}'`},
		// An agent that could read the cases or the instructions would pass in every arm.
		"carried whole": {script: `w .env x`, carry: []string{".", ".env"}, readable: []string{".env", ".gitignore", "notes.txt"}},

		"variables in a plugin": {script: `plugin ''`, refusal: ".env may hold secrets"},
		"a key":                 {script: `echo not-a-real-key-12345 >> CLAUDE.md`, refusal: "CLAUDE.md holds a secret"},
		"absolute overlay": {
			script:  `w v/CLAUDE.md a; w keepcut.yaml "arms: {a: {overlay: '$PWD/v'}}"`,
			refusal: "absolute path",
		},
		"absolute cases": {script: `w keepcut.yaml "cases: '$PWD/evals'"`, refusal: "absolute path"},
		"ignored mock": {
			script:  `w evals/mocks/s/a.md a; w evals/mocks/s/b.md b; echo b.md >> .gitignore`,
			refusal: "--carry",
		},
		"nothing to carry": {carry: []string{"nope"}, refusal: "there is no file or folder nope"},
	} {
		t.Run(name, func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			top, err := filepath.EvalSymlinks(t.TempDir())
			must(err)
			o := tc.options
			o.Dir = filepath.Join(top, "client", "prój é")
			o.Remote = true
			o.Host = workspace.Env{"HOME": filepath.Join(top, "home"), "ANTHROPIC_API_KEY": "not-a-real-key-12345"}
			must(os.MkdirAll(o.Dir, 0o700))
			t.Chdir(o.Dir)
			t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
			if out, err := exec.Command("sh", "-c", parcelProject+tc.script).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			loaded, err := project.Load(o)
			must(err)
			p, err := plan.Matrix(loaded)
			var search *plan.Ablation
			must(err)
			if tc.search {
				search, err = plan.Search(loaded, plan.Question{Margin: 0.2})
				must(err)
				search.SetHints(map[string]ablate.Hint{"hinted": {With: ablate.Tally{Pass: 3}}})
				p = search.Plan
			}
			sent, err := Pack(t.Context(), p, search, tc.carry)
			if tc.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), tc.refusal) {
					t.Fatalf("got %v, want %q", err, tc.refusal)
				}
				return
			}
			must(err)
			warnings := strings.Join(p.Warnings, "\n")
			if !strings.Contains(warnings, tc.warning) || tc.warning == "" && strings.Contains(warnings, "git ignores") {
				t.Errorf("warnings: %q, want %q", warnings, tc.warning)
			}
			for _, tree := range []spec.Tree{sent.Files, sent.Earlier} {
				for name, file := range tree {
					if bytes.Contains(file.Data, []byte("STAYS")) {
						t.Errorf("%s is sent", name)
					}
				}
			}
			var readable []string
			for _, path := range sent.Carried {
				readable = append(readable, strings.TrimPrefix(path, sent.Options.Dir+"/"))
			}
			slices.Sort(readable)
			if !slices.Equal(slices.Compact(readable), tc.readable) {
				t.Errorf("trials may read %q, want %q", readable, tc.readable)
			}

			want := trialsOf(p, search)
			data, err := json.Marshal(sent)
			must(err)
			var got Parcel
			must(json.Unmarshal(data, &got))
			t.Chdir(top)
			must(os.RemoveAll("client"))
			there, searchThere, err := got.Open(t.Context(), workspace.Env{"HOME": filepath.Join(top, "other")}, filepath.Join(top, "worker"))
			must(err)
			if have := trialsOf(there, searchThere); len(want) == 0 || !slices.Equal(have, want) {
				t.Errorf("the trials' keys are %q, want %q", have, want)
			}
		})
	}
}

// trialsOf returns the keys of a plan's trials or, for a search, of one trial without each unit.
func trialsOf(p *plan.Plan, search *plan.Ablation) (keys []spec.Digest) {
	if search != nil {
		for i, u := range search.Units {
			kept := slices.Repeat([]bool{true}, len(search.Units))
			kept[i] = false
			cell := spec.Cell{Case: p.Project.Suite[0].Name, Harness: p.Project.InUse[0].Name, Arm: u.ID}
			keys = append(keys, search.Spec(spec.Order{Cell: cell}, kept).Key())
		}
		return keys
	}
	all := matrix.New(p.Stored)
	for o, more := all.Next(); more; o, more = all.Next() {
		keys = append(keys, p.Spec(o).Key())
	}
	return keys
}

func casesAt(path string) project.Options {
	return project.Options{Selection: project.Selection{Paths: []string{path}}}
}
