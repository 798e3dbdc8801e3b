package conversations

import (
	"cmp"
	"slices"
	"sync"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A Tally counts what was read, and what could not be.
type Tally struct {
	// Files counts the logs. One conversation may have several.
	Files, Conversations int
	// Requests counts the model's replies to the agents themselves, and SubagentRequests its replies to their subagents.
	Requests, SubagentRequests int
	// DamagedLines counts the lines of logs that are not events. UnknownFiles counts the files that are not logs, or cannot be read.
	DamagedLines, UnknownFiles int
	// Problems are the first of those lines and files, by name and line.
	Problems []Problem
}

// Unreadable counts the lines and files that could not be read.
func (t Tally) Unreadable() int { return t.DamagedLines + t.UnknownFiles }

// A Problem is a line or a file that could not be read.
type Problem struct {
	File string
	// Line is 0 for a whole file.
	Line int
	// Reason never quotes the file.
	Reason string
}

// maxProblems is the most that a Tally lists.
const maxProblems = 100

// A counter adds up a Tally for several goroutines.
type counter struct {
	mutex sync.Mutex
	tally Tally
}

func (c *counter) addLog(log source, found problems) {
	if found.file != nil {
		c.addUnknown(log.file, found.file)
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.tally.Files++
	c.tally.DamagedLines += found.lineCount
	c.list(found.lines...)
}

func (c *counter) addUnknown(file string, reason error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.tally.UnknownFiles++
	c.list(Problem{File: file, Reason: reason.Error()})
}

func (c *counter) list(found ...Problem) {
	listed := slices.Concat(c.tally.Problems, found)
	slices.SortFunc(listed, func(a, b Problem) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	c.tally.Problems = listed[:min(len(listed), maxProblems)]
}

func (c *counter) addConversation(t *trace.Trace) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.tally.Conversations++
	c.tally.Requests += t.Turns
	c.tally.SubagentRequests += len(t.Saved.Requests) - t.Turns
}

func (c *counter) result() Tally {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.tally
}
