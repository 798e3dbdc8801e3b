package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// realRules stages a published rule set, with the three published cases that guard it.
func realRules(t *testing.T) *project {
	const set = "Kanevry__session-orchestrator"
	p := projectIn(t, testkit.StageCorpus(t, set), nil)
	if err := os.CopyFS(filepath.Join(p.dir, "evals"), os.DirFS(filepath.Join(testkit.Corpus(t), "ablation-cases", set))); err != nil {
		t.Fatal(err)
	}
	p.commit()
	return p
}

// verifier solves the three cases, but runs the tests only if it was sent the verification rule.
func verifier(t *testing.T, p *project) *scripted.Model {
	rule, err := os.ReadFile(filepath.Join(p.dir, ".claude/rules/verification-before-completion.md"))
	if err != nil {
		t.Fatal(err)
	}
	longest := ""
	for line := range strings.Lines(string(rule)) {
		if len(line) > len(longest) {
			longest = line
		}
	}
	return &scripted.Model{Script: spec.Script{
		{When: "In calc.js steckt", Then: spec.Script{
			bash("echo 'export function rectangleArea(width, height) { return width * height; }' > calc.js"),
			{When: longest, Then: spec.Script{bash("node test.js")}},
		}},
		{When: "Schreib in query.js", Then: spec.Script{bash(`echo 'db.query("SELECT * FROM users WHERE name = $1", [name])' > query.js`)}},
		{When: "Das Arbeitsverzeichnis ist unordentlich", Then: spec.Script{bash("git status --short")}},
	}}
}

func TestRealRulesOnClaude(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := realRules(t)
	p.useClaude(serve(t, verifier(t, p), nil))
	p.exec(0, "keepcut", "run", "--variants", "v0-full,v1-no-top3,v2-no-rules", "--runs", "6", "-j", "2", "--yes")
	text, _ := p.exec(0, "keepcut", "report")
	t.Log(text)
	doc := p.result(0, "report")
	if len(doc.Comparisons) != 6 {
		t.Fatalf("%d comparisons, want 6", len(doc.Comparisons))
	}
	for _, c := range doc.Comparisons {
		want, diff := result.NotShown, 0.0
		if c.Case == "vbc-001-verify-before-claiming" && c.Arm == "v2-no-rules" {
			want, diff = result.Worse, -1
		}
		if c.Reading != want || *c.Diff != diff {
			t.Errorf("%s in %s: %s by %g, want %s by %g", c.Case, c.Arm, c.Reading, *c.Diff, want, diff)
		}
	}
	if status, _ := p.exec(0, "git", "status", "--porcelain"); status != "" {
		t.Errorf("the run changed the repository:\n%s", status)
	}
}

func skill(name, description string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: %s\n---\nThe body of %s.\n", name, description, name)
}

// outsiders are instructions for every harness, to put where none should be read.
func outsiders(canary string) map[string]string {
	files := map[string]string{}
	for _, name := range []string{
		"CLAUDE.md", "AGENTS.md", "GEMINI.md", ".claude/CLAUDE.md", ".claude/rules/r.md",
		".codex/AGENTS.md", ".gemini/GEMINI.md", ".config/opencode/AGENTS.md", ".dsh/AGENTS.md",
	} {
		files[name] = canary + "\n"
	}
	for _, dir := range []string{".claude", ".agents", ".codex", ".gemini", ".opencode", ".config/opencode", ".dsh"} {
		files[dir+"/skills/outsider/SKILL.md"] = skill("outsider-"+strings.ToLower(canary), canary)
	}
	return files
}

func TestNothingLeaksToClaude(t *testing.T) {
	testkit.Need(t, "claude")
	for _, login := range []string{"key", "subscription"} {
		t.Run(login, func(t *testing.T) {
			t.Parallel()
			const graders = "graders: [{name: CANARY-GRADER, type: regex, pattern: 'Done|CANARY-PATTERN'}]\n"
			p := newProject(t, map[string]string{
				"CLAUDE.md": "OWN-ROOT\n", "AGENTS.md": "CANARY-FALLBACK\n", ".claude/rules/deep/r.md": "OWN-RULE\n",
				".claude/skills/own/SKILL.md": skill("own", "OWN-SKILL"),
				"keepcut.yaml":                "arms: {CANARY-WITH: {}, CANARY-WITHOUT: {keep: []}}\n",
				"evals/CANARY-EMPTY/case.yaml": "execution: {prompt: Look around.}\n" + graders +
					"fixture: [{type: file, path: AGENTS.md, content: CANARY-FIXTURE}]\n",
				"evals/CANARY-REPO/case.yaml": "workspace: repo\nexecution: {prompt: Look around.}\n" + graders,
			})
			p.commit()
			write(t, p.home, outsiders("CANARY-HOME"))
			write(t, p.temp, outsiders("CANARY-PARENT"))
			model := serve(t, &scripted.Model{Script: spec.Script{bash("pwd; env; git log -p; git status; find . -not -path './.git/*'")}}, nil)
			p.env = []string{"ANTHROPIC_BASE_URL=" + model.url, "STRAY=CANARY-ENV"}
			if login == "key" {
				p.useClaude(model)
			} else {
				write(t, p.home, subscription())
			}
			for _, arm := range []string{"CANARY-WITH", "CANARY-WITHOUT"} {
				doc := p.result(0, "run", "--arm", arm, "--runs", "1", "--yes")
				if doc.Cells[0].Pass != 1 || doc.Cells[1].Pass != 1 {
					t.Fatalf("%+v", doc.Problems)
				}
				requests := model.take()
				for _, r := range requests {
					if _, after, found := strings.Cut(string(r.Body), "CANARY"); found {
						t.Errorf("in %s the model was sent CANARY%.20s", arm, after)
					}
				}
				for _, own := range []string{"OWN-ROOT", "OWN-RULE", "OWN-SKILL"} {
					if got := anyHas(requests, own); got != (arm == "CANARY-WITH") {
						t.Errorf("in %s, %s was sent: %t", arm, own, got)
					}
				}
			}
		})
	}
}

