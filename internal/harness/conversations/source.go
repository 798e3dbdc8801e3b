package conversations

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/keepcut/keepcut/internal/base/jsonvalues"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
)

var (
	errUnreadable = errors.New("it cannot be read")
	errNotRegular = errors.New("it is not a regular file")
	errNotALog    = errors.New("it is not a saved conversation of a CLI that keepcut knows")
	errNotAnEvent = errors.New("the line is not an event; it is damaged, or is still being written")
)

// maxStrangeValues is how many values a file may start with that no format knows, before it is taken for something else than a log.
const maxStrangeValues = 50

// A source is one log.
type source struct {
	file string
	size int64
	open func() (io.ReadCloser, error)
}

// problems is the outcome of reading a log.
type problems struct {
	format    *registry.LogFormat // nil if no event was of a known format
	file      error               // why the log could not be read
	lines     []Problem           // the first damaged lines
	lineCount int
	lastLine  int
}

func (p *problems) addLine(file string, line int, reason error) {
	if line == p.lastLine {
		return
	}
	p.lastLine = line
	p.lineCount++
	if len(p.lines) < maxProblems {
		p.lines = append(p.lines, Problem{File: file, Line: line, Reason: reason.Error()})
	}
}

// read tells log of the source's events, until there are no more or enough returns true.
func (s source) read(ctx context.Context, log harness.Transcript, enough func() bool) problems {
	file, err := s.open()
	if err != nil {
		return problems{file: errUnreadable}
	}
	defer file.Close()
	var found problems
	formats := registry.NewDetector(log)
	values := jsonvalues.NewReader(file)
	for count := 0; ctx.Err() == nil && !enough(); count++ {
		if formats.Format() == nil && count == maxStrangeValues {
			break
		}
		value, err := values.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if errors.Is(err, jsonvalues.ErrRead) {
			found.addLine(s.file, values.Line()+1, errUnreadable)
			break
		}
		if err != nil {
			found.addLine(s.file, values.Line(), errNotAnEvent)
			continue
		}
		known, err := formats.Read(value)
		if !known && (value[0] != '{' || !json.Valid(value)) { // a valid event may be of a kind that is new
			err = errNotAnEvent
		}
		if err != nil {
			found.addLine(s.file, values.Line(), err)
		}
	}
	found.format = formats.Format()
	return found
}
