package harness

import (
	"bytes"

	"github.com/segmentio/encoding/json"
)

// A LogFormat is a form in which a CLI prints or saves what an agent did. Unlike
// a Parser, its reader keeps nothing that it has read, so a log can be of any size.
type LogFormat struct {
	// Open returns a reader for one file. The reader reports what it finds to log.
	Open func(log Log) LogReader
	// ToolName returns the log's name for one of keepcut's tools. It is nil if the names are the same.
	ToolName func(tool string) string
}

// A LogReader takes one JSON value, which it must not keep, and reports whether the value is in its format.
// If it is not, the reader has reported nothing to its Log. An error must not quote the log.
type LogReader func(event []byte) (known bool, err error)

// A Log takes the calls and results of one file, in any order. Call and Result
// ignore an id that they have had before, and report whether this one was new.
type Log interface {
	// Call takes trace.Bash for the CLI's own shell, and otherwise the log's name for the tool.
	Call(id, tool string) bool
	// Result takes the exit code, or nil, that holds if the call was of the CLI's own shell.
	Result(id, text string, exit *int) bool
	// Added takes what a hook added to a recent result, where the log has that apart.
	Added(id, text string)
}

// DecodeLog is Decode, but several times faster where every field has the expected type.
// A json.RawMessage in the event may share line's memory.
func DecodeLog[T any](line []byte, event *T) bool {
	// The fast decoder has no limit on nesting, and would run out of stack.
	if bytes.Count(line, []byte("["))+bytes.Count(line, []byte("{")) < 10_000 {
		if rest, err := json.Parse(line, event, json.DontCopyRawMessage); err == nil && len(rest) == 0 {
			return bytes.HasPrefix(line, []byte("{"))
		}
		*event = *new(T)
	}
	return Decode(line, event)
}
