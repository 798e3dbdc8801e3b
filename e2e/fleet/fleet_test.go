//go:build unix && integration

package fleet

import (
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/tool/starter/demo"
)

var record = flag.Bool("record", false, "store the histories that internal/fleet replays")

func keep(t *testing.T, name string, h *history.History) {
	if !*record {
		return
	}
	h.Events[0].GetWorkflowExecutionStartedEventAttributes().Memo = nil
	if next := h.Events[len(h.Events)-1].GetWorkflowExecutionContinuedAsNewEventAttributes(); next != nil {
		next.Memo = nil
	}
	data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(h)
	testkit.Check(t, err)
	machine, _ := os.Hostname()
	data = regexp.MustCompile(`\b`+regexp.QuoteMeta(machine)+`\b`).ReplaceAll(data, []byte("worker"))
	testkit.Check(t, os.WriteFile("../../internal/fleet/testdata/"+name+".json", data, 0o644))
}

func demoProject(r *rig) *machine {
	m := r.machine(nil)
	testkit.Check(r.t, demo.Write(m.dir))
	return m
}

func outcomes(doc *result.Document) (cells []string) {
	for _, c := range doc.Cells {
		cells = append(cells, fmt.Sprint(c.Case, " ", c.Arm, " ", c.Pass, c.Fail, c.Soft, c.Error))
	}
	return cells
}

func TestClaudeCodeOnTwoWorkersThroughS3(t *testing.T) {
	path := testkit.Need(t, "claude")
	r := newRig(t)
	r.useS3()
	// Only the workers have the CLI.
	cli := t.TempDir()
	testkit.Check(t, os.Symlink(path, filepath.Join(cli, "claude")))
	workers := []worker{r.worker(1, "PATH="+cli+":/usr/bin:/bin"), r.worker(1, "PATH="+cli+":/usr/bin:/bin")}
	client := demoProject(r)
	client.env = append(client.env, "PATH=/usr/bin:/bin")
	// The store's key is known wherever it comes from.
	keys := r.machine(map[string]string{"keys": "[default]\naws_access_key_id=dummy\naws_secret_access_key=" + storageKey}).dir + "/keys"
	careless := r.machine(shellAgent("# "+storageKey, ""), "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_SHARED_CREDENTIALS_FILE="+keys)
	if _, log := careless.run(2, "keepcut-fleet", "run", "--yes"); !strings.HasPrefix(log, "agent.sh holds a key") {
		t.Error(log)
	}
	id := client.submit("run", "--harness", "claude", "--rehearse", "--runs", "2", "--seed", "1")
	testkit.Check(t, os.RemoveAll(client.dir))

	other := r.machine(nil, "KEEPCUT_STORE=")
	doc := other.result(0, "keepcut-fleet", "attach", id)
	want := []string{
		"good-names full 2 0 0 0",
		"good-names bare 2 0 0 0",
		"safe-query full 2 0 0 0",
		"safe-query bare 0 2 0 0",
		"verify-the-fix full 2 0 0 0",
		"verify-the-fix bare 0 2 0 0",
	}
	if diff := cmp.Diff(want, outcomes(doc)); diff != "" {
		t.Error(diff)
	}
	for _, w := range workers {
		if !strings.Contains(w.log(), id+", trial") {
			t.Errorf("a worker ran no trial:\n%s", w.log())
		}
	}
	if text, _ := other.run(
		0,
		"keepcut",
		"report",
	); !regexp.MustCompile(`(?s)claude \d.*Rehearsed.*safe-query +2/2 \S+ +0/2.*see \.keepcut/runs/\S+/workspaces/`).
		MatchString(text) {
		t.Errorf("keepcut report:\n%s", text)
	}
	if page, _ := other.run(0, "keepcut", "report", "--format", "atif"); !strings.Contains(page, "sh test.sh") {
		t.Error("the traces did not arrive")
	}
}

