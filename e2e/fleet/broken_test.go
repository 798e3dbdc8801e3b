//go:build unix && integration

package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.temporal.io/api/workflow/v1"

	"github.com/keepcut/keepcut/internal/base/testkit"
)

func TestAFaultInSettingUpEndsTheRunUnpaid(t *testing.T) {
	r := newRig(t)
	r.worker(1)
	r.worker(1)
	m := r.machine(map[string]string{
		"keepcut.yaml": "harness: scripted\nguard: {checker: [./check.sh]}\n", "check.sh": "#!/bin/sh\necho no licence here >&2; exit 1\n",
		"evals/a/case.yaml": "execution: {prompt: Go.}\ngraders: [{type: regex, pattern: Done}]\n",
	})
	stdout, log := m.run(3, "keepcut-fleet", "run", "--json")
	if !regexp.MustCompile(`stopped early: the worker \S+ cannot run it: .*no licence here`).MatchString(log) ||
		document(t, stdout).Trials != 0 {
		t.Error(log)
	}
}

func TestABrokenWorkerWaitsForOneThatIsPreparing(t *testing.T) {
	r := newRig(t)
	r.worker(1, "LICENCE=yes")
	m := r.machine(map[string]string{
		"keepcut.yaml": "harness: scripted\npass_env: [LICENCE]\nwritable: [$LEDGER]\n" +
			`prepare: test -n "$LICENCE" && echo >> $LEDGER/paid && until [ -e $LEDGER/go ]; do sleep 0.1; done`,
		"evals/a/case.yaml": "workspace: repo\nexecution: {prompt: Go.}\ngraders: [{type: regex, pattern: Done}]\n",
	})
	m.run(0, "sh", "-c", "git init -q && git add -A")
	id := m.submit("run", "--runs", "1", "-j", "2")
	await(t, "the first worker to prepare", func() bool { return r.paid() == 1 })
	r.worker(1)
	r.awaitTrials(id, "the second trial to be handed back again and again", func(all []*workflow.PendingActivityInfo) bool {
		return len(all) < 2 || slices.ContainsFunc(all, func(a *workflow.PendingActivityInfo) bool { return a.GetAttempt() > 12 })
	})
	testkit.Check(t, os.WriteFile(filepath.Join(r.ledger, "go"), nil, 0o600))
	if doc := m.result(0, "keepcut-fleet", "attach"); doc.Trials != 2 {
		t.Errorf("%d trials", doc.Trials)
	}
}

// A worker whose agent fails at once is always free, so it would take every trial and every retry.
func TestAWorkerWithNoKeyLeavesTheTrialsToOthers(t *testing.T) {
	r := newRig(t)
	files := shellAgent(`case $STATE in
good) sleep 0.3; `+priced+` ;;
keyless) echo '{"type":"result","subtype":"success","is_error":true,"api_error_status":401,"result":"Not logged in"}' ;;
*) exit 1 ;;
esac`, "pass_env: [STATE]\n")
	files["keepcut.yaml"] = strings.Replace(files["keepcut.yaml"], "[./agent.sh]", "[./agent.sh], stream: claude", 1)
	m := r.machine(files)
	keyless := r.worker(1, "STATE=keyless")
	r.worker(1)
	r.worker(1, "STATE=good")
	doc := m.result(0, "keepcut-fleet", "run", "--yes", "--runs", "3")
	if got := fmt.Sprint(outcomes(doc)); got != "[a full 3 0 0 0 a bare 3 0 0 0]" {
		t.Error(got)
	}
	if !strings.Contains(keyless.log(), doc.Run+", trial") {
		t.Errorf("the worker with no key never tried:\n%s", keyless.log())
	}
}
