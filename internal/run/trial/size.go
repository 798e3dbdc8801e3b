package trial

import (
	"fmt"
	"unicode/utf8"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Limits on the size of a trace as JSON. The JSON can be many times larger than the agent's output:
// a trace holds some text three times, and a NUL takes six bytes.
const (
	maxEventBytes = 32 << 20 // without the trace's Lines
	maxTraceBytes = 64 << 20
)

// limitSize ends a trace as an error if it is too large to grade and store.
func limitSize(t *trace.Trace) {
	size := eventsSize(t)
	switch {
	case size > maxEventBytes:
		harness.Overflow(t, fmt.Sprintf("the agent's messages, calls and results take more than the limit of %d MiB", maxEventBytes>>20))
	case size+escapedSize(t.Lines) > maxTraceBytes:
		harness.Overflow(t, fmt.Sprintf("the agent's trace takes more than the limit of %d MiB", maxTraceBytes>>20))
	}
}

// eventsSize returns about how many bytes a trace takes as JSON, without its Lines.
func eventsSize(t *trace.Trace) int {
	const eventKeys, callKeys = 30, 80 // bytes of JSON keys and punctuation
	size := escapedSize(t.Reply)
	if t.Mocked != nil {
		size += escapedSize(t.Mocked.Lines)
	}
	for _, e := range t.Events {
		size += eventKeys + escapedSize(e.Text)
		if c := e.Call; c != nil {
			size += callKeys + escapedSize(c.ID) + escapedSize(c.Tool) + escapedSize(c.Parent) + escapedSize(string(c.Input))
			if c.Result != nil {
				size += escapedSize(c.Result.Text)
			}
		}
		if size > maxEventBytes { // calls can share one long result, so the rest could take long to count
			break
		}
	}
	return size
}

// escapedSize returns an upper bound on the length of text inside a JSON string.
func escapedSize(text string) (size int) {
	for _, r := range text {
		switch {
		case r == '"', r == '\\', r == '\n', r == '\r', r == '\t':
			size += len(`\n`)
		case r < ' ', r == '<', r == '>', r == '&', r == '\u2028', r == '\u2029', r == utf8.RuneError:
			size += len(`\u0000`)
		default:
			size += utf8.RuneLen(r)
		}
	}
	return size
}