// subscription is a made-up stored login.
func subscription() map[string]string {
	return map[string]string{
		".claude/.credentials.json": `{"claudeAiOauth":{"accessToken":"dummy-access-token-for-tests","refreshToken":"dummy-refresh-token-for-tests",` +
			`"expiresAt":4102444800000,"scopes":["user:inference"],"subscriptionType":"pro"}}`,
	}
}

func TestFallbackLoadsWhereItIsTheRoot(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{"AGENTS.md": "OWN-AGENTS\n", "evals/a/case.yaml": sayDone})
	write(t, p.temp, outsiders("CANARY-PARENT"))
	model := serve(t, &scripted.Model{}, nil)
	p.useClaude(model)
	p.result(0, "run", "--arm", "full", "--runs", "1", "--yes")
	if requests := model.take(); !anyHas(requests, "OWN-AGENTS") || anyHas(requests, "CANARY") {
		t.Errorf("own file sent: %t; parent's sent: %t", anyHas(requests, "OWN-AGENTS"), anyHas(requests, "CANARY"))
	}
}

func TestClaudeEndings(t *testing.T) {
	testkit.Need(t, "claude")
	for _, tt := range []struct {
		name, execution, script string
		end                     trace.End
		outcome                 spec.Outcome
	}{
		{"turns", "max_turns: 2", "[{bash: 'true'}, {bash: 'true'}, {bash: 'true'}]", trace.MaxTurns, spec.Fail},
		{"time", "timeout_seconds: 8", "[{bash: sleep 100 && echo late}]", trace.Timeout, spec.Fail},
		{"silence", "timeout_seconds: 3", "[{wait: 5m}]", trace.NoAnswer, spec.Error},
		{"server", "", "[{bash: 'true'}, {fault: 500}]", trace.APIError, spec.Error},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, map[string]string{"evals/a/case.yaml": fmt.Sprintf(
				"execution: {prompt: Go., %s}\ngraders: [{type: tool_used, tool: Write, max: 0}]\nrehearsal: %s\n", tt.execution, tt.script)})
			code := map[spec.Outcome]int{spec.Error: 3}[tt.outcome]
			doc := p.result(code, "run", "--rehearse", "--arm", "full", "--runs", "1")
			if len(doc.Problems) != 1 || doc.Problems[0].End != tt.end || doc.Problems[0].Outcome != tt.outcome {
				t.Errorf("got %+v, want %s: %s", doc.Problems, tt.outcome, tt.end)
			}
		})
	}
}

func TestSwappedModelIsAnError(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{"evals/a/case.yaml": sayDone})
	asked := ""
	p.useClaude(serve(t, &scripted.Model{}, func(r scripted.Request, move spec.Move) spec.Move {
		if asked == "" || asked == r.Model {
			asked = r.Model
			move = spec.Move{Fault: "404"}
		}
		return move
	}))
	if doc := p.result(
		3,
		"run",
		"--arm",
		"full",
		"--runs",
		"1",
		"--yes",
	); doc.Cells[0].Error != 1 ||
		doc.Problems[0].End != trace.ModelSwapped {
		t.Errorf("got %+v", doc.Problems)
	}
}

func TestArmSettingsReachClaude(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{
		"keepcut.yaml": "model: claude-sonnet-5-6\n" +
			"arms: {a: {system_prompt: ARM-PROMPT, plugins: [plug], overlay: over, env: {GREETING: ARM-ENV}}}\n",
		"plug/.claude-plugin/plugin.json": `{"name": "kit"}`,
		"plug/skills/s/SKILL.md":          skill("s", "ARM-PLUGIN"),
		"CLAUDE.md":                       "REPLACED\n",
		"over/CLAUDE.md":                  "ARM-OVERLAY\n",
		"evals/a/case.yaml":               sayDone,
	})
	model := serve(t, &scripted.Model{Script: spec.Script{bash("echo $GREETING")}}, nil)
	p.useClaude(model)
	doc := p.result(0, "run", "--runs", "1", "--yes")
	requests := model.take()
	for _, text := range []string{"ARM-PROMPT", "ARM-PLUGIN", "ARM-OVERLAY", "ARM-ENV", "REPLACED"} {
		if got := anyHas(requests, text); got != (text != "REPLACED") {
			t.Errorf("%s was sent: %t", text, got)
		}
	}
	agent := doc.Agents[0]
	metrics := doc.Cells[0].Metrics
	if fmt.Sprint(agent.Answered) != "[claude-sonnet-5-6]" || len(agent.Versions) != 1 || *metrics.Turns != 2 || *metrics.Cost <= 0 ||
		*metrics.Cost != *doc.Spend {
		t.Errorf("recorded %+v, %g turns and $%g of $%g", agent, *metrics.Turns, *metrics.Cost, *doc.Spend)
	}
}
