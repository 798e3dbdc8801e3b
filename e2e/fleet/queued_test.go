//go:build unix && integration

package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflow/v1"

	"github.com/keepcut/keepcut/internal/base/testkit"
)

// scriptedAgent returns a project with no budget, so that its first trial does not run alone. It notes each start in the ledger.
func scriptedAgent(script string) map[string]string {
	return map[string]string{
		"keepcut.yaml": "harness: scripted\nwritable: [$LEDGER]\n",
		"evals/a/case.yaml": "execution: {prompt: Go.}\ngraders: [{type: regex, pattern: Done}]\n" +
			"rehearsal: [{bash: 'echo >> $LEDGER/paid; " + script + "'}]\n",
	}
}

func TestQueuedTrialsDoNotStartAfterMaxTime(t *testing.T) {
	r := newRig(t)
	r.worker(1)
	// The first trial outlasts the run's time, whenever it starts.
	m := r.machine(scriptedAgent("sleep 2"))
	stdout, log := m.run(3, "keepcut-fleet", "run", "--json", "--runs", "2", "-j", "4", "--max-time", "2s")
	if doc := document(t, stdout); r.paid() > 1 || doc.Trials != r.paid() || !strings.Contains(log, "stopped early: reached --max-time 2s") {
		t.Errorf("%d starts, and %d trials:\n%s", r.paid(), doc.Trials, log)
	}
}

func TestCancellingCountsWhatADeadWorkerBegan(t *testing.T) {
	r := newRig(t)
	r.worker(1)
	m := r.machine(scriptedAgent("sleep 600"))
	id := m.submit("run", "--runs", "2", "-j", "3", "--heartbeat-timeout", "4s")
	await(t, "the first trial", func() bool { return r.paid() == 1 })
	victim := r.worker(1)
	await(t, "the second", func() bool { return r.paid() == 2 })
	victim.signal(syscall.SIGKILL)
	r.awaitTrials(id, "it to be offered again", func(all []*workflow.PendingActivityInfo) bool {
		return slices.ContainsFunc(all, func(a *workflow.PendingActivityInfo) bool {
			return a.GetAttempt() > 1 && a.GetState() == enums.PENDING_ACTIVITY_STATE_SCHEDULED
		})
	})
	m.run(0, "keepcut-fleet", "cancel", id)
	journal, err := os.ReadFile(filepath.Join(m.result(3, "keepcut-fleet", "attach").Dir, "attempts.jsonl"))
	testkit.Check(t, err)
	if got := fmt.Sprint(r.paid(), strings.Count(string(journal), `"ended"`), strings.Count(string(journal), `"unstarted"`)); got != "2 3 1" {
		t.Errorf("starts, attempts and unstarted ones: %s\n%s", got, journal)
	}
	keep(t, "inquest", r.histories(id)[0])
}

func TestARunWithNoWorkerSaysSoAndItsTimePasses(t *testing.T) {
	r := newRig(t)
	m := r.machine(scriptedAgent("true"))
	m.submit("run", "-j", "1", "--max-time", "1ms")
	if text, _ := m.run(0, "keepcut-fleet", "status", "latest"); !strings.Contains(text, "no worker is on keepcut/1.0.0") {
		t.Error(text)
	}
	r.worker(1)
	if doc := m.result(
		3,
		"keepcut-fleet",
		"attach",
	); doc.Trials+r.paid() != 0 ||
		strings.Contains(r.histories(doc.Run)[0].String(), `"trial"`) {
		t.Errorf("a trial was queued, and %d started", r.paid())
	}
}
