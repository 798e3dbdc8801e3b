package harness

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A Stream feeds a program's lines to a Parser, until the output passes one of the Meter's limits.
type Stream struct {
	Parser Parser
	// Meter counts both outputs. It may start with the counts of an attempt's earlier programs.
	Meter Meter

	mu             sync.Mutex // the two outputs are written from different goroutines
	stdout, stderr []byte     // the unfinished line of each
}

var errStop = errors.New("enough output")

// Write takes the standard output. It fails once the program should be stopped.
func (s *Stream) Write(p []byte) (int, error) { return s.split(p, &s.stdout, s.line) }

func (s *Stream) line(line []byte) bool { return s.Meter.addLine(line) && s.Parser.Line(line) }

// split passes each line that p completes to take, and keeps the unfinished line in partial.
// If take is nil, split only counts the bytes.
func (s *Stream) split(p []byte, partial *[]byte, take func(line []byte) (more bool)) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.Meter.addBytes(len(p)) {
		return 0, errStop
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
			return 0, errStop
		}
	}
	return len(p), nil
}

// Stderr returns a writer for the program's standard error. A StderrParser gets its lines.
func (s *Stream) Stderr() io.Writer { return stderrWriter{s} }

type stderrWriter struct{ stream *Stream }

func (w stderrWriter) Write(p []byte) (int, error) {
	var take func([]byte) bool
	if parser, ok := w.stream.Parser.(StderrParser); ok {
		take = parser.Stderr
	}
	return w.stream.split(p, &w.stream.stderr, take)
}

// End returns the trace of a program that has ended. Every trial's output passes through here,
// so a trial without an answer is not graded even if its parser does not check for one.
func (s *Stream) End(exit Exit) trace.Trace {
	if len(s.stdout) > 0 {
		s.line(s.stdout)
	}
	s.stdout = nil
	s.stderr = nil
	t := s.Parser.End(exit)
	if _, mayBeSilent := s.Parser.(SilentParser); !mayBeSilent {
		RequireAnswer(&t)
	}
	s.Meter.Enforce(&t, "the agent printed")
	CountCutReply(&t, t.Answered())
	return t
}
