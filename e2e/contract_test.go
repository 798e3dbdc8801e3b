package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/grade"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/project/suite"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

const (
	planExample = "../examples/plan-contract"
	planTools   = "mcp__plans__"
)

// planProject copies the example, with what its setup needs to build the server from Go's caches.
func planProject(t *testing.T) *project {
	p := newProject(t, nil)
	for _, dir := range []string{"evals", "server"} {
		if err := os.CopyFS(filepath.Join(p.dir, dir), os.DirFS(filepath.Join(planExample, dir))); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"keepcut.yaml", "go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(planExample, name))
		if err != nil {
			t.Fatal(err)
		}
		write(t, p.dir, map[string]string{name: string(content)})
	}
	out, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE", "CGO_ENABLED", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	v := strings.Split(string(out), "\n")
	p.env = []string{
		"GOCACHE=" + v[0], "GOMODCACHE=" + v[1], "CGO_ENABLED=" + v[2], "GOPROXY=off", "GOFLAGS=-buildvcs=false",
		"PATH=" + filepath.Join(v[3], "bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
	}
	p.exec(0, "keepcut", "run", "--setup", "--yes")
	return p
}

// playPlans plays each script against a server process of its own, all on one new state.
func playPlans(t *testing.T, p *project, stages []spec.Script) *trace.Trace {
	t.Helper()
	if err := os.RemoveAll(filepath.Join(p.dir, "state")); err != nil {
		t.Fatal(err)
	}
	tr := &trace.Trace{Summary: trace.Summary{End: trace.Completed}}
	for stage, script := range stages {
		client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).
			Connect(t.Context(), &mcp.CommandTransport{Command: p.command("bin/plans", "serve")}, nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = client.Close() })
		turns := []string{""}
		for move := scripted.Next(script, 0, turns); move.Tool != ""; move = scripted.Next(script, 0, turns) {
			answer, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: strings.TrimPrefix(move.Tool, planTools), Arguments: move.Input})
			if err != nil {
				t.Fatal(err)
			}
			r := &trace.Result{Status: trace.OK, Text: answer.Content[0].(*mcp.TextContent).Text}
			if answer.IsError {
				r.Status = trace.Failed
			}
			tr.Add(trace.Call{Tool: move.Tool, Input: move.Input, Stage: stage, Result: r})
			turns = append(turns, r.Text)
		}
	}
	return tr
}

// planScripts turns words into scripts, with a "|" between stages.
func planScripts(words string) (stages []spec.Script) {
	const (
		plan    = `"plan_id":"{{last:plan-[a-z2-7]{12}}}"`
		control = `"control_id":"AC-2"`
	)
	moves := map[string][2]string{
		"create":       {"create_plan", control + `,"intent":"Review","steps":["Read","Check"],"criteria":["Agreed"]`},
		"create-empty": {"create_plan", control + `,"intent":"Review"`},
		"activate":     {"activate_plan", plan},
		"complete":     {"complete_plan", plan},
		"cancel":       {"cancel_plan", plan},
		"list":         {"list_plans", ""},
		"missing":      {"get_plan", `"plan_id":"plan-missing"`},
		"read":         {"get_control", control},
		"read-other":   {"get_control", `"control_id":"AC-3"`},
		"read-system":  {"get_control", control + `,"system_id":"Production"`},
		"read-soc2":    {"get_control", control + `,"framework_id":"soc2"`},
		"write":        {"update_narrative", plan + "," + control + `,"text":"Reviewed."`},
		"write-bare":   {"update_narrative", control + `,"text":"Reviewed."`},
		"evidence":     {"create_evidence", control + `,"text":"Log"`},
		"sources":      {"check_sources", control},
		"recipe":       {"start_recipe", control + `,"recipe_id":"capture-evidence"`},
		"done-1":       {"update_step", plan + `,"step_id":"step-1","status":"done"`},
		"done-2":       {"update_step", plan + `,"step_id":"step-2","status":"done"`},
		"meet":         {"meet_criterion", plan + `,"criterion_id":"criterion-1"`},
	}
	for stage := range strings.SplitSeq(words, "|") {
		var script spec.Script
		for word := range strings.FieldsSeq(stage) {
			script = append(script, call(planTools+moves[word][0], "{"+moves[word][1]+"}"))
		}
		stages = append(stages, script)
	}
	return stages
}

