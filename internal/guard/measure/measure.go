// Package measure counts an agent's shell commands, and the refusals and hints in their results.
package measure

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/guard"
	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Adopt makes the user's own shell tool, such as an MCP tool that runs Nushell, count as the agent's shell: it renames the
// tool's calls to Bash. Each exit code is taken from the result's last line, as in "[exit code: 1]".
func Adopt(t *trace.Trace, s spec.Shell) {
	for _, c := range t.Calls() {
		if c.Tool != s.Tool || s.Tool == "" {
			continue
		}
		c.Tool = trace.Bash
		if c.Result == nil || c.Result.Status == trace.Refused {
			continue
		}
		c.Result.Exit = banner.Read(c.Result.Text).Exit
		if c.Result.Exit != nil && *c.Result.Exit != 0 {
			c.Result.Status = trace.Failed
		}
	}
	// If calls of the tool may be missing from the trace, then calls of Bash may now be missing.
	for _, gap := range t.Gaps {
		if gap.Tool == s.Tool && s.Tool != "" {
			gap.Tool = trace.Bash
			t.Miss(gap)
		}
	}
}

// Take measures a trace. It also sets Check on each shell call that has none. A measure that cannot be known is nil,
// not zero. That happens if the trace may be missing calls or their arguments, or if a command cannot be parsed.
func Take(ctx context.Context, t *trace.Trace, s spec.Shell, place guard.Place) (m spec.Measures) {
	if !t.End.Graded() {
		return m
	}
	calls := t.ShellCalls()
	g := guard.New(s, place)
	var longestSleep float64
	var background int
	blocking := spec.Counts{}
	inputsSeen := t.Unseen(trace.Bash, true) == ""
	allParsed := inputsSeen
	for _, c := range calls {
		command, known := c.Command()
		if inBackground(c) {
			background++
		}
		if len(command) > shell.MaxBytes {
			allParsed = false
			continue
		}
		line, err := g.Parse(ctx, command)
		if err != nil || (!known && c.Input == nil) {
			allParsed = false
			continue
		}
		longestSleep = max(longestSleep, line.LongestSleep())
		allParsed = allParsed && !line.Unsure
		blocking.Count(line.Blocking()...)
		if c.Check == nil && s.Guard != nil && inputsSeen {
			if v, err := g.Judge(ctx, line); err == nil {
				c.Check = &trace.Check{Rule: v.ID, Shell: v.Shell}
			}
		}
	}
	// If whole shell calls may be missing from the trace, no count can be trusted.
	if t.Unseen(trace.Bash, false) != "" {
		return m
	}
	m.ShellCalls = new(len(calls))
	m.JobCalls = new(jobCalls(t))
	if inputsSeen {
		m.BackgroundCalls = &background
	}
	if allParsed {
		m.MaxSleep = &longestSleep
		m.Blocking = spec.Tallied(blocking.Sum(), blocking)
	}
	m.Refused, m.Hints = banners(calls)
	if s.Guard != nil {
		m.FirstClean, m.Violations = violations(calls)
	}
	return m
}

// inBackground reports whether a shell call asks to be run as a background job.
func inBackground(c *trace.Call) bool {
	var input struct {
		RunInBackground bool `json:"run_in_background"` // Claude Code
		IsBackground    bool `json:"is_background"`     // Gemini CLI
	}
	_ = json.Unmarshal(c.Input, &input) // a malformed call starts no job
	return input.RunInBackground || input.IsBackground
}

// jobCalls counts the calls that look at a background job, by the names that harnesses and shell tools give them.
func jobCalls(t *trace.Trace) (n int) {
	for _, c := range t.Calls() {
		switch c.Tool {
		case "job_output", "BashOutput", "TaskOutput", "read_background_output", "write_stdin":
			n++
		default:
			if strings.HasSuffix(c.Tool, "__job_output") {
				n++
			}
		}
	}
	return n
}

// banners counts the results that show a refusal or a hint, as scan does.
func banners(calls []*trace.Call) (refused, hints *spec.Tally) {
	refused = spec.Tallied(0, spec.Counts{})
	hints = spec.Tallied(0, spec.Counts{})
	for _, c := range calls {
		if c.Result == nil {
			continue
		}
		marks := banner.ReadResult(c.Result.Text, c.Result.Exit)
		if marks.Refused {
			refused.Add(marks.Refusals...)
		}
		if len(marks.Hints) > 0 {
			hints.Add(marks.Hints...)
		}
	}
	return refused, hints
}

// violations returns whether the first call broke no rule, and a tally of the calls that broke one. Each is nil if a call that
// it depends on was not checked.
func violations(calls []*trace.Call) (firstClean *bool, all *spec.Tally) {
	if len(calls) == 0 {
		firstClean = new(false)
	} else if first := calls[0].Check; first != nil {
		firstClean = new(first.Rule == "")
	}
	all = spec.Tallied(0, spec.Counts{})
	for _, c := range calls {
		if c.Check == nil {
			return firstClean, nil
		}
		if c.Check.Rule != "" {
			all.Add(c.Check.Rule)
		}
	}
	return firstClean, all
}
