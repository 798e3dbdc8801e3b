package probe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/guard/banner"
)

// A Status is the result of a probe, as the scoreboard shows it.
type Status string

// The statuses.
const (
	Pass       Status = "PASS"
	Regression Status = "REGRESSION"
	Skipped    Status = "SKIPPED"
	Timeout    Status = "TIMEOUT"
	Error      Status = "ERROR"
	NotRun     Status = "(not run)"
)

// Red reports whether s is a failure.
func (s Status) Red() bool { return s == Regression || s == Timeout || s == Error }

// DefaultTimeout limits a probe unless something else is set.
const DefaultTimeout = 30 * time.Second

// timeoutCode is the exit code of timeout(1).
const timeoutCode = 124

// An Outcome is one run of a probe.
type Outcome struct {
	Status Status `json:"status"`
	Code   int    `json:"exit_code"`
	// Reason is the first line of its standard error, unless it passed.
	Reason  string  `json:"reason"`
	Seconds float64 `json:"seconds"`

	began time.Time
}

// A Runner runs probes with bash, unsandboxed, in this process's working directory and environment.
type Runner struct {
	Jobs    int
	Timeout time.Duration
	// Hide redacts a reason before the reason is shortened.
	Hide func(string) string
}

// Run runs the probes, and reports their outcomes in order, each as soon as it can.
// If Run returns an error, some outcomes were not reported.
func (r Runner) Run(ctx context.Context, probes []Probe, report func(Probe, Outcome)) error {
	bash, err := exec.LookPath("bash")
	if err != nil {
		return errors.New("probes run under bash, which is not in PATH; install it")
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var workers sync.WaitGroup
	var taken atomic.Int64
	var mu sync.Mutex
	outcomes := make([]Outcome, len(probes))
	reported := 0
	for range min(r.Jobs, len(probes)) {
		workers.Go(func() {
			supervisor, err := process.Start("", nil)
			if err != nil {
				stop(err)
				return
			}
			defer supervisor.Close()
			command := process.Command{Dir: dir, Env: os.Environ(), Terminate: true}
			w := worker{Runner: r, supervisor: supervisor, bash: bash, command: command}
			for {
				i := int(taken.Add(1)) - 1
				if i >= len(probes) {
					return
				}
				began := time.Now()
				outcome, err := w.run(ctx, probes[i])
				outcome.began = began
				if err != nil || ctx.Err() != nil {
					stop(err)
					return
				}
				mu.Lock()
				outcomes[i] = outcome
				// Report every outcome that no earlier, unfinished probe is holding back.
				for reported < len(probes) && outcomes[reported].Status != "" {
					report(probes[reported], outcomes[reported])
					reported++
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}

type worker struct {
	Runner
	supervisor *process.Supervisor
	bash       string
	command    process.Command
}

// run runs one probe. A script that bash cannot parse is an Error, and never Skipped.
func (w worker) run(ctx context.Context, p Probe) (Outcome, error) {
	if p.unreadable != nil {
		return Outcome{Status: Error, Code: 127, Reason: p.unreadable.Error()}, nil
	}
	// bash -n would double the time of a small probe, so bash is asked only if the Go parser rejects the script.
	_, syntaxErr := syntax.NewParser().Parse(bytes.NewReader(p.text), "")
	if syntaxErr != nil {
		if o, err := w.parse(ctx, p); err != nil || o.Status != Pass {
			return o, err
		}
	}
	o, err := w.start(ctx, p.script()...)
	// Exit code 2 means "skipped", but bash also exits with 2 on a syntax error.
	if err == nil && o.Status == Skipped && syntaxErr == nil {
		if parsed, err := w.parse(ctx, p); err != nil || parsed.Status != Pass {
			return parsed, err
		}
	}
	return o, err
}

// script returns the arguments that make bash run p. bash cannot read a file with
// a byte order mark, CRLF or CR: "exit 0" exits with 2, or the whole file is one comment.
// For such a file, bash gets the cleaned text with -c, and the file's name as $0.
func (p Probe) script() []string {
	// A stray CR may be part of a pattern, so CRs count as line endings only if the file has many.
	endsLinesWithCR := 2*bytes.Count(p.text, []byte("\r")) > bytes.Count(p.text, []byte("\n"))
	if !endsLinesWithCR && bytes.Equal(input.Decode(p.text), p.text) {
		return []string{p.path}
	}
	replaceSource := strings.NewReplacer("${BASH_SOURCE[0]", "${0", "${BASH_SOURCE}", "${0}", "${BASH_SOURCE%", "${0%", "$BASH_SOURCE", "${0}")
	return []string{"-c", replaceSource.Replace(string(input.Clean(p.text))), p.path}
}

// parse returns Pass if bash can parse p, and otherwise Error.
func (w worker) parse(ctx context.Context, p Probe) (Outcome, error) {
	args := []string{"-n"}
	if bytes.Contains(p.text, []byte("extglob")) { // -n does not run the script's own shopt
		args = append(args, "-O", "extglob")
	}
	o, err := w.start(ctx, append(args, p.script()...)...)
	if o.Status != Pass {
		o.Status = Error
	}
	return o, err
}

// start runs bash with args, waits for it, and turns its exit code into an outcome.
func (w worker) start(ctx context.Context, args ...string) (Outcome, error) {
	limited, cancel := context.WithTimeout(ctx, w.Timeout)
	defer cancel()
	var stderr prefixBuffer
	begun := time.Now()
	c := w.command
	c.Args = append([]string{w.bash}, args...)
	c.Stderr = &stderr
	exit, err := w.supervisor.Run(limited, c)
	o := Outcome{Status: Error, Code: exit.Code, Seconds: time.Since(begun).Round(time.Millisecond).Seconds()}
	switch {
	case errors.Is(err, process.ErrNotStarted):
		o.Code = 127
		o.Reason = err.Error()
		return o, nil
	case exit.Stopped:
		o.Status = Timeout
		o.Code = timeoutCode
		o.Reason = fmt.Sprintf("took longer than %s", w.Timeout)
	case exit.Code == 0:
		o.Status = Pass
		return o, err
	case exit.Code == 1:
		o.Status = Regression
	case exit.Code == 2:
		o.Status = Skipped
	case exit.Code == timeoutCode:
		o.Status = Timeout
	}
	const longest = 500
	text := banner.Strip(w.Hide(string(stderr)))
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if line != "" && line != "Terminated" {
		o.Reason = strings.ToValidUTF8(strings.TrimSpace(line[:min(len(line), longest)]), "")
	}
	return o, err
}

// A prefixBuffer keeps the first 16 KiB that are written to it.
type prefixBuffer []byte

func (o *prefixBuffer) Write(p []byte) (int, error) {
	*o = append(*o, p[:min(len(p), 16<<10-len(*o))]...)
	return len(p), nil
}