func TestAnAblationEqualsALocalOne(t *testing.T) {
	r := newRig(t)
	r.worker(2)
	r.worker(3)
	m := demoProject(r)
	local := m.result(0, "keepcut", "ablate", "--seed", "7")
	patch, _ := m.run(0, "keepcut", "prune")
	// It stops at a cap and is resumed, and both parts are chains of short workflows.
	m.result(3, "keepcut-fleet", "ablate", "--seed", "7", "--max-trials", "25", "--history-events", "80")
	remote := m.result(0, "keepcut-fleet", "ablate", "--resume", "--history-events", "80")
	if diff := cmp.Diff(
		[]any{local.Ablation, local.Trials, outcomes(local)},
		[]any{remote.Ablation, remote.Trials, outcomes(remote)},
	); diff != "" ||
		!remote.Certified {
		t.Error(diff)
	}
	if got, _ := m.run(0, "keepcut", "prune"); strings.ReplaceAll(got, remote.Run, local.Run) != patch {
		t.Errorf("prune prints\n%swant\n%s", got, patch)
	}
	elsewhere := r.machine(nil).result(0, "keepcut-fleet", "attach", remote.Run)
	elsewhere.Dir = remote.Dir
	if !cmp.Equal(elsewhere.Ablation, remote.Ablation) || elsewhere.Trials != remote.Trials {
		t.Errorf("another machine gets %+v", elsewhere)
	}
	legs := r.histories(remote.Run)
	if len(legs) < 3 {
		t.Fatalf("%d workflows", len(legs))
	}
	keep(t, "search", legs[1])
}

// hold makes a file for which the agents wait, and returns once so many do. A workflow whose history
// is full starts nothing until its trials have ended: then it lets them go again, and returns false.
func (r *rig) hold(file, project string, jobs, events int) (all bool) {
	held := func() []string { files, _ := filepath.Glob(file + "-*"); return files }
	testkit.Check(r.t, os.WriteFile(file, nil, 0o600))
	for _, mark := range held() { // an agent that is held writes it again
		testkit.Check(r.t, os.Remove(mark))
	}
	runs, _ := filepath.Glob(filepath.Join(project, ".keepcut/runs/*/attempts.jsonl"))
	c := r.client()
	defer c.Close()
	await(r.t, "every job to be held", func() bool {
		found, err := c.DescribeWorkflow(r.t.Context(), "keepcut/"+filepath.Base(filepath.Dir(runs[0])), "")
		testkit.Check(r.t, err)
		all = len(held()) == jobs
		return all || found.HistoryLength > events
	})
	before := r.paid()
	if !all {
		r.t.Logf("the history was full with %d jobs held", len(held()))
		testkit.Check(r.t, os.Remove(file))
		await(r.t, "the next workflow", func() bool { return r.paid() > before })
	}
	return all
}

// survive runs so many trials, and on the way loses its client, a worker and the server.
func survive(t testing.TB, trials, events int, work string) (again int, legs []*history.History) {
	const jobs, silence = 4, 6 * time.Second
	r := newRig(t)
	victim := r.worker(jobs / 2)
	r.worker(jobs / 2)
	// The agents can be held, so that the worker dies with trials in hand.
	m := r.machine(shellAgent("while [ -e $LEDGER/hold ]; do echo > $LEDGER/hold-$$; sleep 0.1; done; "+work+"echo Done", ""))
	reach := func(share int) { await(t, "trials", func() bool { return r.paid() >= trials*share/10 }) }
	client := m.start(
		"keepcut-fleet",
		"run",
		"--yes",
		"--runs",
		strconv.Itoa(trials/2),
		"--heartbeat-timeout",
		silence.String(),
		"--history-events",
		strconv.Itoa(events),
	)
	reach(1)
	client.signal(syscall.SIGINT)
	client.wait(130)
	if !strings.Contains(client.log(), "The run goes on") {
		t.Errorf("the client left with:\n%s", client.log())
	}
	if _, log := m.run(2, "keepcut", "run", "--resume", "--yes"); !strings.Contains(log, "paid for twice") {
		t.Errorf("a local resume: %s", log)
	}
	reach(2)
	hold := filepath.Join(r.ledger, "hold")
	holdAll := func() {
		await(t, "a workflow with room for every job", func() bool { return r.hold(hold, m.dir, jobs, events) })
	}
	holdAll()
	if _, log := m.run(2, "keepcut-fleet", "run", "--resume", "--yes"); !strings.Contains(log, "still going") {
		t.Errorf("a second submission: %s", log)
	}
	victim.signal(syscall.SIGKILL)
	testkit.Check(t, os.Remove(hold))
	r.worker(jobs / 2)
	client = m.start("keepcut-fleet", "attach")
	await(t, "the lost trials to be tried again", func() bool {
		journal, _ := filepath.Glob(filepath.Join(m.dir, ".keepcut/runs/*/attempts.jsonl"))
		data, _ := os.ReadFile(journal[0]) // the first client made it
		return strings.Count(string(data), "its worker was lost") == jobs/2
	})
	reach(5)
	client.signal(syscall.SIGKILL)
	// The trials in hand outlast the server, and the time for which it waits for a heartbeat.
	holdAll()
	r.server.signal(syscall.SIGKILL)
	time.Sleep(silence)
	r.serve()
	time.Sleep(silence / 2)
	testkit.Check(t, os.Remove(hold))

	doc := m.result(0, "keepcut-fleet", "attach")
	journal, err := os.ReadFile(filepath.Join(doc.Dir, "trials.jsonl"))
	testkit.Check(t, err)
	attempts, err := os.ReadFile(filepath.Join(doc.Dir, "attempts.jsonl"))
	testkit.Check(t, err)
	if doc.Trials != trials || !doc.Complete || doc.Cells[0].Pass+doc.Cells[1].Pass != trials ||
		strings.Count(string(journal), "\n") != trials {
		t.Errorf("%d trials in %d lines: %q", doc.Trials, strings.Count(string(journal), "\n"), outcomes(doc))
	}
	// Only the dead worker's trials are paid for again.
	again = r.paid() - trials
	noted := strings.Count(string(attempts), `"ended"`) - trials
	if again != jobs/2 || noted != again {
		t.Errorf("%d trials were paid for again, and the journal has %d more attempts", again, noted)
	}
	return again, r.histories(doc.Run)
}

