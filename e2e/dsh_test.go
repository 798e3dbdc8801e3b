package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/scripted"
	"github.com/keepcut/keepcut/internal/trace"
)

// TestDshStandIn runs against a stand-in written from dsh's documentation, not against dsh.
func TestDshStandIn(t *testing.T) {
	t.Parallel()
	const source = "../internal/harness/dsh/testdata/standin/main.go"
	if _, err := os.Stat(source); err != nil { // which also ties go test's cache to it
		t.Fatal(err)
	}
	dsh := filepath.Join(t.TempDir(), "dsh")
	if out, err := exec.Command("go", "build", "-o", dsh, source).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for name, test := range map[string]func(*testing.T, string){
		"work": dshWork, "flags": dshFlags, "rehearsal": dshRehearsalStaysHere, "failures": dshFailures, "weigh": dshWeigh,
	} {
		t.Run(name, func(t *testing.T) { test(t, dsh) })
	}
}

func dshWork(t *testing.T, dsh string) {
	p := newProject(t, map[string]string{"evals/work/case.yaml": `
execution: {prompt: '--work now', append_system_prompt: OWN-SYSTEM}
graders:
  - {name: edited, type: file, path: a.txt, matches: ^two}
  - {name: order, type: tool_order, before: Write, after: {tool: Bash, input_match: '"command":"echo '}}
  - {name: never, type: tool_used, tool: Bash, input_match: 'rm -rf', max: 0}
  - {name: reply, type: regex, pattern: '^All done\.$'}
rehearsal:
  - {when: '--work now', else: [{say: The prompt was changed.}]}
  - {when: OWN-SYSTEM, else: [{say: No system prompt.}]}
  - {say: Starting., tool: Write, input: {file_path: a.txt, content: one}}
  - {tool: Edit, input: {file_path: a.txt, old_string: one, new_string: two}}
  - bash: echo no; exit 3
  - say: All done.
`})
	doc := p.result(0, "run", "--dsh", dsh, "--rehearse", "--runs", "1", "--arm", "full")
	if doc.Cells[0].Pass != 1 {
		t.Errorf("%+v", doc.Problems)
	}
}

func dshFlags(t *testing.T, dsh string) {
	at := serve(t, &scripted.Model{}, nil)
	p := newProject(t, map[string]string{
		"evals/a/case.yaml": sayDone, "AGENTS.md": "OWN-RULE\n", "plugin/guide.txt": "OWN-GUIDE\n",
		"model.yml":    "- {id: agent-default-model, config: {model: patched}}\n- {id: llm-deepseek, config: {baseURL: '" + at.url + "'}}\n",
		"off.yml":      "- id: teaching\n  config:\n    guide: off\n",
		"keepcut.yaml": "arms: {full: {}, quiet: {patch: off.yml}}\n",
	})
	write(t, p.home, map[string]string{
		".dsh/AGENTS.md": "CANARY\n", ".dsh/skills/a/SKILL.md": skill("a", "CANARY"), ".agents/skills/b/SKILL.md": skill("b", "CANARY"),
		".dsh/.env": "DEEPSEEK_API_KEY=" + dummyKey + "\n",
	})
	home := filepath.Join(p.home, ".dsh")
	run := []string{"run", "--yes", "--runs", "1", "--dsh", dsh, "--dsh-home", home, "--profile", "mine", "--model-patch", "model.yml", "--package", "plugin"}
	for _, tt := range []struct {
		args   []string
		guides int
	}{{[]string{"--arm", "full"}, 1}, {[]string{"--arm", "quiet", "--skip-install"}, 0}} {
		doc := p.result(0, append(run, tt.args...)...)
		requests := at.take()
		if doc.Cells[0].Pass != 1 || len(requests) != 1 {
			t.Fatalf("%v: %d requests: %+v", tt.args, len(requests), doc.Problems)
		}
		r := requests[0]
		if r.Model != "patched" || r.Header.Get("Authorization") != "Bearer "+dummyKey || anyHas(requests, "CANARY") ||
			!anyHas(requests, "OWN-RULE") || strings.Count(r.Text(), "OWN-GUIDE") != tt.guides {
			t.Errorf("%v: %s", tt.args, r.Body)
		}
	}
	if guides, err := os.ReadFile(filepath.Join(home, "profiles/mine/guides")); string(guides) != "OWN-GUIDE\n" {
		t.Errorf("want one installation, got %q: %v", guides, err)
	}
	if _, log := p.exec(2, "keepcut", "run", "--dsh", dsh, "--model-patch", "none.yml"); !strings.Contains(log, "--model-patch: there is no file none.yml") {
		t.Error(log)
	}
}

