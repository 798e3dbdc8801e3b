package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/tool/blind"
)

func TestTwoModelsJudgedCrosswise(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{"CLAUDE.md": "Be brief.\n", "evals/a/case.yaml": sayDone})
	sample := regexp.MustCompile(`"id":"(s[0-9a-f]{10})".*?"final":"(\w+)`)
	model := serve(t, &scripted.Model{Script: spec.Script{bash("pwd")}}, func(r scripted.Request, move spec.Move) spec.Move {
		var scores []string
		for _, m := range sample.FindAllStringSubmatch(r.Text(), -1) {
			scores = append(scores, fmt.Sprintf(`{"id": %q, "score": %d, "reason": "so"}`, m[1], map[string]int{"Done": 2}[m[2]]))
		}
		switch {
		case scores != nil:
			return spec.Move{Say: "```json\n[" + strings.Join(scores, ",") + "]\n```"}
		case move.Tool != "":
			return move
		}
		return spec.Move{Say: map[string]string{"aardvark": "Done", "zebra": "Stuck"}[r.Model] + ", says " + r.Model + " in v3-bare of nightly."}
	})
	p.useClaude(model)
	var runs []string
	for _, name := range []string{"aardvark", "zebra"} {
		p.result(0, "run", "--model", name, "--arm", "v0-full,v3-bare", "--runs", "1", "--label", "nightly", "--yes")
	}
	for _, run := range store.List(store.Root(p.dir)) {
		runs = append(runs, run.Plan.Run)
	}
	model.take()
	p.exec(2, "keepcut", "judge", "--model", "aardvark")
	if len(model.take()) > 0 {
		t.Error("a judge was asked without a yes")
	}
	for name, want := range map[string]int{"aardvark": 2, "zebra": 2, "third": 4} {
		var file blind.File
		p.json(0, &file, "judge", runs[0], "--run", runs[1], "--model", name, "--yes")
		requests := model.take()
		if file.Scored != want || file.Own != 4-want || !anyHas(requests, "/sandbox/project") {
			t.Errorf("%s: %+v", name, file)
		}
		for _, secret := range append([]string{"aardvark", "zebra", "v0-full", "v3-bare", "nightly", "Be brief"}, runs...) {
			if secret != name && anyHas(requests, secret) {
				t.Errorf("%s reached the judge %s", secret, name)
			}
		}
	}
	p.exec(0, "keepcut", "judge", runs[0], "--model", "third")
	if len(model.take()) > 0 {
		t.Error("a score was paid for twice")
	}
	p.exec(2, "keepcut", "judge", runs[0], "--model", "fourth", "--label", "third", "--yes")
	if text, _ := p.exec(0, "keepcut", "judge", "--rehearse"); !strings.Contains(text, "Rehearsed") || len(model.take()) > 0 {
		t.Errorf("the rehearsal was live, or not labelled:\n%s", text)
	}

	var s blind.Summary
	p.json(0, &s, "judge", "--summary", ".keepcut/judge", "--out", "out")
	good := s.Cells["nightly (aardvark, "+runs[0]+")"]["v0-full"]
	bad := s.Cells["nightly (zebra, "+runs[1]+")"]["v3-bare"]
	if good.Samples != 1 || good.Mean != 2 || bad.Samples != 1 || bad.Mean != 0 || s.Agreement.Trials != 4 || *s.Agreement.Alpha != 1 ||
		s.Unconfirmed != 0 {
		t.Errorf("%+v", s)
	}
	markdown, err := os.ReadFile(filepath.Join(p.dir, "out", "judge-summary.md"))
	if err != nil || !strings.HasPrefix(string(markdown), "# Judge summary\n\n| actor | arm | samples | mean |\n") {
		t.Errorf("%v:\n%s", err, markdown)
	}
	text, _ := p.exec(0, "keepcut", "judge", "--summary")
	t.Log(text)
}