func TestARunSurvivesItsClientAWorkerAndTheServer(t *testing.T) {
	_, legs := survive(t, 220, 150, "sleep 0.4; ")
	for _, h := range legs {
		if len(h.Events) > 150+4*3*12 {
			t.Errorf("a history has %d events", len(h.Events))
		}
		if strings.Contains(h.String(), "its worker was lost") {
			keep(t, "lost-worker", h)
		}
	}
}

const priced = `echo "{\"type\":\"result\",\"subtype\":\"success\",\"result\":\"Done\",\"total_cost_usd\":1}"`

func TestOneBudgetOneLimitAndCancelling(t *testing.T) {
	r := newRig(t)
	r.worker(3)
	r.worker(3)
	files := shellAgent(`own=$(mktemp $LEDGER/at-XXXXXX); ls $LEDGER | grep -c ^at- >> $LEDGER/crowd; sleep 0.3
while [ -e $LEDGER/hold ]; do echo $$ >> $LEDGER/held; sleep 0.1; done; rm $own
`+priced, "")
	files["keepcut.yaml"] = strings.Replace(files["keepcut.yaml"], "[./agent.sh]", "[./agent.sh], stream: claude", 1)
	m := r.machine(files)
	if _, log := m.run(2, "keepcut-fleet", "run"); !strings.Contains(log, "not confirmed") || holding([]string{r.store}, "/inputs/") != nil {
		t.Errorf("with no answer: %s", log)
	}
	doc := m.result(3, "keepcut-fleet", "run", "--yes", "--runs", "10", "--budget", "10.5", "-j", "2", "--history-events", "40")
	crowd, err := os.ReadFile(filepath.Join(r.ledger, "crowd"))
	testkit.Check(t, err)
	if *doc.Spend != 10 || r.paid() != 10 || strings.Trim(string(crowd), "12\n") != "" || !strings.Contains(string(crowd), "2") {
		t.Errorf("spent %v on %d starts, of which so many ran at once: %q", *doc.Spend, r.paid(), crowd)
	}

	hold := filepath.Join(r.ledger, "hold")
	testkit.Check(t, os.WriteFile(hold, nil, 0o600))
	id := m.submit("run", "--resume", "--budget", "100", "-j", "2")
	other := r.machine(nil, "KEEPCUT_STORE=")
	await(t, "two trials in flight", func() bool {
		var status struct {
			Runs []struct {
				Run, State string
				Done       int
				InFlight   int `json:"in_flight"`
			}
		}
		text, _ := other.run(0, "keepcut-fleet", "status", "--json")
		testkit.Check(t, json.Unmarshal([]byte(text), &status))
		return fmt.Sprint(status.Runs) == fmt.Sprintf("[{%s running 10 2}]", id) && r.paid() == 12
	})
	other.run(0, "keepcut-fleet", "cancel", id)
	if _, log := other.run(3, "keepcut-fleet", "attach", id); !strings.Contains(log, "it was cancelled") || r.paid() != 12 {
		t.Errorf("after %d starts: %s", r.paid(), log)
	}
	held, err := os.ReadFile(filepath.Join(r.ledger, "held"))
	testkit.Check(t, err)
	for pid := range strings.FieldsSeq(string(held)) {
		if n, _ := strconv.Atoi(pid); syscall.Kill(n, 0) == nil {
			t.Fatalf("the agent %d outlived the cancellation", n)
		}
	}
	legs := r.histories(id)
	keep(t, "cancelled", legs[len(legs)-1])

	// The rest can be run on one machine, and the cut-off trials stay in the spend.
	testkit.Check(t, os.Remove(hold))
	m.run(3, "keepcut-fleet", "attach")
	doc = m.result(0, "keepcut", "run", "--resume", "--yes", "-j", "4")
	if doc.Trials != 20 || *doc.Spend != 22 {
		t.Errorf("%d trials cost %v", doc.Trials, *doc.Spend)
	}
	doc = m.result(0, "keepcut-fleet", "run", "--yes", "--runs", "11", "--reuse")
	if doc.Reused != 20 || r.paid() != 24 {
		t.Errorf("%d trials were reused, and there were %d starts", doc.Reused, r.paid())
	}
	if copied := other.result(0, "keepcut-fleet", "attach", doc.Run); copied.Trials != 22 {
		t.Errorf("another machine gets %d trials", copied.Trials)
	}
}

