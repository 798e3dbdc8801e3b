package harness

import (
	"bytes"
	"database/sql"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/segmentio/encoding/json"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A LogFormat is a form in which a CLI prints or saves what an agent did. Unlike
// a Parser, its reader keeps nothing that it has read, so a log can be of any size.
type LogFormat struct {
	// Open returns a reader for one file. The reader reports what it finds to log, and reports more if log is a Transcript.
	Open func(log Log) LogReader
	// ToolName returns the log's name for one of keepcut's tools. It is nil if the names are the same.
	ToolName func(tool string) string
	// Locate returns what the place of a log says of its session. folders are the user's checkouts. It may be nil.
	Locate func(file string, folders []string) Session
	// Companions are globs for the other files that the CLI keeps among its logs.
	Companions []string
}

// A LogDatabase says how to read the SQLite file in which a CLI saves its conversations.
type LogDatabase struct {
	// Sessions returns the id of each session. It fails on another program's database.
	Sessions func(*sql.DB) ([]string, error)
	// Export writes a session as a log, in one of the CLI's formats.
	Export func(db *sql.DB, session string, out io.Writer) error
}

// A LogReader takes one JSON value, which it must not keep, and reports whether the value is in its format.
// If it is not, the reader has reported nothing to its Log. An error must not quote the log.
type LogReader func(event []byte) (known bool, err error)

// A Log takes the calls and results of one file, in any order. Call and Result
// ignore an id that they have had before, and report whether this one was new.
type Log interface {
	// Call takes trace.Bash for the CLI's own shell, and otherwise the log's name for the tool.
	Call(id, tool string) bool
	// Result takes a result whose exit code holds if the call was of the CLI's own shell.
	Result(id string, result trace.Result) bool
	// Added takes what a hook added to a recent result, where the log has that apart.
	Added(id, text string)
}

// A Transcript is a Log that takes the whole of a conversation, and not only its calls' names and results.
type Transcript interface {
	Log
	// Session takes what the log says of the conversation. The first value of each field holds.
	Session(Session)
	// At sets the time of what follows.
	At(time.Time)
	// Arguments takes the call with an id, in keepcut's vocabulary. One call of a CLI's tool may be several, as when a patch changes
	// several files. A subagent's call has as its Parent either the call that started the subagent, or the subagent's id.
	Arguments(id string, calls ...trace.Call)
	// Delegated says which call started a subagent.
	Delegated(call, subagent string)
	// Said takes a text that the model wrote to the user. It ignores an id that it has had before.
	Said(id, text string)
	// Request takes a reply of the model. Of several with one id, the one with the most output holds.
	Request(trace.Request)
	// Loaded takes a file of instructions.
	Loaded(trace.Loaded)
	// Miss takes something that the log cannot show.
	Miss(trace.Gap)
	// SlashCommand takes the name of a command or a skill that the user invoked.
	SlashCommand(name string)
}

// A Session is what a log says of the conversation that it is a part of.
type Session struct {
	ID string
	// Parent is the session that started this one as a subagent, or that this one was forked from.
	Parent string
	// Folder is the working directory, as the CLI wrote it.
	Folder                  string
	Branch, Commit, Version string
	// RecordsInstructions means that the log has all the instructions that were loaded at the start.
	RecordsInstructions bool
	// RecordsSlashCommands means that the log names each command and skill that the user invoked.
	RecordsSlashCommands bool
}

// LogTime reads a time in the form of RFC 3339. It returns the zero time for any other text.
func LogTime(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, text) // an event with no valid time still counts
	return parsed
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

// FindFiles returns the paths of the files below dir that match a glob. A folder that is missing or unreadable has none.
func FindFiles(dir, glob string) []string {
	names, _ := doublestar.Glob(os.DirFS(dir), glob, doublestar.WithFilesOnly()) // only a malformed glob is an error
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}
