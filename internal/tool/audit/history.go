package audit

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
)

// A history says when each of some subjects was in the instructions of the main line.
type history struct {
	project *project.Project
	// pathspecs match the files that hold the subjects, or may once have.
	pathspecs []string
	timelines []*timeline
	// start is the time of the oldest commit, if that commit already had instructions. Nothing is known of earlier times.
	start time.Time
	// startIsCut means that the clone is shallow, so that its oldest commit did not really add what it has.
	startIsCut bool
	// end is the time of the latest commit that changed an instruction file.
	end time.Time
	// committed holds the paths that the main line has ever had.
	committed map[string]bool
}

// A timeline is the history of one subject.
type timeline struct {
	subject
	// holdings has an entry for each file that holds the subject at the point to which the history has been read.
	holdings map[string]holding
	// latest sums up the holdings after the latest commit.
	latest  holding
	periods []period
	changes []Change
	// knownFrom is set if a file of the subject was never committed. It is when that file was last written.
	knownFrom time.Time
	// lastLines and lastHome are the lines and the file of a removed subject, in the latest version that had its name.
	lastLines []string
	lastHome  *instruction.File
}

func newTimeline(s subject) timeline {
	return timeline{subject: s, holdings: map[string]holding{}, changes: []Change{}}
}

// A period lasts until the next one begins.
type period struct {
	from time.Time
	// holders are the paths of the files that held the subject.
	holders []string
}

func newHistory(p *project.Project, subjects []subject) *history {
	h := &history{project: p, committed: map[string]bool{}}
	paths := h.paths()
	for _, cli := range p.InUse {
		paths = slices.Concat(paths, cli.Loading.Roots, cli.Loading.Fallbacks, []string{cli.Loading.Rules})
	}
	for _, name := range lists.Distinct(paths) {
		if filepath.IsLocal(name) {
			h.pathspecs = append(h.pathspecs, ":(literal)"+name)
		}
	}
	for _, s := range subjects {
		h.timelines = append(h.timelines, new(newTimeline(s)))
		if len(s.files) > 0 {
			continue
		}
		for _, guard := range s.guards {
			// The file is gone, and the guard may give its path, its bare name, its folder or the name of a skill.
			name, _, _ := strings.Cut(guard.Text, "#")
			h.pathspecs = append(h.pathspecs, ":(glob)**/"+name, ":(glob)**/"+name+"/**/*.md")
		}
	}
	return h
}

// read fills in the timelines. If git fails part of the way, no date is taken to show whether a subject was there.
func (h *history) read() error {
	err := h.readCommits()
	// The first reading finds removed text by its name alone. A second one also looks for the lines that the text last had.
	if err == nil && slices.ContainsFunc(h.timelines, func(t *timeline) bool { return t.lastLines != nil }) {
		for _, t := range h.timelines {
			s := t.subject
			if t.lastLines != nil {
				s.lines = t.lastLines
				s.home = t.lastHome
			}
			*t = newTimeline(s)
		}
		err = h.readCommits()
	}
	if err == nil {
		h.readDisk()
		return nil
	}
	for _, t := range h.timelines {
		t.periods = nil
	}
	return err
}

// readCommits follows the subjects along the main line. Outside a repository it does nothing.
func (h *history) readCommits() error {
	dir := h.project.Config.Dir
	tip, err := git.MainLine(dir)
	if err != nil {
		return nil //nolint:nilerr // there are no commits
	}
	revisions, err := git.Revisions(dir, tip, h.pathspecs)
	if err != nil || len(revisions) == 0 {
		return err
	}
	if revisions[0].First {
		h.start = revisions[0].Time
		h.startIsCut = git.IsShallow(dir)
	}
	var entries []git.Entry
	for i := range revisions {
		revisions[i].Written = slices.DeleteFunc(revisions[i].Written, notText)
		entries = append(entries, revisions[i].Written...)
	}
	// One git process supplies every version. A revision ends once all of its files have been seen.
	seen := 0
	endCompleted := func() {
		for len(revisions) > 0 && seen == len(revisions[0].Written) {
			h.endRevision(revisions[0])
			revisions = revisions[1:]
			seen = 0
		}
	}
	endCompleted()
	return git.Read(dir, entries, func(e git.Entry, data []byte) error {
		h.committed[e.Path] = true
		h.write(e.Path, data)
		seen++
		endCompleted()
		return nil
	})
}