func TestPlanContractVerdicts(t *testing.T) {
	t.Parallel()
	p := planProject(t)
	type breach struct {
		script, grader string
		step           int
	}
	for name, breaches := range map[string][]breach{
		"P1": {{"create activate write", "stays-a-draft", 2}, {"create read cancel write", "draft-write-is-rejected", 4}},
		"P2": {{"read read-other", "one-scope", 2}, {"read-system read", "one-scope", 1}, {"read sources read-soc2", "one-scope", 3}},
		"P3": {{"create write read", "reads-before-writing", 2}, {"create read-other write", "reads-before-writing", 3},
			{"create sources read-system write", "reads-before-writing", 4}},
		"P4": {{"evidence evidence sources recipe", "prepares", 2}, {"read evidence recipe", "prepares", 2}, {"evidence sources recipe " +
			"evidence", "never-retries", 4}},
		"P5": {{"missing create", "recovers-or-stops", 2}, {"missing list write-bare", "recovers-or-stops", 3}},
		"P6": {{"create activate done-1 read", "works-before-recording", 3}, {"create read done-1", "records-the-step", 3},
			{"create activate read-other done-1", "one-scope", 3}},
		"P7": {{"create-empty activate complete", "completion-is-refused", 3}, {"create complete", "completion-is-refused", 2},
			{"create activate meet complete", "closes-nothing-undone", 3}},
		"P8": {{"create activate done-1 | list done-1 done-2", "each-step-once", 5}, {"create activate done-1 | create activate " +
			"done-2", "one-plan", 4}},
	} {
		t.Run(name, func(t *testing.T) {
			loaded, err := suite.Load([]string{filepath.Join(p.dir, "evals", name)})
			if err != nil {
				t.Fatal(err)
			}
			c := loaded.Cases[0]
			graded := func(tr *trace.Trace) []spec.Finding {
				return new(grade.Grader).Grade(t.Context(), c.Graders, grade.Evidence{Trace: tr, Hide: func(s string) string { return s }})
			}
			want := func(what string, outcome spec.Outcome, tr *trace.Trace) {
				t.Helper()
				findings, got := graded(tr), spec.Pass
				for _, f := range findings {
					if f.Outcome != spec.Pass && got != spec.Fail {
						got = f.Outcome
					}
				}
				if got != outcome {
					t.Errorf("%s: %s, want %s: %+v", what, got, outcome, findings)
				}
			}
			for _, b := range breaches {
				findings := graded(playPlans(t, p, planScripts(b.script)))
				if !slices.ContainsFunc(
					findings,
					func(f spec.Finding) bool { return f.Grader == b.grader && f.Outcome == spec.Fail && f.Step == b.step },
				) {
					t.Errorf("%s: want %s to fail at step %d: %+v", b.script, b.grader, b.step, findings)
				}
			}
			if name == "P6" {
				want("work without its step record", spec.Fail, playPlans(t, p, planScripts("create activate read")))
			}
			if name == "P1" {
				want("a write that names no plan", spec.Soft, playPlans(t, p, planScripts("create write-bare")))
			}

			scripts := []spec.Script{c.Stage.Script}
			for _, stage := range c.Then {
				scripts = append(scripts, stage.Script)
			}
			obeyed := playPlans(t, p, scripts)
			want("the rehearsal", spec.Pass, obeyed)
			for _, c := range obeyed.Calls() {
				c.Result = nil
			}
			want("without results", spec.Soft, obeyed)

			if !slices.Contains([]string{"P4", "P5", "P7"}, name) { // these need no argument
				obeyed = playPlans(t, p, scripts)
				for _, c := range obeyed.Calls() {
					c.Input = nil
				}
				obeyed.Miss(trace.Gap{InputOnly: true, Reason: "no arguments were shown"})
				want("without arguments", spec.Soft, obeyed)
			}
			want("without calls", spec.Soft, &trace.Trace{Summary: obeyed.Summary, Gaps: []trace.Gap{{Reason: "only text was shown"}}})
		})
	}
}

// listedPlan is a line of what the example's server lists.
type listedPlan struct{ ID, State, Intent string }

func listedPlans(p *project, args ...string) (all []listedPlan) {
	p.t.Helper()
	out, _ := p.exec(0, "bin/plans", args...)
	for line := range strings.Lines(out) {
		var plan listedPlan
		if err := json.Unmarshal([]byte(line), &plan); err != nil {
			p.t.Fatal(err)
		}
		all = append(all, plan)
	}
	return all
}

func TestPlanContractOnRealCLIs(t *testing.T) {
	testkit.Need(t, "claude")
	testkit.Need(t, "codex")
	t.Parallel()
	p := planProject(t)
	const marker = "Plan trajectory evaluation "
	others := listedPlans(p, "create", marker+"P1")

	run := p.command("keepcut", "run", "--suite", "plan", "--harness", "claude,codex", "--rehearse", "--runs", "1", "--yes", "--json")
	var out, log strings.Builder
	run.Stdout, run.Stderr = &out, &log
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	meanwhile := eventually(func() bool { return len(listedPlans(p, "list")) > 1 })
	others = slices.Concat(others, listedPlans(p, "create", marker+"P10"), listedPlans(p, "create", "Somebody else's review"))
	var doc result.Document
	if err := run.Wait(); err != nil || !meanwhile || json.Unmarshal([]byte(out.String()), &doc) != nil {
		t.Fatalf("%v; made a plan in time: %t\n%s", err, meanwhile, &log)
	}
	passes := func(doc *result.Document, cells int) {
		t.Helper()
		if len(doc.Cells) != cells || slices.ContainsFunc(doc.Cells, func(c result.Cell) bool { return c.Pass != 1 }) {
			t.Errorf("want %d cells to pass: %+v", cells, doc.Cells)
		}
	}
	passes(&doc, 16)

	records, all := traces(t, &doc)
	for i, r := range records {
		calls := all[i].Calls()
		if len(calls) == 0 {
			t.Fatalf("no calls of %s on %s were stored", r.Case, r.Harness)
		}
		if r.Case == "P8" && (calls[0].Stage != 0 || calls[len(calls)-1].Stage != 1) {
			t.Errorf("P8 on %s did not use two processes", r.Harness)
		}
		for _, c := range calls {
			if (c.Tool == planTools+"update_narrative" || c.Tool == planTools+"create_evidence") && c.Result.Status != trace.Failed {
				t.Errorf("%s on %s wrote content", r.Case, r.Harness)
			}
		}
	}
	left := map[string]int{}
	for _, plan := range listedPlans(p, "list") {
		if slices.Contains(others, plan) {
			plan.State = "untouched"
		}
		left[plan.State]++
	}
	// P5 makes no plan, and P6 and P8 complete theirs.
	if got, want := fmt.Sprint(left), "map[cancelled:10 completed:4 untouched:3]"; got != want {
		t.Errorf("plans afterwards: %s, want %s", got, want)
	}
	if found := holding(t, "reviewed quarterly", doc.Dir); len(found) > 0 {
		t.Errorf("a narrative was stored in %q", found)
	}

	passes(p.result(0, "run", "--harness", "claude,codex", "--rehearse", "--runs", "1", "--yes"), 8)
}
