package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func dshProject(t *testing.T, files map[string]string) *project {
	testkit.Need(t, "dsh")
	t.Parallel()
	return newProject(t, files)
}

// dshModelPatch points dsh at a provider.
func dshModelPatch(at *provider) string {
	return "- {id: agent-default-model, config: {provider: deepseek-official, model: patched}}\n" +
		"- {id: llm-deepseek, config: {baseURL: '" + at.url + "'}}\n"
}

func TestDshTakesOnlySettingsFromItsHome(t *testing.T) {
	at := serve(t, &scripted.Model{}, nil)
	p := dshProject(t, map[string]string{"evals/a/case.yaml": sayDone, "AGENTS.md": "OWN-RULE\n", "model.yml": dshModelPatch(at)})
	write(t, p.home, map[string]string{
		".dsh/AGENTS.md":            "CANARY\n",
		".dsh/skills/a/SKILL.md":    skill("a", "CANARY"),
		".agents/skills/b/SKILL.md": skill("b", "CANARY"),
		".dsh/.env":                 "DEEPSEEK_API_KEY=" + dummyKey + "\n",
	})
	home := filepath.Join(p.home, ".dsh")
	doc := p.result(0, "run", "--yes", "--runs", "1", "--arm", "full", "--dsh-home", home, "--profile", "mine", "--model-patch", "model.yml")
	requests := at.take()
	if doc.Cells[0].Pass != 1 || len(requests) != 1 {
		t.Fatalf("%d requests: %+v", len(requests), doc.Problems)
	}
	request := requests[0]
	if request.Model != "patched" || request.Header.Get("X-Api-Key") != dummyKey {
		t.Errorf("model %q, headers %v", request.Model, request.Header)
	}
	if anyHas(requests, "CANARY") || !anyHas(requests, "OWN-RULE") {
		t.Errorf("want the repository's rule and nothing of the user's: %s", request.Text())
	}
	if strings.Contains(request.ToolText, "web_search") || strings.Contains(request.ToolText, "web_fetch") {
		t.Errorf("a web tool is on offer: %s", request.ToolText)
	}
}

func TestDshRehearsalReachesNoProvider(t *testing.T) {
	at := serve(t, &scripted.Model{}, nil)
	p := dshProject(t, map[string]string{
		"evals/a/case.yaml":     sayDone + "rehearsal: [{say: Done.}]\n",
		"away.yml":              dshModelPatch(at),
		"home/cordis.patch.yml": dshModelPatch(at),
	})
	arms := "arms: {full: {patch: away.yml, args: [--patch, '" + filepath.Join(p.dir, "away.yml") + "']}}\n"
	write(t, p.dir, map[string]string{"keepcut.yaml": arms})
	p.env = []string{"DEEPSEEK_BASE_URL=" + at.url, "DEEPSEEK_API_KEY=" + dummyKey}
	doc := p.result(0, "run", "--rehearse", "--yes", "--runs", "1", "--dsh-home", "home", "--model-patch", "away.yml")
	if requests := at.take(); doc.Cells[0].Pass != 1 || len(requests) > 0 {
		t.Errorf("%d requests reached the provider: %+v", len(requests), doc.Problems)
	}
}

func TestDshStopsAtMaxTurns(t *testing.T) {
	p := dshProject(t, map[string]string{"evals/a/case.yaml": `
execution: {prompt: --go, max_turns: 1}
graders: [{type: regex, pattern: Done}]
rehearsal: [{bash: 'true'}, {say: Done.}]
`})
	doc := p.result(0, "run", "--harness", "dsh", "--rehearse", "--runs", "1", "--arm", "full")
	if doc.Cells[0].Fail != 1 || doc.Problems[0].End != trace.MaxTurns {
		t.Errorf("%+v", doc.Problems)
	}
}

// An installation can run a package's own code. A script plays that part here.
func TestDshSetUpIsConfined(t *testing.T) {
	if err := sandbox.Check(); err != nil {
		t.Skip("there is no sandbox")
	}
	t.Parallel()
	p := newProject(t, map[string]string{"AGENTS.md": "A rule.\n", "evals/a/case.yaml": sayDone, "home/profiles/keepcut/package.json": "{}"})
	script := "#!/bin/sh\n[ \"$1\" = plugin ] || exec echo 0.2.1-rc.2\n" +
		"touch \"$DSH_HOME/profiles/inside\" \"$DSH_HOME/outside\" '" + p.dir + "/outside'\necho no such package\nexit 1\n"
	program := t.TempDir()
	write(t, program, map[string]string{"dsh": script})
	flags := []string{"--dsh", filepath.Join(program, "dsh"), "--dsh-home", "home", "--package", "some-plugin"}
	for _, command := range [][]string{{"check"}, {"run", "--rehearse", "--yes"}} {
		output, err := p.command("keepcut", slices.Concat(command, flags)...).CombinedOutput()
		if err == nil || !strings.Contains(string(output), "no such package") {
			t.Fatalf("%v: %v: %s", command, err, output)
		}
		var made []string
		for _, name := range []string{"home/profiles/inside", "home/outside", "outside"} {
			if err := os.Remove(filepath.Join(p.dir, name)); err == nil {
				made = append(made, name)
			}
		}
		if d := cmp.Diff([]string{"home/profiles/inside"}, made); d != "" {
			t.Errorf("%v: %s", command, d)
		}
	}
}

func TestDshSendsIdenticalRootFilesOnce(t *testing.T) {
	at := serve(t, &scripted.Model{}, nil)
	p := dshProject(t, map[string]string{
		"evals/a/case.yaml": sayDone, "AGENTS.md": "OWN-RULE\n", "CLAUDE.md": "OWN-RULE\n\n", "model.yml": dshModelPatch(at),
		"home/.env": "DEEPSEEK_API_KEY=" + dummyKey + "\n",
	})
	p.exec(0, "keepcut", "run", "--dsh-home", "home", "--model-patch", "model.yml", "--arm", "full", "--runs", "1", "--yes")
	if text := at.take()[0].Text(); strings.Count(text, "OWN-RULE") != 1 {
		t.Errorf("the rule was sent %d times", strings.Count(text, "OWN-RULE"))
	}
}
