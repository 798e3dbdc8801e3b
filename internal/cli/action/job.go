package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/tool/check"
	"github.com/keepcut/keepcut/internal/tool/probe"
)

// These are keepcut's exit codes.
const (
	exitFault      = 1
	exitUsage      = 2
	exitIncomplete = 3
)

// A step is one command, and what came of it.
type step struct {
	name string
	code int
	// skipped says why it did not run.
	skipped string
	// text is what it printed, and markdown a report that keepcut has escaped.
	text, markdown string
}

// exitCode is that of the first step to fail.
func exitCode(steps []step) int {
	if i := slices.IndexFunc(steps, func(s step) bool { return s.code != 0 }); i >= 0 {
		return steps[i].code
	}
	return 0
}

type job struct {
	keepcut, dir string
	env          []string
	log          io.Writer
	// loggedOut means that check found an agent CLI with no login.
	loggedOut bool
}

// withoutRunnerFiles keeps probes from adding to the summary, or to later steps' environment, by accident.
func withoutRunnerFiles(env []string) []string {
	return slices.DeleteFunc(env, func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains([]string{"GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"}, name)
	})
}

// run makes every free check, whatever the others found, and then the comparison if there is one.
func (j *job) run(ctx context.Context, getenv func(string) string) []step {
	in, err := readInputs(getenv)
	if err != nil {
		fmt.Fprintln(j.log, err)
		return []step{{name: "inputs", code: exitUsage, text: err.Error()}}
	}
	j.dir = in.dir
	checked := j.check(ctx, in.check)
	noSecrets := whyNoSecrets(getenv)
	steps := []step{checked, j.plain(ctx, "weigh", in.weigh...), j.probe(ctx)}
	switch {
	case in.compare == nil:
		return steps
	case checked.code != 0:
		return append(steps, step{name: "run", skipped: "what check found could make it void"})
	case j.loggedOut && noSecrets != "":
		return append(steps, step{name: "run", skipped: noSecrets + ", so the instructions were not compared"})
	}
	return append(steps, j.compare(ctx, in.compare))
}

// command runs keepcut. What it prints goes to the log and to the step's text, but for standard
// output if stdout is not nil.
func (j *job) command(ctx context.Context, stdout io.Writer, name string, args ...string) step {
	fmt.Fprintln(j.log, "\n$ keepcut", name, strings.Join(args, " "))
	var text strings.Builder
	cmd := exec.CommandContext(ctx, j.keepcut, append([]string{name}, args...)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.Dir = j.dir
	cmd.Env = j.env
	cmd.Stderr = io.MultiWriter(j.log, &text)
	cmd.Stdout = stdout
	if stdout == nil {
		cmd.Stdout = cmd.Stderr
	}
	err := cmd.Run()
	code := cmd.ProcessState.ExitCode()
	if code < 0 {
		fmt.Fprintln(cmd.Stderr, err)
		code = exitIncomplete
	}
	return step{name: name, code: code, text: text.String()}
}

func (j *job) plain(ctx context.Context, name string, args ...string) step {
	return j.command(ctx, nil, name, args...)
}

// check counts as a warning what is a fault of the runner and not of the repository.
func (j *job) check(ctx context.Context, args []string) step {
	var stdout bytes.Buffer
	s := j.command(ctx, &stdout, "check", append(args, "--json")...)
	var doc check.Document
	if err := json.Unmarshal(stdout.Bytes(), &doc); err != nil || s.code > exitFault {
		s.code = max(s.code, exitFault)
		return s
	}
	doc.Faults = slices.DeleteFunc(doc.Faults, func(f check.Finding) bool {
		if f.Code == check.NotLoggedIn {
			j.loggedOut = true
		}
		absent := f.Code == check.NotInstalled || f.Code == check.NotLoggedIn
		if absent {
			doc.Warnings = append(doc.Warnings, f)
		}
		return absent
	})
	next := "mend the faults; keepcut check shows them on your own machine."
	if len(doc.Faults) == 0 {
		s.code, next = 0, "nothing to mend."
	}
	var text strings.Builder
	_ = check.Print(io.MultiWriter(&text, j.log), term.Terminal{}, &doc, next) // the text has it, whatever the log does
	s.text += text.String()
	return s
}

func (j *job) probe(ctx context.Context) step {
	if !hasProbes(j.dir) {
		return step{name: "probe", skipped: "there are no probes"}
	}
	return j.plain(ctx, "probe", "--strict", "--no-write")
}

// hasProbes errs on the side of yes, so that keepcut says what is wrong.
func hasProbes(dir string) bool {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return true
	}
	if _, err := probe.Find(dir); err == nil {
		return true
	}
	root, err := config.Root(dir)
	if err != nil {
		return true
	}
	cfg, err := config.Load(root)
	return err != nil || cfg.Probes.Dir != ""
}

// compare reports the run that it made, and never another that the repository may hold.
func (j *job) compare(ctx context.Context, args []string) step {
	var stdout, markdown bytes.Buffer
	s := j.command(ctx, &stdout, "run", append(args, "--yes", "--no-wait", "--json")...)
	var doc struct {
		Dir   string   `json:"dir"`
		Notes []string `json:"notes"`
	}
	if json.Unmarshal(stdout.Bytes(), &doc) != nil {
		return s
	}
	if doc.Dir == "" { // there was nothing to run, and the notes say why
		why := strings.Join(doc.Notes, "\n") + "\n"
		fmt.Fprint(j.log, term.PlainLines(why))
		s.text = why + s.text
		if s.code == 0 {
			s.skipped = "there is no case to run"
		}
		return s
	}
	// What a cancelled job has paid for is still worth reading.
	reported := j.command(context.WithoutCancel(ctx), io.MultiWriter(&markdown, j.log), "report", doc.Dir, "--format=markdown")
	s.markdown = markdown.String()
	if reported.code != 0 {
		s.code = max(s.code, exitFault)
		s.text = s.text + reported.text
	}
	return s
}
