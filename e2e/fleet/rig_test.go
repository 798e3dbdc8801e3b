//go:build unix && integration

// Package fleet tests keepcut-fleet as users run it: the built programs, a real Temporal server, and real storage.
package fleet

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/client"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/result"
)

// bin holds the programs.
var bin string

func TestMain(m *testing.M) {
	bin, _ = os.MkdirTemp("", "keepcut-fleet-test-") // without it, building fails
	defer os.RemoveAll(bin)
	m.Run()
}

func build(dir string, args ...string) error {
	cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", dir + "/"}, args)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

const stamp = "-ldflags=-s -w -X github.com/keepcut/keepcut/internal/base/version.stamped="

var built = sync.OnceValue(func() error { return build(bin, stamp+"1.0.0", "../../cmd/...") })

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if _, isTest := t.(*testing.T); time.Now().After(deadline) || isTest && time.Until(deadline) < 18*time.Minute {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func freePort(t testing.TB) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(t, err)
	defer l.Close()
	address, _ := l.Addr().(*net.TCPAddr)
	return strconv.Itoa(address.Port)
}

// A rig is a server and a store, with the environment that finds them.
type rig struct {
	t           testing.TB
	env         []string
	store, port string
	db          string
	server      *process
	// ledger is a folder that the agents of the tests write in.
	ledger string
}

func newRig(t testing.TB) *rig {
	testkit.Need(t, "temporal")
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	testkit.Check(t, built())
	r := &rig{t: t, store: t.TempDir(), port: freePort(t), db: filepath.Join(t.TempDir(), "temporal.db"), ledger: t.TempDir()}
	r.env = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "TEMPORAL_ADDRESS=127.0.0.1:" + r.port, "KEEPCUT_STORE=" + r.store}
	r.serve()
	return r
}

// serve starts the server, on what it had stored.
func (r *rig) serve() {
	m := r.machine(nil)
	r.server = m.start(
		"temporal",
		"server",
		"start-dev",
		"--headless",
		"--ip",
		"127.0.0.1",
		"--port",
		r.port,
		"--db-filename",
		r.db,
		"--log-level",
		"error",
		"--dynamic-config-value",
		`matching.TaskQueueInfoByBuildIdTTL="1ms"`,
	) // or else it may tell of a new worker only after 5 s
	await(r.t, "the server", func() bool { return m.command("temporal", "workflow", "count", "--command-timeout", "2s").Run() == nil })
}

const storageKey = "dummy-storage-key-0123456789"

// useS3 moves the store to a bucket.
func (r *rig) useS3() {
	testkit.Need(r.t, "weed")
	port := freePort(r.t)
	r.env = append(
		r.env,
		"KEEPCUT_STORE=s3://evals/team",
		"AWS_ENDPOINT_URL=http://127.0.0.1:"+port,
		"AWS_ACCESS_KEY_ID=dummy",
		"AWS_SECRET_ACCESS_KEY="+storageKey,
	)
	args := []string{
		"server",
		"-dir",
		r.t.TempDir(),
		"-ip",
		"127.0.0.1",
		"-s3",
		"-s3.port",
		port,
		"-s3.port.iceberg",
		"0",
		"-master.telemetry=false",
		"-master.volumeSizeLimitMB",
		"64",
		"-volume.max",
		"20",
	}
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc",
		"s3.port.grpc"} {
		args = append(args, "-"+flag, freePort(r.t))
	}
	m := r.machine(nil)
	m.start("weed", args...)
	await(r.t, "the bucket", func() bool {
		return m.command("curl", "-sf", "--aws-sigv4", "aws:amz:us-east-1:s3", "-u", "dummy:"+storageKey, "-X", "PUT",
			"http://127.0.0.1:"+port+"/evals").
			Run() ==
			nil
	})
}

// A machine has a working directory, a home and a temporary folder of its own.
type machine struct {
	t               testing.TB
	dir, home, temp string
	env             []string
}

func (r *rig) machine(files map[string]string, env ...string) *machine {
	m := &machine{t: r.t, dir: filepath.Join(r.t.TempDir(), "project"), home: r.t.TempDir(), temp: r.t.TempDir()}
	m.env = slices.Concat(r.env, []string{"HOME=" + m.home, "TMPDIR=" + m.temp}, env)
	testkit.Check(r.t, os.Mkdir(m.dir, 0o755))
	for name, text := range files {
		name = filepath.Join(m.dir, name)
		testkit.Check(r.t, os.MkdirAll(filepath.Dir(name), 0o755))
		testkit.Check(r.t, os.WriteFile(name, []byte(strings.ReplaceAll(text, "$LEDGER", r.ledger)), 0o755))
	}
	return m
}

func (m *machine) command(program string, args ...string) *exec.Cmd {
	if program == "keepcut" || program == "keepcut-fleet" {
		program = filepath.Join(bin, program)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = m.dir, m.env
	return cmd
}

// run runs a program, requires its exit code, and returns what it printed.
func (m *machine) run(code int, program string, args ...string) (stdout, stderr string) {
	m.t.Helper()
	p := m.start(program, args...)
	return p.wait(code), p.log()
}

func (m *machine) result(code int, program string, args ...string) *result.Document {
	m.t.Helper()
	stdout, _ := m.run(code, program, append(args, "--json")...)
	return document(m.t, stdout)
}

func document(t testing.TB, text string) (doc *result.Document) {
	t.Helper()
	testkit.Check(t, json.Unmarshal([]byte(text), &doc))
	return doc
}

// submit starts a run that nobody follows, and returns its id.
func (m *machine) submit(args ...string) string {
	m.t.Helper()
	stdout, _ := m.run(0, "keepcut-fleet", append(args, "--detach", "--yes")...)
	return strings.TrimSpace(stdout)
}

type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr string
	ended          chan struct{}
}

