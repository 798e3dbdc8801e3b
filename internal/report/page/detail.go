package page

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	fastjson "github.com/segmentio/encoding/json"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/report"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// A detail is all that the page shows of one trial, redacted.
type detail struct {
	Record json.RawMessage `json:"record"` // a spec.Record
	// Seconds is how long the last attempt took.
	Seconds string `json:"seconds"`
	// Traced is false if the trial has no trace, as opposed to an empty trace.
	Traced  bool     `json:"traced"`
	Bounded bool     `json:"bounded,omitempty"`
	Events  []event  `json:"events,omitempty"`
	Reply   excerpt  `json:"reply,omitempty"`
	Gaps    []string `json:"gaps,omitempty"`
	Changes []change `json:"changes,omitempty"`
	// Damaged means that a blob is missing or is not what was stored.
	Damaged bool `json:"damaged,omitempty"`
}

// An event is a trace.Event. Text is what was said, or the result of a call.
type event struct {
	Kind trace.Kind `json:"kind"`
	Text excerpt    `json:"text,omitempty"`
	// N numbers the agent's calls, from 1.
	N     int        `json:"n,omitempty"`
	Tool  string     `json:"tool,omitempty"`
	Input []argument `json:"input,omitempty"`
	// Status is "" if no result was seen.
	Status   trace.Status `json:"status,omitempty"`
	Exit     *int         `json:"exit,omitempty"`
	Code     string       `json:"code,omitempty"`
	Rule     string       `json:"rule,omitempty"`
	Stage    int          `json:"stage,omitempty"`
	Subagent bool         `json:"subagent,omitempty"`
}

type argument struct {
	Name  string  `json:"name"`
	Value excerpt `json:"value"`
}

type change struct {
	Path string  `json:"path"`
	Kind string  `json:"kind"`
	Diff excerpt `json:"diff,omitempty"`
	// Note says why there is no Diff, or how to read it.
	Note string `json:"note,omitempty"`
}

// An excerpt is a whole text in one part, or the start and the end of a long one in two.
type excerpt []part

type part struct {
	Text string `json:"text"`
	// Skipped counts the bytes that are left out before Text.
	Skipped int `json:"skipped,omitempty"`
}

// A reader makes details. It is safe for concurrent use.
type reader struct {
	run      *store.Run
	redactor *redact.Redactor
	// limit is the most bytes that an excerpt has.
	limit int
}

// newReader returns a reader for a run. The more trials a run has, the shorter its excerpts, so that the page still opens quickly.
func newReader(run *store.Run, redactor *redact.Redactor, trials int) *reader {
	limit := 20_000_000 / max(trials, 1)
	limit = min(max(limit, 2_000), 32_000)
	return &reader{run: run, redactor: redactor, limit: limit}
}

func (r *reader) detail(record spec.Record) (detail, error) {
	data, err := json.Marshal(record)
	d := detail{Record: r.redactor.JSON(data), Seconds: report.FormatSeconds(record.Last().Seconds)}
	if record.Trace != "" {
		var t trace.Trace
		d.Traced = r.blob(record.Trace, &t)
		d.Damaged = !d.Traced
		d.Bounded = t.Bounded
		d.Reply = r.excerpt(t.Reply)
		n := 0
		for _, e := range t.Transcript() {
			if e.Call != nil {
				n++
				if step, err := strconv.Atoi(e.Call.ID); t.Bounded && err == nil {
					n = step // a bounded trace omits some calls, and keeps each call's number as its id
				}
			}
			if e.Kind != trace.Unknown {
				d.Events = append(d.Events, r.event(e, n))
			}
		}
		for _, gap := range t.Gaps {
			d.Gaps = append(d.Gaps, r.redactor.String(gap.Reason))
		}
	}
	if record.Changes != "" {
		var changes []spec.Change
		if !r.blob(record.Changes, &changes) {
			d.Damaged = true
		}
		for _, c := range changes {
			d.Changes = append(d.Changes, r.change(c))
		}
	}
	return d, err
}