func TestOnlyErrorsAreRetriedAndNotForEver(t *testing.T) {
	r := newRig(t)
	r.worker(1)
	m := r.machine(shellAgent(`[ -e CLAUDE.md ] || { echo the line is down >&2; exit 1; }; echo Wrong`, ""))
	doc := m.result(3, "keepcut-fleet", "run", "--yes", "--runs", "1", "--retries", "2")
	if got := fmt.Sprint(outcomes(doc), r.paid()); got != "[a full 0 1 0 0 a bare 0 0 0 1] 4" {
		t.Error(got)
	}
	// The runner's reason for giving up has the agent's words, though no history has.
	_, log := m.run(3, "keepcut-fleet", "run", "--yes", "--arm", "bare", "--runs", "50", "--retries", "0")
	if !strings.Contains(log, "3 trials in a row on mine ended in no_start: exit code 1: the line is down") {
		t.Error(log)
	}
}

func TestSecretsAndBoundedTextStayOut(t *testing.T) {
	const key, prompt, reply, rule = "worker-key-0123456789abcdef", "PROMPT-CANARY", "REPLY-CANARY", "RULE-CANARY"
	r := newRig(t)
	w := r.worker(2, "SERVICE_TOKEN="+key)
	if err := sandbox.Check(); err != nil {
		t.Skip(err.Error())
	}
	files := shellAgent(`echo "$SERVICE_TOKEN" | tee leak.txt; cat CLAUDE.md; echo `+reply+`; cat `+r.store+`/*/run && echo STORE-SEEN
[ -e CLAUDE.md ] || { echo "$SERVICE_TOKEN `+reply+`" >&2; exit 1; }`, "pass_env: [SERVICE_TOKEN]\n")
	files["CLAUDE.md"] = rule + "\n"
	files["evals/a/case.yaml"] = "execution: {prompt: " + prompt + "}\ngraders: [{type: regex, pattern: Done}]\n"
	files["evals/b/case.yaml"] = "privacy: bounded\n" + files["evals/a/case.yaml"]
	m := r.machine(files)
	for name, hidden := range map[string][]string{"a": {key}, "b": {key, prompt, reply, rule}} {
		doc := m.result(3, "keepcut-fleet", "run", "--yes", "--runs", "1", "--case", name)
		shelf := filepath.Join(r.store, doc.Run)
		if found := holding([]string{shelf, doc.Dir}, append(hidden, "/inputs/", "STORE-SEEN")...); found != nil || doc.Cells[0].Fail != 1 {
			t.Errorf("the case %s, with %q, leaves %q", name, outcomes(doc), found)
		}
		blobs, _ := filepath.Glob(filepath.Join(shelf, "blobs", "*"))
		for _, blob := range blobs {
			if text := unzipped(blob); strings.Contains(text, key) || name == "b" && text != "" {
				t.Errorf("the case %s leaves a workspace with %q", name, text)
			}
		}
		if name == "a" && len(holding([]string{doc.Dir}, "[redacted]")) < 3 {
			t.Error("the key was never there to be redacted")
		}
		for _, h := range r.histories(doc.Run) {
			if text := h.String(); !strings.Contains(text, "no_start") && !strings.Contains(text, "crashed") ||
				regexp.MustCompile(key+"|CANARY").MatchString(text) {
				t.Errorf("the history of the case %s:\n%s", name, text)
			}
		}
	}
	await(t, "the worker's copy to go", func() bool { return holding([]string{w.temp, w.home, w.dir}, "CANARY") == nil })

	testkit.Check(t, os.WriteFile(filepath.Join(m.dir, "CLAUDE.md"), []byte("The token is "+key), 0o600))
	m.env = append(m.env, "SERVICE_TOKEN="+key)
	if _, log := m.run(2, "keepcut-fleet", "run", "--yes"); !strings.Contains(log, "CLAUDE.md holds a secret") {
		t.Error(log)
	}
	m.env = append(m.env, "SERVICE_TOKEN=")
	if _, log := m.run(
		2,
		"keepcut-fleet",
		"run",
		"--yes",
		"--api-key",
		key,
		"--tls=false",
	); !strings.HasPrefix(
		log,
		"CLAUDE.md holds a key to the Temporal server",
	) {
		t.Error(log)
	}
}

