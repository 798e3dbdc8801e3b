package harness

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Limits on what an agent prints in one attempt, and on the files that its CLI saves.
// A limit on bytes alone would not bound memory: a line or a value of two bytes takes hundreds of bytes once parsed.
const (
	MaxOutputBytes = 64 << 20
	MaxLines       = 200_000
	// These apply to lines that begin as JSON.
	MaxValues     = 1_000_000
	MaxLineValues = 200_000
	MaxDepth      = 100
)

// A Meter checks output against the limits before it is parsed. The zero value is ready for use.
type Meter struct {
	bytes, lines, values int
	// passed describes the first limit that was exceeded, such as "64 MiB". It is "" while the output is within the limits.
	passed string
}

// Passed reports whether the output has exceeded a limit.
func (m *Meter) Passed() bool { return m.passed != "" }

// Enforce ends a trace as an error if the output has passed a limit. what starts the message, as in "the agent printed".
func (m *Meter) Enforce(t *trace.Trace, what string) {
	if m.Passed() {
		Overflow(t, what+" more than the limit of "+m.passed)
	}
}

// Overflow ends a trace as too large, and drops its content.
func Overflow(t *trace.Trace, message string) {
	begun := t.Answered()
	t.Events = nil
	t.Stages = nil
	t.Mocked = nil
	t.Reply = ""
	t.Lines = ""
	t.End = trace.OutputLimit
	t.Message = message
	CountCutReply(t, begun)
}

// check records the limit if count is the first to exceed one.
func (m *Meter) check(count, limit int, unit string) {
	if count > limit && !m.Passed() {
		m.passed = fmt.Sprintf("%d %s", limit, unit)
	}
}

// addBytes counts n bytes, and reports whether the output is still within the limits.
func (m *Meter) addBytes(n int) bool {
	m.bytes += n
	if m.bytes > MaxOutputBytes && !m.Passed() {
		m.passed = fmt.Sprintf("%d MiB", MaxOutputBytes>>20)
	}
	return !m.Passed()
}

// addLine counts a line whose bytes have been counted, and reports whether the output is still within the limits.
func (m *Meter) addLine(line []byte) bool {
	m.lines++
	m.check(m.lines, MaxLines, "lines")
	line = bytes.TrimSpace(line)
	if bytes.HasPrefix(line, []byte("{")) || bytes.HasPrefix(line, []byte("[")) {
		values, depth := input.JSONShape(line)
		values += bytes.Count(line, []byte(`\n*** `)) // each file of a patch becomes a call
		m.values += values
		m.check(depth, MaxDepth, "levels of JSON")
		m.check(values, MaxLineValues, "JSON values in a line")
		m.check(m.values, MaxValues, "JSON values")
	}
	// Decoding turns each byte that is not UTF-8 into a replacement character of three bytes, so each costs two more.
	return m.addBytes(2 * invalidBytes(line))
}

func invalidBytes(text []byte) (n int) {
	if utf8.Valid(text) {
		return 0
	}
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			n++
		}
		text = text[size:]
	}
	return n
}

// ReadFile reads and counts a file of lines, from an offset. The agent may have
// put anything in the file's place: a pipe, which would block, or a huge file.
func (m *Meter) ReadFile(name string, offset int64) ([]byte, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	size := int(min(max(info.Size()-offset, 0), MaxOutputBytes+1))
	if !m.addBytes(size) {
		return nil, m.tooLarge(name)
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := make([]byte, size)
	n, err := f.ReadAt(data, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	for line := range bytes.Lines(data[:n]) {
		if !m.addLine(line) {
			return nil, m.tooLarge(name)
		}
	}
	return data[:n], nil
}

func (m *Meter) tooLarge(name string) error {
	return fmt.Errorf("%s holds more than the limit of %s", name, m.passed)
}
