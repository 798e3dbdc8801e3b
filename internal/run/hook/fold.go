package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A loggedCall is a tool call that the hook saw.
type loggedCall struct {
	entry
	// after is the entry for the call's result, or nil if the hook saw no result.
	after *entry
	// call is the matching call in the trace, or nil until one is found.
	call *trace.Call
}

// Fold merges the hook's log into the trace of one agent process. Each shell call gets the guard's verdict and the
// hints that the model was sent. A call that the CLI's stream left out is inserted. Fold returns an error if the guard
// failed, or if a command is known to have run without the guard's consent.
func (s Setup) Fold(t *trace.Trace) error {
	entries, err := s.entries()
	if err != nil {
		return fmt.Errorf("read the guard's log: %w", err)
	}
	seen, err := loggedCalls(entries)
	for _, c := range s.match(t, seen) {
		switch {
		case ran(t, c):
			const format = "the guard never saw a command that ran, so its hook was off, failed to start or ran out of time: %q"
			err = cmp.Or(err, fmt.Errorf(format, command(c)))
		case c.Result != nil && strings.Contains(c.Result.Text, harness.GuardFailure):
			err = cmp.Or(err, errors.New("the guard's hook could not start, read its settings or write its log"))
		}
	}
	for i, logged := range seen {
		// Stopping an agent also kills a check in progress, so a failure counts only if the call or the agent finished.
		answered := logged.call != nil && logged.call.Result != nil
		if logged.Failure != "" && (answered || t.End == trace.Completed) {
			err = cmp.Or(err, fmt.Errorf("the guard failed: %s", logged.Failure))
		}
		if logged.call == nil {
			s.insert(t, logged, seen[i+1:])
		}
		if logged.Told != "" && ran(t, logged.call) {
			err = cmp.Or(err, fmt.Errorf("a command ran although the guard refused it: %q", logged.Command))
			continue
		}
		if logged.Failure == "" && s.isShell(logged.call) {
			logged.apply()
		}
	}
	return err
}

// loggedCalls pairs each call's entry with the entry for its result. The error reports hints that the guard failed to
// compute.
func loggedCalls(entries []entry) (seen []*loggedCall, err error) {
	for _, e := range entries {
		if !e.After {
			seen = append(seen, &loggedCall{entry: e})
			continue
		}
		if e.Failure != "" {
			err = cmp.Or(err, fmt.Errorf("the guard's hints failed: %s", e.Failure))
		}
		for _, logged := range seen {
			// Before a call, Told holds the refusal. A refused call never runs, and so gets no result.
			awaitsResult := logged.after == nil && logged.Told == ""
			sameCall := logged.ID == e.ID && (e.ID != "" || logged.Command == e.Command)
			if awaitsResult && sameCall {
				logged.after = &e
				break
			}
		}
	}
	return seen, err
}

// match finds each logged call in the trace, trying the strictest criteria first. It returns the trace's shell calls
// that match no logged call.
func (s Setup) match(t *trace.Trace, seen []*loggedCall) []*trace.Call {
	unmatched := t.Calls()
	// pair is one pass: it gives each logged call that has no match yet the first unmatched call that fits.
	pair := func(fits func(*loggedCall, *trace.Call) bool) {
		for _, logged := range seen {
			if logged.call != nil {
				continue
			}
			if i := slices.IndexFunc(unmatched, func(c *trace.Call) bool { return fits(logged, c) }); i >= 0 {
				logged.call = unmatched[i]
				unmatched = slices.Delete(unmatched, i, i+1)
			}
		}
	}
	commands := map[*trace.Call]string{}
	for _, c := range unmatched {
		// When Codex reports a tool that it did not run, the hyphens in the name become underscores.
		if strings.HasPrefix(c.Tool, "mcp__") && c.Tool == strings.ReplaceAll(s.Shell.Tool, "-", "_") {
			c.Tool = s.Shell.Tool
		}
		commands[c] = command(c)
	}
	sameID := func(logged *loggedCall, c *trace.Call) bool { return logged.ID != "" && logged.ID == c.ID }
	sameCommand := func(logged *loggedCall, c *trace.Call) bool { return logged.Command == commands[c] }
	pair(func(logged *loggedCall, c *trace.Call) bool { return sameID(logged, c) && sameCommand(logged, c) })
	// Codex can apply a patch through its shell. The trace shows an Edit if the patch ran, and a shell call if it was
	// refused.
	pair(func(logged *loggedCall, c *trace.Call) bool {
		return sameID(logged, c) && (s.isShell(c) || logged.Told == "")
	})
	unmatched = slices.DeleteFunc(unmatched, func(c *trace.Call) bool { return !s.isShell(c) })
	// The same command may be rejected by the CLI, refused, and then allowed.
	pair(func(logged *loggedCall, c *trace.Call) bool {
		if logged.Told == "" {
			return sameCommand(logged, c) && ran(t, c)
		}
		return sameCommand(logged, c) && !ran(t, c) && c.Result != nil && strings.Contains(c.Result.Text, logged.Told)
	})
	pair(func(logged *loggedCall, c *trace.Call) bool {
		return sameCommand(logged, c) && (c.Result == nil || c.Result.Status != trace.Refused)
	})
	pair(sameCommand)
	// The CLI or another hook may have rewritten a command.
	pair(func(logged *loggedCall, c *trace.Call) bool { return logged.Told == "" && ran(t, c) })
	return unmatched
}

