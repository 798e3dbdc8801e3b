// Package scan counts shell calls, refusals, hints and diagnostics in saved logs
// and stored runs. Nothing that it returns, errors included, holds a path or any
// of a log's content but the ids that package banner accepts.
package scan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/keepcut/keepcut/internal/base/jsonvalues"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/report/atif"
)

// A Scanner adds up inputs. After an error its Counts are partial, and not to be shown.
type Scanner struct {
	Counts     Counts
	shellTools map[string]bool
}

// New returns a Scanner that also takes the calls of shellTools for shell calls.
func New(shellTools []string) *Scanner {
	s := &Scanner{Counts: Counts{SchemaVersion: 1}, shellTools: map[string]bool{}}
	for _, tool := range shellTools {
		s.shellTools[tool] = true
		for _, format := range registry.Logs() {
			if format.ToolName != nil {
				s.shellTools[format.ToolName(tool)] = true
			}
		}
	}
	return s
}

// A Fault is what is wrong at a place in an input.
type Fault struct {
	// Place is such as "line 3" or "stdout line 3".
	Place  string
	Reason error
}

func (f Fault) Error() string { return f.Place + ": " + f.Reason.Error() }

// File adds a log or a sample file.
func (s *Scanner) File(ctx context.Context, path string) error {
	notRegular := errors.New("not a regular file; save the log to one first")
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return notRegular
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may have become a pipe
	if errors.Is(err, fs.ErrPermission) {
		return errors.New("no permission to read it")
	} else if err != nil {
		return jsonvalues.ErrRead
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return notRegular
	}
	s.Counts.Inputs.Files++
	// Both readings stop at the same place, even if an agent is still writing.
	return s.log(ctx, io.NewSectionReader(f, 0, info.Size()), false)
}

// log adds a file or, if inner, the stdout of a sample.
func (s *Scanner) log(ctx context.Context, r io.ReadSeeker, inner bool) error {
	j := newJoin(s)
	found, err := s.read(ctx, r, j, inner)
	if err == nil && j.early {
		if _, err := r.Seek(0, io.SeekStart); err != nil {
			return jsonvalues.ErrRead
		}
		_, err = s.read(ctx, r, rejoin{j}, inner)
	}
	j.flush()
	switch {
	case err != nil:
		return err
	case found.sample != nil:
		return s.sample(ctx, found.sample)
	case !inner:
		s.Counts.Inputs.JSONL++
	}
	s.Counts.Totals.Events += found.events
	if found.events > 0 && !found.known {
		s.Counts.Inputs.Unrecognized++
	}
	return nil
}

// A sampleFile holds a log. Those that keepcut writes also say what it lacks.
type sampleFile struct {
	stdout                      string
	failed, bounded, incomplete bool
}

func (s *Scanner) sample(ctx context.Context, f *sampleFile) error {
	in := &s.Counts.Inputs
	in.EvalSamples++
	if f.failed {
		in.Errors++
	}
	if f.bounded {
		in.Bounded++
		return nil
	}
	if f.incomplete {
		in.Incomplete++
	}
	return s.log(ctx, strings.NewReader(f.stdout), true)
}

// contents describes a file that has been read.
type contents struct {
	events int
	known  bool // some event was of a known format
	sample *sampleFile
}

// read tells log of the calls and results in r.
func (s *Scanner) read(ctx context.Context, r io.Reader, log harness.Log, inner bool) (found contents, err error) {
	formats := registry.NewDetector(log)
	_, again := log.(rejoin)
	for in := jsonvalues.NewReader(r); ctx.Err() == nil; {
		value, err := in.Next()
		if errors.Is(err, io.EOF) {
			return found, nil
		}
		var whole *atif.Reading
		if err == nil && formats.Format() == nil { // a CLI's log is not searched for trajectories
			whole, err = atif.Read(value)
		}
		if err == nil && whole != nil {
			if !again {
				s.trajectory(whole)
			}
			continue
		}
		if err == nil && found.events == 0 && !inner && !in.InArray() {
			found.sample, err = readSample(value, in)
			if found.sample != nil {
				return found, nil
			}
		}
		if err == nil {
			err = readEvent(formats, value)
		}
		if err != nil {
			place := fmt.Sprint("line ", in.Line())
			if inner {
				place = "stdout " + place
			}
			return found, Fault{place, err}
		}
		found.events++
		found.known = formats.Format() != nil
	}
	return found, ctx.Err()
}

var errNoType = errors.New("an event has no type")

// readSample returns nil if first is an event.
func readSample(first []byte, in *jsonvalues.Reader) (*sampleFile, error) {
	var file struct{ Type, Stdout, Outcome, Bounded, Incomplete json.RawMessage }
	switch {
	case !harness.DecodeLog(first, &file), file.Type != nil && in.Spread():
		return nil, notEvent(first, in.Spread())
	case file.Type != nil || file.Stdout == nil:
		return nil, nil
	}
	var stdout string
	if file.Stdout[0] != '"' || json.Unmarshal(file.Stdout, &stdout) != nil {
		return nil, errors.New("a sample's stdout is not a string")
	}
	if !in.AtEnd() {
		return nil, errors.New("an event has no type; a sample must be alone in its file")
	}
	return &sampleFile{stdout, string(file.Outcome) == `"error"`, string(file.Bounded) == "true", string(file.Incomplete) == "true"}, nil
}

func notEvent(value []byte, spread bool) error {
	if spread || !json.Valid(value) {
		return jsonvalues.ErrJSON
	}
	return errNoType
}

// readEvent gives an event to the format that knows it.
func readEvent(formats *registry.Detector, event []byte) error {
	known, err := formats.Read(event)
	if known {
		return err
	}
	// CLIs add kinds of event, so any with a type will do.
	var other struct{ Type string }
	if !harness.DecodeLog(event, &other) || other.Type == "" {
		return notEvent(event, false)
	}
	return nil
}
