package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A Parser builds a trace from a program's standard output, one line at a time.
type Parser interface {
	// Line takes a line without its newline, and must not keep the slice.
	// It returns false if the program should be stopped.
	Line(line []byte) bool
	// End returns the trace, with its End set.
	End(Exit) trace.Trace
}

// A StderrParser is a Parser that also reads the program's standard error.
type StderrParser interface {
	// Stderr is like Line. The two are never called at the same time.
	Stderr(line []byte) bool
}

// A SilentParser is a Parser for a program that can do its work without printing anything.
// Stream.End does not apply RequireAnswer to its trace.
type SilentParser interface {
	// AllowSilence only marks the type, and is never called.
	AllowSilence()
}

// An Exit says how a program ended.
type Exit struct {
	Code     int
	TimedOut bool
	// Stderr is the end of its standard error.
	Stderr string
}

// Unfinished sets the End of a trace whose stream did not say how it ended.
// waiting means that the CLI was last seen retrying a failed request.
func Unfinished(t *trace.Trace, exit Exit, waiting bool) {
	switch {
	case exit.TimedOut && t.Answered() && !waiting:
		t.End = trace.Timeout
		t.Message = "ran out of time"
	case exit.TimedOut:
		t.End = trace.NoAnswer
		t.Message = "ran out of time waiting for the model"
	default:
		t.End = trace.NoStart
		if t.Answered() {
			t.End = trace.Crashed
		}
		t.Message = fmt.Sprintf("exit code %d: %s", exit.Code, cmp.Or(strings.TrimSpace(exit.Stderr), "no result, and nothing on stderr"))
	}
}

// Decode reads a JSON event, and reports whether it was one. A field of an
// unexpected type is left empty: CLIs reuse names between kinds of event.
func Decode(line []byte, event any) bool {
	err := json.Unmarshal(line, event)
	_, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	return bytes.HasPrefix(line, []byte("{")) && (err == nil || mistyped)
}

// An ExitCode is an exit code in an event. Code is nil unless the event has a whole number there.
// With a plain *int, Decode would turn a value of another type into 0.
type ExitCode struct{ Code *int }

// UnmarshalJSON never fails. It reads 3.0 and "3" as 3.
func (e *ExitCode) UnmarshalJSON(data []byte) error {
	e.Code = nil
	if n, err := strconv.Atoi(strings.TrimSuffix(strings.Trim(string(data), `"`), ".0")); err == nil {
		e.Code = &n
	}
	return nil
}

// Feed decodes a line and passes the event to take, which reports whether it knew the event.
// A line that is not a known event is kept in the trace as unknown.
func Feed[Event any](t *trace.Trace, line []byte, take func(Event) (known bool)) {
	var e Event
	line = bytes.TrimSpace(line)
	switch {
	case len(line) == 0:
	case !Decode(line, &e):
		Unreadable(t, line)
	case !take(e):
		t.Say(trace.Unknown, string(line))
	}
}

// Unreadable keeps a line that is not an event. If the line began like an event,
// it may have been a tool call, so the trace also notes that calls may be missing.
func Unreadable(t *trace.Trace, line []byte) {
	t.Say(trace.Unknown, string(line))
	if bytes.HasPrefix(line, []byte(`{"`)) {
		t.Miss(trace.Gap{Reason: "a line of the stream was cut or garbled"})
	}
}