func (s Setup) isShell(c *trace.Call) bool {
	return c.Tool == trace.Bash || (c.Tool != "" && c.Tool == s.Shell.Tool)
}

func command(c *trace.Call) string {
	var in struct{ Command string }
	_ = json.Unmarshal(c.Input, &in) // a malformed call has none
	return in.Command
}

// ran reports whether a call certainly ran. The status alone does not tell: an error may come from the CLI itself, and
// a CLI that is stopped may report a cancelled call as a success. A shell's own tool puts the exit code in the
// result's text.
func ran(t *trace.Trace, c *trace.Call) bool {
	r := c.Result
	if r == nil {
		return false
	}
	exitInText := c.Tool != trace.Bash && r.Status != trace.Refused && banner.Read(r.Text).Exit != nil
	succeeded := r.Status == trace.OK && t.End == trace.Completed
	return exitInText || r.Exit != nil || succeeded
}

// insert adds a call that the stream left out. The call goes before the next logged call that the trace has, or else
// after the trace's last call.
func (s Setup) insert(t *trace.Trace, logged *loggedCall, later []*loggedCall) {
	input := plainjson.Bytes(map[string]string{"command": logged.Command})
	logged.call = &trace.Call{ID: logged.ID, Tool: cmp.Or(s.Shell.Tool, trace.Bash), Input: input}
	next := slices.IndexFunc(later, func(l *loggedCall) bool { return l.call != nil })
	var last *trace.Call
	at := 0
	for i, e := range t.Events {
		if next >= 0 && e.Call == later[next].call {
			at = i
			break
		}
		if e.Call != nil {
			at = i + 1
			last = e.Call
		}
	}
	// If the stream hides subagents' calls, a call that follows a subagent's start is assumed to be the subagent's.
	if last != nil && t.Unseen("", false) != "" {
		logged.call.Parent = last.Parent
		if last.Tool == trace.Agent {
			logged.call.Parent = last.ID
		}
	}
	t.Events = slices.Insert(t.Events, at, trace.Event{Kind: trace.Called, Call: logged.call})
}

// apply writes what the hook did into the call.
func (logged *loggedCall) apply() {
	c := logged.call
	c.Check = &trace.Check{Rule: logged.Rule, Shell: logged.Shell}
	if logged.Told != "" {
		text := logged.Told
		if c.Result != nil && slices.Contains(banner.Read(c.Result.Text).Refusals, logged.Rule) {
			text = c.Result.Text
		}
		c.Result = &trace.Result{Status: trace.Refused, Text: text}
	}
	if logged.after == nil || c.Result == nil {
		return
	}
	// Append each hint that the model was sent, unless the result's text already has it.
	shown := banner.Read(c.Result.Text).Hints
	for line := range strings.Lines(logged.after.Told) {
		if ids := banner.Read(line).Hints; len(ids) > 0 && !slices.Contains(shown, ids[0]) {
			c.Result.Text = strings.TrimSuffix(c.Result.Text, "\n") + "\n" + strings.TrimSuffix(line, "\n")
		}
	}
}