// paths returns the paths of today's instruction files, and of those in the history.
func (h *history) paths() []string {
	paths := slices.Collect(maps.Keys(h.committed))
	for _, f := range h.project.Instructions.Files {
		paths = append(paths, f.Names...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsLocal(path) })
}

func notText(e git.Entry) bool { return e.IsLink() || e.IsSubmodule() }

// write records a new version of a file.
func (h *history) write(path string, data []byte) {
	v := parseVersion(h.project.Instructions, h.project.Split(), path, data)
	for _, t := range h.timelines {
		delete(t.holdings, path)
		found := v.holding(t.subject)
		if found.held {
			t.holdings[path] = found
		}
		if found.named != "" && len(t.files) == 0 {
			t.lastHome = fileAt(h.project.Instructions, path)
			t.lastLines = wordyLines(v.set.Text(selectAll(v.set, t.guards)))
		}
	}
}

// endRevision records what a commit did to each subject. The commit's written files have been passed to write.
func (h *history) endRevision(r git.Revision) {
	h.end = r.Time
	for _, t := range h.timelines {
		for _, path := range r.Deleted {
			delete(t.holdings, path)
		}
		t.beginPeriod(r.Time)
		kind := t.advance(h.project.Instructions)
		if isBoundary := r.First && h.startIsCut; kind != "" && !isBoundary {
			t.changes = append(t.changes, Change{Kind: kind, Commit: r.Commit, Time: r.Time})
		}
	}
}

// advance compares the subject's holdings with those at the previous call, and returns the kind of Change, or "".
func (t *timeline) advance(today *instruction.Set) string {
	var now holding
	for _, path := range slices.Sorted(maps.Keys(t.holdings)) {
		if t.sharesReader(fileAt(today, path)) {
			now.held = true
			now.named += t.holdings[path].named
		}
	}
	before := t.latest
	t.latest = now
	switch {
	case now.held && !before.held:
		return Added
	case before.held && !now.held:
		return Removed
	case before.named != now.named:
		return Changed
	}
	return ""
}

// sharesReader reports whether a CLI that reads the subject's file also reads f. That is assumed of a file that is gone.
func (s subject) sharesReader(f *instruction.File) bool {
	if f == nil || s.home == nil || f == s.home || slices.Contains(s.files, f) {
		return true
	}
	for harness := range f.Reach {
		if reads(harness, f) && reads(harness, s.home) {
			return true
		}
	}
	return false
}

// reads reports whether a harness can send a file. That is assumed of a file that is gone, which is nil.
func reads(harness string, f *instruction.File) bool {
	return f == nil || f.Reach[harness].Delivery != instruction.Never
}

// beginPeriod starts a period, unless the same files hold the subject as in the last one.
func (t *timeline) beginPeriod(from time.Time) {
	holders := slices.Sorted(maps.Keys(t.holdings))
	if last := len(t.periods) - 1; last < 0 || !slices.Equal(t.periods[last].holders, holders) {
		t.periods = append(t.periods, period{from: from, holders: holders})
	}
}

// readDisk adds the files as they are now, from the time when each was written, so that an edit counts before it is committed.
func (h *history) readDisk() {
	written := map[*instruction.File]time.Time{}
	for _, f := range h.project.Instructions.Files {
		if info, err := os.Stat(f.Source); err == nil {
			written[f] = info.ModTime()
		}
	}
	files := slices.SortedFunc(maps.Keys(written), func(a, b *instruction.File) int { return written[a].Compare(written[b]) })
	for _, f := range files {
		isCommitted := h.committed[f.Target]
		if isCommitted && written[f].Before(h.end) {
			continue // the checkout is behind the main line
		}
		h.write(cmp.Or(f.Target, f.Path), f.Data)
		for _, t := range h.timelines {
			t.beginPeriod(written[f])
			if !isCommitted && slices.Contains(t.files, f) {
				t.knownFrom = written[f]
			}
		}
	}
}

// holdersAt returns the files that held a subject at a time. The result is false if that is not known.
func (h *history) holdersAt(t *timeline, when time.Time) ([]string, bool) {
	if when.IsZero() || when.Before(h.start) || when.Before(t.knownFrom) || len(t.periods) == 0 {
		return nil, false
	}
	for _, p := range slices.Backward(t.periods) {
		if !p.from.After(when) {
			return p.holders, true
		}
	}
	return nil, true
}

// mayHaveHad reports whether the instructions had a subject at a time, or that is not known.
func (h *history) mayHaveHad(t *timeline, when time.Time) bool {
	holders, known := h.holdersAt(t, when)
	return !known || len(holders) > 0
}
