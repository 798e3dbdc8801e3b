package legacy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A line is one trial in the results/*.jsonl of session-orchestrator, a tool that keepcut replaces.
// That tool calls an arm a variant, and a grader an oracle.
type line struct {
	Time    string  `json:"ts"`
	Variant string  `json:"variant"`
	Case    string  `json:"case"`
	Run     int     `json:"run"`
	Pass    *bool   `json:"pass"`
	Error   string  `json:"error"`
	Context int     `json:"context_tokens"`
	Output  int     `json:"output_tokens"`
	Cost    float64 `json:"cost_usd"`
	Reply   *string `json:"reply_excerpt"`
	Oracles []struct {
		Name   string `json:"name"`
		Pass   bool   `json:"pass"`
		Detail string `json:"detail"`
		Note   string `json:"note"`
	} `json:"oracles"`
}

// outage matches the error messages that Claude Code prints in place of a reply. session-orchestrator graded them as replies.
var outage = pattern.Lazy(
	`^(API Error\b|Invalid API key|Not logged in|Failed to authenticate|Credit balance is too low|Claude AI usage limit reached|` +
		`You've hit your (\w+ )?limit|OAuth token (has expired|revoked)|Request timed out)`,
)

func (s *source) readLines() {
	n := 0
	seen := map[string]int{} // the line number of each trial
	text := bytes.TrimRight(s.data, " \t\n\x00\x1a")
	last := bytes.Count(text, []byte("\n")) + 1
	for data := range bytes.Lines(text) {
		var l line
		// Files that were joined can have a byte order mark on any line.
		data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
		n++
		switch {
		case len(data) == 0:
		case n == last && n > 1 && truncated(data):
			s.warnings = append(s.warnings, fmt.Sprintf("%s:%d: the last line is cut short, and is left out", input.Display(s.path), n))
		case !s.decode(n, data, &l): // decode has recorded the fault
		case l.Case == "" || l.Variant == "" || l.Pass == nil:
			s.faultf(n, "this is no result, which has variant, case and pass; remove the line, or name a results/*.jsonl or a summary.json")
		case l.Time != "" && seen[l.identity()] > 0:
			s.faultf(n, "this is the trial of line %d again; remove one of the two", seen[l.identity()])
		default:
			seen[l.identity()] = n
			s.addLine(l)
		}
		if s.faults != nil && s.trials == nil { // this is probably not a result file, so one fault is enough
			return
		}
	}
	s.planRows(1)
}

// truncated reports whether data ends in the middle of a JSON value.
func truncated(data []byte) bool {
	var value json.RawMessage
	err := json.NewDecoder(bytes.NewReader(data)).Decode(&value)
	return errors.Is(err, io.ErrUnexpectedEOF)
}

func (l line) identity() string { return fmt.Sprintf("%q %q %q %d", l.Time, l.Case, l.Variant, l.Run) }

func (s *source) addLine(l line) {
	if s.trials == nil {
		s.date(l.Time)
	}
	var t trial
	t.Cell = spec.Cell{Case: l.Case, Arm: l.Variant, Harness: "claude"}
	t.Outcome = outcome(*l.Pass)
	t.trace = l.trace()
	for _, o := range l.Oracles {
		f := spec.Finding{
			Grader:  o.Name,
			Hash:    spec.HashOf(o.Name),
			Outcome: outcome(o.Pass),
			Wanted:  cmp.Or(o.Note, "that this check passes"),
			Found:   o.Detail,
		}
		if c := s.planCase(l.Case); !slices.Contains(c.Graders, f.Hash) {
			c.Graders = append(c.Graders, f.Hash)
		}
		t.Findings = append(t.Findings, f)
	}
	s.add(t, spec.Attempt{Untimed: true})
}

func (l line) trace() (t trace.Trace) {
	t.Miss(trace.Gap{Reason: "this file holds no calls, and only the start of the reply"})
	if l.Context > 0 {
		t.Usage = &trace.Usage{Input: l.Context, Output: l.Output, Lumped: trace.LumpedContext}
	}
	if l.Cost > 0 {
		t.Cost = &l.Cost
	}
	reply := ""
	if l.Reply != nil {
		reply = strings.TrimSpace(*l.Reply)
	}
	switch {
	case strings.Contains(l.Error, "ETIMEDOUT"):
		t.End = trace.Silent
		t.Message = l.Error
	case l.Error != "":
		t.End = trace.Crashed
		t.Message = l.Error
	case outage().MatchString(reply):
		t.End = trace.APIError
		t.Message = reply
	case l.Reply != nil && reply == "" && l.Context+l.Output == 0 && l.Cost == 0:
		t.End = trace.NoStart
		t.Message = "there is no reply, no token and no cost"
	default:
		t.End = trace.Completed
		t.Reply = reply
		t.Say(trace.Text, reply)
	}
	return t
}
