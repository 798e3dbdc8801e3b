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

// A step is one keepcut command and its result.
type step struct {
	name string
	code int
	// skipped is the reason why the command did not run, or "".
	skipped string
	// text is the command's output.
	text string
	// markdown is a report that keepcut has already escaped.
	markdown string
}

// exitCode returns the code of the first step that failed, or 0.
func exitCode(steps []step) int {
	if i := slices.IndexFunc(steps, func(s step) bool { return s.code != 0 }); i >= 0 {
		return steps[i].code
	}
	return 0
}

// A job runs the steps.
type job struct {
	keepcut, dir string
	env          []string
	log          io.Writer
	// loggedOut means that check found an agent CLI with no login.
	loggedOut bool
}

// withoutRunnerFiles removes the variables that name GitHub's command files, so that a probe
// cannot add to the job's summary or to the environment of later steps by accident.
func withoutRunnerFiles(env []string) []string {
	return slices.DeleteFunc(env, func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains([]string{"GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"}, name)
	})
}

// run runs all the free checks, even if one fails, and then the paid comparison if the inputs ask for one.
func (j *job) run(ctx context.Context, getenv func(string) string) []step {
	in, err := readInputs(getenv)
	if err != nil {
		fmt.Fprintln(j.log, err)
		return []step{{name: "inputs", code: exitUsage, text: err.Error()}}
	}
	j.dir = in.dir
	checked := j.check(ctx, in.check)
	noSecrets := whyNoSecrets(getenv)
	weighed := j.command(ctx, nil, "weigh", in.weigh...)
	probed := j.probe(ctx)
	steps := []step{checked, weighed, probed}
	switch {
	case in.compare == nil:
		return steps
	case checked.code != 0:
		return append(steps, step{name: in.command, skipped: "what check found could make it void"})
	case j.loggedOut && noSecrets != "":
		return append(steps, step{name: in.command, skipped: noSecrets + ", so the instructions were not compared"})
	}
	return append(steps, j.compare(ctx, in.command, in.compare))
}

// command runs keepcut. The output goes to the log and to the step's text.
// If stdout is not nil, standard output goes there instead.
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

// check runs keepcut check. A missing CLI or login is a fault of the runner and not of the repository, so it becomes a warning.
func (j *job) check(ctx context.Context, args []string) step {
	var stdout bytes.Buffer
	s := j.command(ctx, &stdout, "check", append(args, "--json")...)
	var doc check.Document
	if err := json.Unmarshal(stdout.Bytes(), &doc); err != nil || s.code > exitFault {
		s.code = max(s.code, exitFault)
		return s
	}
	var faults []check.Finding
	for _, f := range doc.Faults {
		switch f.Code {
		case check.NotLoggedIn:
			j.loggedOut = true
			doc.Warnings = append(doc.Warnings, f)
		case check.NotInstalled:
			doc.Warnings = append(doc.Warnings, f)
		default:
			faults = append(faults, f)
		}
	}
	doc.Faults = faults
	next := "mend the faults; keepcut check shows them on your own machine."
	if len(doc.Faults) == 0 {
		s.code = 0
		next = "nothing to mend."
	}
	var text strings.Builder
	_ = check.Print(io.MultiWriter(&text, j.log), term.Terminal{}, &doc, next) // only writing to the log can fail
	s.text += text.String()
	return s
}

func (j *job) probe(ctx context.Context) step {
	if !hasProbes(j.dir) {
		return step{name: "probe", skipped: "there are no probes"}
	}
	return j.command(ctx, nil, "probe", "--strict", "--no-write")
}

// hasProbes reports whether a project has probes. After an error it returns true, so that keepcut probe reports the error.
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

// compare runs the paid comparison. It reports the run by its folder, because the repository may hold other runs.
func (j *job) compare(ctx context.Context, command string, args []string) step {
	var stdout, markdown bytes.Buffer
	s := j.command(ctx, &stdout, command, append(args, "--yes", "--no-wait", "--json")...)
	var doc struct {
		Dir   string   `json:"dir"`
		Notes []string `json:"notes"`
	}
	if err := json.Unmarshal(stdout.Bytes(), &doc); err != nil {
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
	// Report the run even if the job was cancelled, since its trials are paid for.
	reported := j.command(context.WithoutCancel(ctx), io.MultiWriter(&markdown, j.log), "report", doc.Dir, "--format=markdown")
	s.markdown = markdown.String()
	if reported.code != 0 {
		s.code = max(s.code, exitFault)
		s.text += reported.text
	}
	return s
}
