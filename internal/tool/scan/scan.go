// Package scan counts shell calls, refusals, hints and diagnostics in saved logs
// and stored runs. Nothing that it returns, errors included, holds a path or any
// of a log's content but the ids that package banner accepts.
package scan

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/keepcut/keepcut/internal/base/jsonvalues"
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

var errNotRegular = errors.New("not a regular file; save the log to one first")

// File adds a log or a sample file.
func (s *Scanner) File(ctx context.Context, path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return errNotRegular
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may have become a pipe
	if errors.Is(err, fs.ErrPermission) {
		return errors.New("no permission to read it")
	}
	if err != nil {
		return jsonvalues.ErrRead
	}
	defer file.Close()
	info, err = file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return errNotRegular
	}
	s.Counts.Inputs.Files++
	// Both passes stop at the same place, even if an agent is still writing.
	return s.log(ctx, io.NewSectionReader(file, 0, info.Size()), false)
}

// log adds a file, or the log in a sample.
func (s *Scanner) log(ctx context.Context, text io.ReadSeeker, inSample bool) error {
	calls := newJoin(s)
	first := newPass(text, calls, inSample, s.trajectory)
	err := first.run(ctx)
	if err != nil {
		return err
	}
	if first.sample != nil {
		return s.sample(ctx, first.sample)
	}
	if calls.hasEarlyResults {
		err = readEarlyResults(ctx, text, calls, inSample)
		if err != nil {
			return err
		}
	}
	calls.flush()
	if !inSample {
		s.Counts.Inputs.JSONL++
	}
	s.Counts.Totals.Events += first.events
	if first.events > 0 && !first.recognized() {
		s.Counts.Inputs.Unrecognized++
	}
	return nil
}

// readEarlyResults reads a log again, for the results that came before their shell calls.
func readEarlyResults(ctx context.Context, text io.ReadSeeker, calls *join, inSample bool) error {
	_, err := text.Seek(0, io.SeekStart)
	if err != nil {
		return jsonvalues.ErrRead
	}
	alreadyCounted := func(*atif.Reading) {}
	return newPass(text, rejoin{calls}, inSample, alreadyCounted).run(ctx)
}