// blob reports whether it could read a blob into v. It uses a fast decoder: encoding/json would take most of a large page's time.
func (r *reader) blob(d spec.Digest, v any) bool {
	data, err := r.run.RawBlob(d)
	if err != nil {
		return false
	}
	// The fast decoder has no limit on nesting, and would run out of stack.
	if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) >= 10_000 && !json.Valid(data) {
		return false
	}
	_, err = fastjson.Parse(data, v, fastjson.ZeroCopy)
	return err == nil
}

func (r *reader) event(e trace.Event, n int) event {
	c := e.Call
	if c == nil {
		return event{Kind: e.Kind, Text: r.excerpt(e.Text)}
	}
	out := event{
		Kind:     trace.Called,
		N:        n,
		Tool:     r.redactor.String(c.Tool),
		Input:    r.arguments(c.Input),
		Stage:    c.Stage,
		Subagent: c.Parent != "",
	}
	if c.Check != nil {
		out.Rule = r.redactor.String(c.Check.Rule)
	}
	if res := c.Result; res != nil {
		out.Status = res.Status
		out.Exit = res.Exit
		out.Code = r.redactor.String(res.Code)
		out.Text = r.excerpt(res.Text)
	}
	return out
}

// arguments returns the fields of a call's input in their original order. String values are unquoted.
func (r *reader) arguments(input json.RawMessage) (args []argument) {
	if len(input) == 0 {
		return nil
	}
	if input[0] != '{' {
		return []argument{{"input", r.value(input)}}
	}
	// next reads the value that follows a brace, a colon or a comma. The input was valid as part of the trace.
	next := func(v any) bool {
		if len(input) <= 1 {
			return false
		}
		var err error
		input, err = fastjson.Parse(input[1:], v, fastjson.ZeroCopy)
		return err == nil
	}
	var name string
	var value json.RawMessage
	for next(&name) && next(&value) {
		args = append(args, argument{r.redactor.String(name), r.value(value)})
	}
	return args
}

func (r *reader) value(raw json.RawMessage) excerpt {
	var text string
	if raw[0] != '"' || fastjson.Unmarshal(raw, &text) != nil {
		text = string(r.redactor.JSON(raw))
	}
	return r.excerpt(text)
}

func (r *reader) change(c spec.Change) change {
	out := change{Path: r.redactor.String(c.Path), Kind: r.redactor.String(c.Kind)}
	switch {
	case c.Kind == spec.Unreadable:
		out.Note = "A folder that could not be read."
	case c.Omitted:
		out.Note = "Too large to have been stored."
	case c.Opaque || !utf8.Valid(c.Before) || !utf8.Valid(c.After):
		out.Note = "A binary file, or an installed dependency."
	default:
		if c.Link {
			out.Note = "A symbolic link; this is its target."
		}
		// Each side is redacted first, since a diff's marks would break up a secret of several lines.
		diff := udiff.Unified("a", "b", string(r.redactor.Bytes(c.Before)), string(r.redactor.Bytes(c.After)))
		out.Diff = r.clip(strings.TrimPrefix(diff, "--- a\n+++ b\n"))
	}
	return out
}

// excerpt redacts before it cuts, so that no half of a secret is left.
func (r *reader) excerpt(text string) excerpt { return r.clip(r.redactor.String(text)) }

func (r *reader) clip(text string) excerpt {
	switch {
	case text == "":
		return nil
	case len(text) <= r.limit:
		return excerpt{{Text: text}}
	}
	head := r.limit / 2
	tail := len(text) - r.limit/2
	// Cut between lines if one ends nearby, and otherwise between characters.
	if i := strings.LastIndexByte(text[:head], '\n'); i > head/2 {
		head = i + 1
	}
	if i := strings.IndexByte(text[tail:], '\n'); i >= 0 && i < r.limit/4 {
		tail += i + 1
	}
	for head > 0 && !utf8.RuneStart(text[head]) {
		head--
	}
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return excerpt{{Text: text[:head]}, {Text: text[tail:], Skipped: tail - head}}
}