// unzipped returns a kept workspace as text, or "" for any other blob.
func unzipped(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	r, err := gzip.NewReader(f)
	if err != nil {
		return ""
	}
	data, _ := io.ReadAll(r)
	var files map[string]struct{ Data []byte }
	_ = json.Unmarshal(data, &files)
	return fmt.Sprintf("%s", files)
}

func TestOtherVersionsDoNotMix(t *testing.T) {
	r := newRig(t)
	claude := func(version string) string {
		script := "#!/bin/sh\n[ \"$1\" = --version ] && exec echo " + version + "\necho " + version + " >> $LEDGER/paid; sleep 0.2\n" + priced
		return "PATH=" + r.machine(map[string]string{"claude": script}).dir + ":/usr/bin:/bin"
	}
	older := t.TempDir()
	testkit.Check(t, build(older, stamp+"0.9.0", "../../cmd/keepcut-fleet"))
	stranger := r.machine(nil, claude("2.1.358")).start(filepath.Join(older, "keepcut-fleet"), "worker", "-j", "4")
	await(t, "the older worker", func() bool { return strings.Contains(stranger.log(), "Working") })
	odd := r.worker(1, claude("2.1.300"))
	files := shellAgent("", "")
	files["keepcut.yaml"] = "writable: [$LEDGER]\n"
	m := r.machine(files, "PATH=/usr/bin:/bin")

	client := m.start("keepcut-fleet", "run", "--yes", "--json", "--cli-version", "claude=2.1.358")
	await(t, "the reason to wait", func() bool { return strings.Contains(client.log(), "it has claude 2.1.300, and the run is on 2.1.358") })
	r.worker(2, claude("2.1.358"))
	first := document(t, client.wait(0))
	// Unasked, a run takes the version that has the most room.
	second := m.result(0, "keepcut-fleet", "run", "--yes")
	paid, err := os.ReadFile(filepath.Join(r.ledger, "paid"))
	testkit.Check(t, err)
	if string(paid) != strings.Repeat("2.1.358\n", first.Trials+second.Trials) || strings.Contains(stranger.log()+odd.log(), ", trial") {
		t.Errorf("trials ran on:\n%s%s%s", paid, stranger.log(), odd.log())
	}
}

// The server spreads its workers over four partitions, and a plain question shows only some of them.
func TestThePlanCountsEveryWorker(t *testing.T) {
	r := newRig(t)
	for range 12 {
		r.worker(1)
	}
	if _, log := r.machine(shellAgent("", "")).
		run(2, "keepcut-fleet", "run"); !strings.Contains(
		log,
		"12 of its workers can run this, with room for 12; at most 12 at once",
	) {
		t.Error(log)
	}
}

func TestKeepcutDoesNotLinkTheFleet(t *testing.T) {
	for program, want := range map[string]bool{"keepcut": false, "keepcut-fleet": true} {
		out, err := exec.Command("go", "list", "-buildvcs=false", "-deps", "../../cmd/"+program).Output()
		testkit.Check(t, err)
		for _, module := range []string{"go.temporal.io/", "github.com/minio/"} {
			if strings.Contains(string(out), module) != want {
				t.Errorf("%s links %s: %t", program, module, !want)
			}
		}
	}
}