func (m *machine) start(program string, args ...string) *process {
	m.t.Helper()
	dir := m.t.TempDir()
	p := &process{m.t, m.command(program, args...), filepath.Join(dir, "out"), filepath.Join(dir, "err"), make(chan struct{})}
	stdout, err := os.Create(p.stdout)
	testkit.Check(m.t, err)
	defer stdout.Close()
	stderr, err := os.Create(p.stderr)
	testkit.Check(m.t, err)
	defer stderr.Close()
	p.cmd.Stdout = stdout
	p.cmd.Stderr = stderr
	testkit.Check(m.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // wait reads the exit code
		close(p.ended)
	}()
	m.t.Cleanup(func() {
		p.signal(syscall.SIGKILL)
		if m.t.Failed() {
			log := p.log()
			m.t.Logf("%s %q:\n%s", program, args, log[max(0, len(log)-1500):])
		}
	})
	return p
}

// signal sends one, and waits for the process to end.
func (p *process) signal(s syscall.Signal) {
	_ = p.cmd.Process.Signal(s) // it may have ended
	<-p.ended
}

func (p *process) log() string {
	data, _ := os.ReadFile(p.stderr) // start has made it
	return string(data)
}

func (p *process) wait(code int) (stdout string) {
	p.t.Helper()
	await(p.t, p.cmd.String(), func() bool {
		select {
		case <-p.ended:
			return true
		case <-time.After(time.Second):
			return false
		}
	})
	data, err := os.ReadFile(p.stdout)
	testkit.Check(p.t, err)
	if p.cmd.ProcessState.ExitCode() != code {
		p.t.Fatalf("%s: exit code %d, want %d\n%.2000s", p.cmd, p.cmd.ProcessState.ExitCode(), code, data)
	}
	return string(data)
}

type worker struct {
	*machine
	*process
}

// worker starts one, on a machine with no checkout, and waits until the server knows it.
func (r *rig) worker(jobs int, env ...string) worker {
	m := r.machine(nil, append([]string{"PATH=/usr/bin:/bin"}, env...)...)
	w := worker{m, m.start("keepcut-fleet", "worker", "-j", strconv.Itoa(jobs))}
	c := r.client()
	defer c.Close()
	await(r.t, "a worker", func() bool {
		queue, _ := c.DescribeTaskQueueEnhanced(
			r.t.Context(),
			client.DescribeTaskQueueEnhancedOptions{TaskQueue: "keepcut/1.0.0", ReportPollers: true, // it is asked again
				TaskQueueTypes: []client.TaskQueueType{client.TaskQueueTypeWorkflow}},
		)
		return strings.Contains(fmt.Sprint(queue), fmt.Sprintf(":%d jobs", w.cmd.Process.Pid))
	})
	// Its supervisors wipe their slots after it has been killed, and must have done so before its folders are removed.
	r.t.Cleanup(func() {
		w.signal(syscall.SIGKILL)
		await(r.t, "its slots to be wiped", func() bool {
			slots, _ := filepath.Glob(filepath.Join(m.temp, "kc-*", "*[0-9]"))
			return slots == nil
		})
	})
	return w
}

func (r *rig) client() client.Client {
	c, err := client.Dial(client.Options{HostPort: "127.0.0.1:" + r.port, Logger: slog.New(slog.DiscardHandler)})
	testkit.Check(r.t, err)
	return c
}

// histories returns those of a run's chain of workflows, the first first.
func (r *rig) histories(run string) (all []*history.History) {
	c := r.client()
	defer c.Close()
	for id := ""; id != "" || all == nil; {
		h := &history.History{}
		for events := c.GetWorkflowHistory(r.t.Context(), "keepcut/"+run, id, false, 1); events.HasNext(); {
			event, err := events.Next()
			testkit.Check(r.t, err)
			h.Events = append(h.Events, event)
		}
		id = h.Events[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId()
		all = slices.Insert(all, 0, h)
	}
	return all
}

// awaitTrials waits for something to hold of the trials that a run has queued or in flight.
func (r *rig) awaitTrials(run, what string, holds func([]*workflow.PendingActivityInfo) bool) {
	c := r.client()
	defer c.Close()
	await(r.t, what, func() bool {
		described, err := c.DescribeWorkflow(r.t.Context(), "keepcut/"+run, "")
		testkit.Check(r.t, err)
		return holds(slices.DeleteFunc(described.RawResponse.GetPendingActivities(), func(a *workflow.PendingActivityInfo) bool {
			return a.GetActivityType().GetName() != "trial"
		}))
	})
}

// paid returns how often an agent has started.
func (r *rig) paid() int {
	data, _ := os.ReadFile(filepath.Join(r.ledger, "paid")) // none has yet
	return strings.Count(string(data), "\n")
}

// holding returns the files below some folders that have any of the texts in them or in their paths.
func holding(dirs []string, texts ...string) (found []string) {
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { // files come and go
			data, _ := os.ReadFile(path)
			if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(path+string(data), text) }) {
				found = append(found, path)
			}
			return nil
		})
	}
	return found
}

// shellAgent returns a project whose agent is a script. It notes each start in the ledger first.
func shellAgent(script, moreConfig string) map[string]string {
	return map[string]string{
		"keepcut.yaml":      "harness: mine\nwritable: [$LEDGER]\nharnesses: {mine: {command: [./agent.sh]}}\n" + moreConfig,
		"agent.sh":          "#!/bin/sh\necho >> $LEDGER/paid\n" + script + "\n",
		"CLAUDE.md":         "Be brief.\n",
		"evals/a/case.yaml": "execution: {prompt: Go.}\ngraders: [{type: regex, pattern: Done}]\n",
	}
}
