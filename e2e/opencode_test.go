package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// watchProxy sends whatever OpenCode would send off the machine to a proxy, which counts
// and refuses it. That takes a wrapper, since a rehearsal is given no proxy variables.
func watchProxy(t *testing.T, p *project) *atomic.Int64 {
	attempts := &atomic.Int64{}
	url, stop, err := scripted.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		attempts.Add(1)
		t.Logf("tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	program, _ := exec.LookPath("opencode")
	bin := t.TempDir()
	write(t, bin, map[string]string{"opencode": fmt.Sprintf("#!/bin/sh\nHTTPS_PROXY=%s NO_PROXY=127.0.0.1 exec %q \"$@\"\n", url, program)})
	p.env = append(p.env, "PATH="+bin+":"+os.Getenv("PATH"))
	return attempts
}

func TestOpenCodeStoredLogin(t *testing.T) {
	testkit.Need(t, "opencode")
	t.Parallel()
	const data = ".local/share/opencode"
	at := serve(t, &scripted.Model{Script: spec.Script{bash(`test -L "$HOME/` + data + `/auth.json" || echo copy-$((6*7))`)}}, nil)
	p := newProject(t, map[string]string{
		"AGENTS.md":         "OWN-RULE\n",
		"evals/a/case.yaml": "workspace: repo\n" + sayDone,
		"opencode.json": fmt.Sprintf(`{"permission":{"bash":"ask"},"provider":{"own":{"npm":"@ai-sdk/openai-compatible",
			"options":{"baseURL":"%s/v1"},"models":{"m":{"cost":{"input":1,"output":2}}}}}}`, at.url),
	})
	p.commit()
	attempts := watchProxy(t, p)
	write(t, p.home, outsiders("CANARY-HOME"))
	write(t, p.home, map[string]string{data + "/auth.json": `{"own":{"type":"api","key":"` + dummyKey + `"}}`})
	doc := p.result(0, "run", "--harness", "opencode", "--model", "own/m", "--runs", "1", "--arm", "full", "--yes")
	requests := at.take()
	if doc.Cells[0].Pass != 1 || len(requests) != 2 || requests[0].Header.Get("Authorization") != "Bearer "+dummyKey {
		t.Fatalf("%d requests; %+v", len(requests), doc.Problems)
	}
	if anyHas(requests, "CANARY") || !anyHas(requests, "OWN-RULE") || !anyHas(requests, "copy-42") || attempts.Load() > 0 {
		t.Errorf("the model got:\n%s", requests[1].Text())
	}
	if left, err := os.ReadDir(filepath.Join(p.home, data)); err != nil || len(left) != 1 {
		t.Errorf("the user's data folder holds %v: %v", left, err)
	}
	if records, _ := traces(t, doc); records[0].Last().Cost == nil {
		t.Error("no cost, though the model has a price")
	}
}

func TestOpenCodeRehearsal(t *testing.T) {
	testkit.Need(t, "opencode")
	t.Parallel()
	p := newProject(t, map[string]string{
		"AGENTS.md": "Root.\n", "sub/AGENTS.md": "NESTED-RULE\n", "sub/a.txt": "say one now\n",
		".claude/skills/own/SKILL.md": skill("own", "Own."), ".opencode/skills/other/SKILL.md": skill("other", "Other."),
		"evals/a/case.yaml": `
workspace: repo
execution: {prompt: Go., max_turns: 6, disallowed_tools: ["Bash(touch:*)"]}
graders: [{type: file, path: b.txt}]
rehearsal:
  - {tool: Skill, input: {skill: own}}
  - {tool: Read, input: {file_path: sub/a.txt}}
  - {tool: Edit, input: {file_path: sub/a.txt, old_string: one, new_string: two}}
  - {tool: Write, input: {file_path: b.txt, content: made}}
  - bash: touch c.txt
  - {tool: Agent, input: {prompt: Look around.}}
  - bash: sleep 600
`,
	})
	p.commit()
	attempts := watchProxy(t, p)
	// With this model, the CLI changes files only through patches.
	doc := p.result(0, "run", "--harness", "opencode", "--model", "openai/gpt-5.5", "--rehearse", "--runs", "1", "--arm", "full")
	records, all := traces(t, doc)
	var got []string
	for _, call := range all[0].Calls() {
		got = append(got, fmt.Sprint(call.Tool, " ", call.Result.Status))
	}
	if d := cmp.Diff(
		[]string{"Skill ok", "Read ok", "Edit ok", "Write ok", "Bash refused", "Agent ok"},
		got,
	); d != "" ||
		len(doc.Problems) != 1 {
		t.Fatalf("%+v\n%s", doc.Problems, d)
	}
	left, _ := p.exec(0, "sh", "-c", `cd "$0" && cat sub/a.txt b.txt && ls -A .opencode`, doc.Problems[0].Workspace)
	if left != "say two now\nmade\nskills\n" || attempts.Load() > 0 {
		t.Errorf("the workspace holds %q", left)
	}
	if last := records[0].Last(); last.End != trace.MaxTurns || !slices.Contains(last.Reached, "sub/AGENTS.md") ||
		all[0].Unseen(trace.Bash, false) == "" {
		t.Errorf("%+v, gaps %v", last, all[0].Gaps)
	}
}
