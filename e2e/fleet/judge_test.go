//go:build unix && integration

package fleet

import (
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
)

func TestAFailingJudgeStopsTheFleet(t *testing.T) {
	var move atomic.Pointer[spec.Move]
	url, stop, err := scripted.Serve(&scripted.Model{Observe: func(scripted.Request, spec.Move) spec.Move { return *move.Load() }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	r := newRig(t)
	r.worker(1)
	files := shellAgent("echo Done", "judge: {via: openai, model: m, url: '"+url+"'}\nprices: {m: {input: 100, output: 100}}\n")
	files["evals/a/case.yaml"] = "execution: {prompt: Go.}\ngraders: [{type: llm, criteria: It is done.}]\n"
	m := r.machine(files)

	move.Store(&spec.Move{Fault: "404"})
	_, log := m.run(3, "keepcut-fleet", "run", "--yes", "--arm", "full", "--runs", "5")
	if r.paid() != 0 || !strings.Contains(log, "404 Not Found") {
		t.Fatalf("%d starts:\n%s", r.paid(), log)
	}
	move.Store(&spec.Move{Say: "Who can say?"})
	_, log = m.run(3, "keepcut-fleet", "run", "--yes", "--resume")
	if r.paid() != 3 || !strings.Contains(log, "no verdict on 3 trials in a row") {
		t.Fatalf("%d starts:\n%s", r.paid(), log)
	}
	move.Store(&spec.Move{Say: "PASS"})
	_, log = m.run(3, "keepcut-fleet", "run", "--yes", "--resume")
	advice := regexp.MustCompile(`only the judge failed on 3 of them\s+keepcut regrade (\S+) asks`).FindStringSubmatch(log)
	if advice == nil || strings.Contains(log, "tries them again") {
		t.Fatalf("the closing line does not name the command that asks the judge:\n%s", log)
	}
	if doc := m.result(0, "keepcut", "regrade", advice[1], "--yes"); r.paid() != 5 || doc.Cells[0].Pass != 5 {
		t.Errorf("%d starts: %+v", r.paid(), doc.Cells)
	}
}
