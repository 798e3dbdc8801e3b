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

// A sighting is a call that the hook saw.
type sighting struct {
	entry
	// after is nil unless the hook saw its result too.
	after *entry
	// call is its place in the trace, once that is found.
	call *trace.Call
}

// Fold adds the log to the trace of one agent process: each shell call gets the
// verdict that it got live and the hints that the model got, and a call that the
// stream left out is put in. It is an error if the guard failed, or if a command
// is known to have run without its consent.
func (s Setup) Fold(t *trace.Trace) error {
	entries, err := s.entries()
	if err != nil {
		return fmt.Errorf("read the guard's log: %w", err)
	}
	seen, err := sightings(entries)
	for _, c := range s.match(t, seen) {
		switch {
		case ran(t, c):
			err = cmp.Or(
				err,
				fmt.Errorf("the guard never saw a command that ran, so its hook was off, failed to start or ran out of time: %q", command(c)),
			)
		case c.Result != nil && strings.Contains(c.Result.Text, harness.GuardFailure):
			err = cmp.Or(err, errors.New("the guard's hook could not start, read its settings or write its log"))
		}
	}
	for i, one := range seen {
		// When an agent is stopped, so is a checker that is at work.
		if answered := one.call != nil && one.call.Result != nil; one.Failure != "" && (answered || t.End == trace.Completed) {
			err = cmp.Or(err, fmt.Errorf("the guard failed: %s", one.Failure))
		}
		if one.call == nil {
			s.insert(t, one, seen[i+1:])
		}
		if one.Told != "" && ran(t, one.call) {
			err = cmp.Or(err, fmt.Errorf("a command ran although the guard refused it: %q", one.Command))
			continue
		}
		if one.Failure == "" && s.isShell(one.call) {
			one.apply()
		}
	}
	return err
}

// sightings joins the entries of each call. The error is for hints that could not be worked out.
func sightings(entries []entry) (seen []*sighting, err error) {
	for _, e := range entries {
		if !e.After {
			seen = append(seen, &sighting{entry: e})
			continue
		}
		if e.Failure != "" {
			err = cmp.Or(err, fmt.Errorf("the guard's hints failed: %s", e.Failure))
		}
		for _, one := range seen {
			if one.after == nil && one.Told == "" && one.ID == e.ID && (e.ID != "" || one.Command == e.Command) {
				one.after = &e
				break
			}
		}
	}
	return seen, err
}

// match finds each sighting's call, on the best evidence first, and returns the shell calls that are left.
func (s Setup) match(t *trace.Trace, seen []*sighting) []*trace.Call {
	free := t.Calls()
	pair := func(fits func(*sighting, *trace.Call) bool) {
		for _, one := range seen {
			if one.call != nil {
				continue
			}
			if i := slices.IndexFunc(free, func(c *trace.Call) bool { return fits(one, c) }); i >= 0 {
				one.call = free[i]
				free = slices.Delete(free, i, i+1)
			}
		}
	}
	commands := map[*trace.Call]string{}
	for _, c := range free {
		// Codex names a tool that it did not run without its punctuation.
		if strings.HasPrefix(c.Tool, "mcp__") && c.Tool == strings.ReplaceAll(s.Shell.Tool, "-", "_") {
			c.Tool = s.Shell.Tool
		}
		commands[c] = command(c)
	}
	sameID := func(one *sighting, c *trace.Call) bool { return one.ID != "" && one.ID == c.ID }
	sameCommand := func(one *sighting, c *trace.Call) bool { return one.Command == commands[c] }
	pair(func(one *sighting, c *trace.Call) bool { return sameID(one, c) && sameCommand(one, c) })
	// A patch that Codex takes through its shell is an Edit, but its refusal is a command's.
	pair(func(one *sighting, c *trace.Call) bool { return sameID(one, c) && (s.isShell(c) || one.Told == "") })
	free = slices.DeleteFunc(free, func(c *trace.Call) bool { return !s.isShell(c) })
	// The same command may be rejected by the CLI, refused, and then allowed.
	pair(func(one *sighting, c *trace.Call) bool {
		if one.Told == "" {
			return sameCommand(one, c) && ran(t, c)
		}
		return sameCommand(one, c) && !ran(t, c) && c.Result != nil && strings.Contains(c.Result.Text, one.Told)
	})
	pair(func(one *sighting, c *trace.Call) bool {
		return sameCommand(one, c) && (c.Result == nil || c.Result.Status != trace.Refused)
	})
	pair(sameCommand)
	// The CLI or another hook may have rewritten a command.
	pair(func(one *sighting, c *trace.Call) bool { return one.Told == "" && ran(t, c) })
	return free
}

func (s Setup) isShell(c *trace.Call) bool {
	return c.Tool == trace.Bash || c.Tool == s.Shell.Tool && c.Tool != ""
}

func command(c *trace.Call) string {
	var in struct{ Command string }
	_ = json.Unmarshal(c.Input, &in) // a malformed call has none
	return in.Command
}

// ran reports whether a call certainly ran. An error may be the CLI's own, and
// a CLI that is stopped may call what it cancels a success. A shell's own tool
// has its exit code in its text.
func ran(t *trace.Trace, c *trace.Call) bool {
	r := c.Result
	if r == nil {
		return false
	}
	marked := c.Tool != trace.Bash && r.Status != trace.Refused && banner.Read(r.Text).Exit != nil
	return marked || r.Exit != nil || r.Status == trace.OK && t.End == trace.Completed
}

// insert adds a call that the stream left out: before the next one that it shows, or else after the last.
func (s Setup) insert(t *trace.Trace, one *sighting, later []*sighting) {
	input := plainjson.Bytes(map[string]string{"command": one.Command})
	one.call = &trace.Call{ID: one.ID, Tool: cmp.Or(s.Shell.Tool, trace.Bash), Input: input}
	next := slices.IndexFunc(later, func(l *sighting) bool { return l.call != nil })
	var last *trace.Call
	at := 0
	for i, e := range t.Events {
		if next >= 0 && e.Call == later[next].call {
			at = i
			break
		}
		if e.Call != nil {
			at, last = i+1, e.Call
		}
	}
	// Where subagents' calls are unseen, one that follows a subagent's start is taken for its own.
	if last != nil && t.Unseen("", false) != "" {
		one.call.Parent = last.Parent
		if last.Tool == trace.Agent {
			one.call.Parent = last.ID
		}
	}
	t.Events = slices.Insert(t.Events, at, trace.Event{Kind: trace.Called, Call: one.call})
}

// apply writes what the hook did into the call.
func (one *sighting) apply() {
	c := one.call
	c.Check = &trace.Check{Rule: one.Rule, Shell: one.Shell}
	if one.Told != "" {
		text := one.Told
		if c.Result != nil && slices.Contains(banner.Read(c.Result.Text).Refusals, one.Rule) {
			text = c.Result.Text
		}
		c.Result = &trace.Result{Status: trace.Refused, Text: text}
	}
	if one.after == nil || c.Result == nil {
		return
	}
	shown := banner.Read(c.Result.Text).Hints
	for line := range strings.Lines(one.after.Told) {
		if ids := banner.Read(line).Hints; len(ids) > 0 && !slices.Contains(shown, ids[0]) {
			c.Result.Text = strings.TrimSuffix(c.Result.Text, "\n") + "\n" + strings.TrimSuffix(line, "\n")
		}
	}
}
