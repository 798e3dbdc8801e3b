package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A Stream feeds a Parser with a program's lines, until they pass the Meter's limits.
type Stream struct {
	Parser Parser
	// Meter counts both outputs. It may start with the counts of an attempt's earlier programs.
	Meter Meter

	mu             sync.Mutex // the two outputs are written from different goroutines
	stdout, stderr []byte     // the unfinished line of each
}

var errEnough = errors.New("enough output")

// Write takes the standard output. It fails once the program should be stopped.
func (s *Stream) Write(p []byte) (int, error) { return s.split(p, &s.stdout, s.line) }

func (s *Stream) line(line []byte) bool { return s.Meter.addLine(line) && s.Parser.Line(line) }

// split gives take each line that p completes, and leaves the rest in partial. With a nil take, it only counts p.
func (s *Stream) split(p []byte, partial *[]byte, take func(line []byte) (more bool)) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.Meter.addBytes(len(p)) {
		return 0, errEnough
	}
	for rest := p; len(rest) > 0 && take != nil; {
		piece, after, whole := bytes.Cut(rest, []byte("\n"))
		rest = after
		line := append(*partial, piece...)
		if !whole {
			*partial = line
			break
		}
		*partial = nil // a long line's buffer is not kept
		if !take(line) {
			return 0, errEnough
		}
	}
	return len(p), nil
}

// Stderr returns a writer for the program's standard error. A Parser with a method
// Stderr(line []byte) bool gets its lines as Line gets the others, and never both at once.
func (s *Stream) Stderr() io.Writer { return stderrWriter{s} }

type stderrWriter struct{ stream *Stream }

func (w stderrWriter) Write(p []byte) (int, error) {
	var take func([]byte) bool
	if parser, ok := w.stream.Parser.(interface{ Stderr(line []byte) bool }); ok {
		take = parser.Stderr
	}
	return w.stream.split(p, &w.stream.stderr, take)
}

// End returns the trace of a program that has ended.
func (s *Stream) End(exit Exit) trace.Trace {
	if len(s.stdout) > 0 {
		s.line(s.stdout)
	}
	s.stdout, s.stderr = nil, nil
	t := s.Parser.End(exit)
	s.Meter.Enforce(&t, "the agent printed")
	CountCutReply(&t, t.Answered())
	return t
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

// An ExitCode is unknown unless an event has a whole number for it. In a plain
// *int, Decode would leave 0 for a value of another type.
type ExitCode struct{ Code *int }

// UnmarshalJSON takes any value, and 3.0 or "3" for 3.
func (e *ExitCode) UnmarshalJSON(data []byte) error {
	e.Code = nil
	if n, err := strconv.Atoi(strings.TrimSuffix(strings.Trim(string(data), `"`), ".0")); err == nil {
		e.Code = &n
	}
	return nil
}

// Feed gives a line to take, which reports whether it knew the event. The trace keeps any other line.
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

// Unreadable keeps a line that is not an event. If it began as one, it may have been a call.
func Unreadable(t *trace.Trace, line []byte) {
	t.Say(trace.Unknown, string(line))
	if bytes.HasPrefix(line, []byte(`{"`)) {
		t.Miss(trace.Gap{Reason: "a line of the stream was cut or garbled"})
	}
}
