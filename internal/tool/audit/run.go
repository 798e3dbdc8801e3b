package audit

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/harness/conversations"
	"github.com/keepcut/keepcut/internal/project"
)

// Options say which conversations to audit.
type Options struct {
	// Logs are files and folders. If there are none, the user's own conversations in the project are read.
	Logs []string
	// Since leaves out the conversations that ended before it.
	Since time.Time
	// Show names a grader whose breaches the Document lists, or is "".
	Show string
	// Progress, if set, is told how many of the conversations have been read.
	Progress func(done, total int)
}

// Run audits a project that was loaded with project.Options.EveryCLI.
func Run(ctx context.Context, p *project.Project, o Options) (*Document, error) {
	auditor, err := New(p, o.Show)
	if err != nil {
		return nil, err
	}
	which := conversations.Options{Paths: o.Logs, Repository: p.Config.Dir, Env: p.Options.Host, Since: o.Since, Progress: o.Progress}
	read, err := conversations.Read(ctx, which, auditor.Add)
	if err != nil {
		return nil, err
	}
	d := auditor.Document()
	d.Unreadable = read.Unreadable()
	if d.Unreadable > 0 {
		d.Notes = append(d.Notes, unreadableNote(read))
	}
	if d.Conversations == 0 {
		d.Notes = append([]string{emptyNote(o, read)}, d.Notes...)
	}
	return d, nil
}

// unreadableNote names only the base of a log's path, since the rest may hold a user's name.
func unreadableNote(read conversations.Tally) string {
	var skipped []string
	if read.DamagedLines > 0 {
		skipped = append(skipped, term.Count(read.DamagedLines, "damaged line"))
	}
	if read.UnknownFiles > 0 {
		skipped = append(skipped, term.Count(read.UnknownFiles, "unknown file"))
	}
	first := read.Problems[0]
	place := filepath.Base(first.File)
	if first.Line > 0 {
		place += ":" + strconv.Itoa(first.Line)
	}
	return fmt.Sprintf("skipped %s; the first is %s (%s)", strings.Join(skipped, " and "), place, first.Reason)
}

// emptyNote says why no conversation was read, and how to get some.
func emptyNote(o Options, read conversations.Tally) string {
	switch {
	case read.Files > 0 && !o.Since.IsZero():
		return "no conversation is as recent as --since; give an earlier time"
	case len(o.Logs) > 0:
		return "--logs holds no conversation; give a folder of an agent CLI's saved conversations, or leave --logs out to read your own"
	}
	return "you have no saved conversations in this repository; for dollars and rates, use your agent here or give others' with --logs DIR"
}

// ParseSince reads a date such as 2026-01-31, a time in RFC 3339, or an age such as 12h, 30d or 6w.
func ParseSince(text string, now time.Time) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if when, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return when, nil
		}
	}
	for suffix, unit := range map[string]time.Duration{"h": time.Hour, "d": 24 * time.Hour, "w": week} {
		digits, hasSuffix := strings.CutSuffix(text, suffix)
		if n, err := strconv.ParseUint(digits, 10, 13); hasSuffix && err == nil { // more bits would overflow a Duration
			return now.Add(-time.Duration(n) * unit), nil
		}
	}
	return time.Time{}, errors.New("give a date such as 2026-01-31, or an age such as 12h, 30d or 6w")
}