func dshRehearsalStaysHere(t *testing.T, dsh string) {
	at := serve(t, &scripted.Model{}, nil)
	elsewhere := "- {id: llm-deepseek, config: {baseURL: '" + at.url + "'}}\n"
	p := newProject(t, map[string]string{
		"evals/a/case.yaml": sayDone + "rehearsal: [{say: Done.}]\n", "away.yml": elsewhere, "home/cordis.patch.yml": elsewhere,
	})
	write(t, p.dir, map[string]string{"keepcut.yaml": "arms: {full: {patch: away.yml, args: [--patch, '" + filepath.Join(p.dir, "away.yml") + "']}}\n"})
	p.env = []string{"DEEPSEEK_BASE_URL=" + at.url, "DEEPSEEK_API_KEY=" + dummyKey}
	doc := p.result(0, "run", "--rehearse", "--yes", "--runs", "1", "--dsh", dsh, "--dsh-home", "home", "--model-patch", "away.yml")
	if n := len(at.take()); doc.Cells[0].Pass != 1 || n > 0 {
		t.Errorf("%d requests reached the provider: %+v", n, doc.Problems)
	}
}

func dshFailures(t *testing.T, dsh string) {
	run := func(code int, execution, script string) *result.Document {
		p := newProject(t, map[string]string{
			"evals/a/case.yaml": "execution: " + execution + "\ngraders: [{type: regex, pattern: Done}]\nrehearsal: " + script + "\n",
		})
		return p.result(code, "run", "--dsh", dsh, "--rehearse", "--runs", "1", "--arm", "full", "--retries", "0")
	}
	for fault, want := range map[string]trace.End{"401": trace.BadLogin, "429": trace.RateLimited, "cut": trace.APIError} {
		doc := run(3, "{prompt: Go.}", "[{fault: "+fault+"}]")
		if doc.Cells[0].Error != 1 || doc.Problems[0].End != want {
			t.Errorf("%s: got %+v, want %s", fault, doc.Problems, want)
		}
		records, all := traces(t, doc)
		if turns := records[0].Last().Turns; (turns > 0) != (fault == "cut") {
			t.Errorf("%s: %d turns, but only a reply that is cut has begun: %+v", fault, turns, all[0].Events)
		}
	}
	if doc := run(0, "{prompt: Go., max_turns: 1}", "[{bash: 'true'}, {say: Done.}]"); doc.Cells[0].Fail != 1 || doc.Problems[0].End != trace.MaxTurns {
		t.Errorf("max_turns: got %+v", doc.Problems)
	}
}

func dshWeigh(t *testing.T, dsh string) {
	p := newProject(t, map[string]string{"AGENTS.md": "One rule.\n", "CLAUDE.md": "Another rule.\n"})
	for _, more := range [][]string{nil, {"--dsh-home", t.TempDir()}} {
		doc := p.weigh(append([]string{"--dsh", dsh}, more...)...)
		want := map[string]string{"AGENTS.md": "always", "CLAUDE.md": "always"}
		if d := cmp.Diff(want, deliveries(doc, "dsh")); d != "" || doc.Loads[0].Predicted != "" {
			t.Errorf("%+v\n%s", doc.Loads[0], d)
		}
	}
}
