package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
)

// judgedProject returns a project with a judge that a function plays, and a count of its agent's starts.
func judgedProject(t *testing.T, judge func() spec.Move) (*project, func() int) {
	at := serve(t, &scripted.Model{}, func(scripted.Request, spec.Move) spec.Move { return judge() })
	dir := t.TempDir()
	p := newProject(t, map[string]string{
		"CLAUDE.md": "Be brief.\n", "evals/greet/case.yaml": judgedCase,
		"agent.sh": "#!/bin/sh\necho >>" + dir + "/starts\necho Hello\n",
		"keepcut.yaml": "harness: mine\nharnesses: {mine: {command: [./agent.sh]}}\nprices: {m: {input: 100, output: 100}}\n" +
			"writable: [" + dir + "]\njudge: {via: openai, model: m, url: '" + at.url + "'}\n",
	})
	return p, func() int {
		data, _ := os.ReadFile(filepath.Join(dir, "starts")) // no file, no start
		return len(data)
	}
}

func TestNoAgentIsPaidForUntilTheJudgeAnswers(t *testing.T) {
	t.Parallel()
	for fault, want := range map[string]string{"404": "404 Not Found", "402": "no credit left"} {
		p, starts := judgedProject(t, func() spec.Move { return spec.Move{Fault: fault} })
		for _, args := range [][]string{{"run", "--yes", "-j", "3"}, {"ablate", "--yes"}} {
			if _, log := p.exec(3, "keepcut", args...); starts() != 0 || !strings.Contains(log, want) {
				t.Errorf("%s, %s: the agent started %d times:\n%s", fault, args[0], starts(), log)
			}
		}
	}
}

func TestTheJudgesTestQuestionIsCounted(t *testing.T) {
	t.Parallel()
	p, _ := judgedProject(t, func() spec.Move { return spec.Move{Say: "PASS"} })
	doc := p.result(0, "run", "--yes", "--arm", "full", "--runs", "1")
	records, _ := traces(t, doc)
	if last := records[0].Last(); last.JudgeTestCost == 0 || *doc.Spend < last.JudgeCost+last.JudgeTestCost-1e-6 {
		t.Errorf("$%g spent on %+v", *doc.Spend, last)
	}
}

func TestResumeAsksOnlyTheJudgeAgain(t *testing.T) {
	t.Parallel()
	var answersLeft atomic.Int64
	answersLeft.Store(1 + spec.Votes) // the test question, and one trial
	p, starts := judgedProject(t, func() spec.Move {
		if answersLeft.Add(-1) < 0 {
			return spec.Move{Fault: "402"}
		}
		return spec.Move{Say: "PASS"}
	})
	first := p.result(3, "run", "--yes", "--arm", "full", "--runs", "5")
	p.result(3, "run", "--resume", "--yes")
	if starts() != 2 {
		t.Fatalf("the agent started %d times, but the judge failed on the second trial", starts())
	}
	answersLeft.Store(100)
	doc := p.result(0, "run", "--resume", "--yes")
	if starts() != 5 || doc.Cells[0].Pass != 5 || *doc.Spend < 4**first.Spend {
		t.Errorf("%d starts, $%g after $%g: %+v", starts(), *doc.Spend, *first.Spend, doc.Cells)
	}
}

func TestAJudgeThatGivesNoVerdictStopsTheRun(t *testing.T) {
	t.Parallel()
	p, starts := judgedProject(t, func() spec.Move { return spec.Move{Say: "Who can say?"} })
	out, log := p.exec(3, "keepcut", "run", "--yes", "--arm", "full", "--runs", "10")
	if starts() != 3 || !strings.Contains(log, "no verdict on 3 trials in a row") || !strings.Contains(out, "Who can say?") {
		t.Errorf("%d starts:\n%s%s", starts(), log, out)
	}
}

func TestDefaultJudgeIsTheGatewaysHaiku(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{"CLAUDE.md": "Be brief.\n", "evals/greet/case.yaml": judgedCase})
	p.useClaude(serve(t, &scripted.Model{}, func(r scripted.Request, _ spec.Move) spec.Move {
		if r.Model != "team-small" && r.Model != "team-large" {
			return spec.Move{Fault: "404"}
		}
		return spec.Move{Say: "PASS"}
	}))
	p.env = append(p.env, "ANTHROPIC_DEFAULT_HAIKU_MODEL=team-small")
	if doc := p.result(0, "run", "--yes", "--model", "team-large", "--arm", "full", "--runs", "1"); doc.Cells[0].Pass != 1 {
		t.Errorf("%+v", doc.Problems)
	}
}
