package grade

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// An addedFile holds the lines that the agent added to one file.
type addedFile struct {
	path  string
	lines []string
	// isOverstated means that the file may have had some of the lines before.
	isOverstated bool
	// unseen says why lines may be missing, or is "".
	unseen string
}

// addedFiles returns what the agent added to the files that match a glob, or to all files if the glob is "".
// unseen says why lines may be missing, or is "".
func (c check) addedFiles(glob string) (files []addedFile, unseen string) {
	if c.isLog {
		unseen = cmp.Or(c.Trace.Unseen(trace.Write, true), c.Trace.Unseen(trace.Edit, true))
	} else {
		unseen = unreadableFolder(c.Changes)
	}
	for _, file := range c.allAdded() {
		if matchesGlob(glob, file.path) {
			files = append(files, file)
			unseen = cmp.Or(unseen, file.unseen)
		}
	}
	return files, unseen
}

func matchesGlob(glob, path string) bool {
	return glob == "" || glob == path || doublestar.MatchUnvalidated(glob, path)
}

// addedInTrial reads the added lines from a trial's changes.
func addedInTrial(changes []spec.Change) []addedFile {
	// A file that was only renamed adds no line.
	deleted := map[string]bool{}
	for _, change := range changes {
		if change.Kind == spec.Deleted {
			deleted[string(change.Before)] = true
		}
	}
	var files []addedFile
	for _, change := range changes {
		switch {
		case change.Kind == spec.Deleted, change.Kind == spec.Unreadable, change.Opaque, change.Link:
		case change.Omitted:
			files = append(files, addedFile{path: change.Path, unseen: change.Path + " is too large for the diff, or cannot be read"})
		case change.Kind == spec.Created && deleted[string(change.After)]:
		default:
			inserted, _ := diffLines(string(change.Before), string(change.After))
			files = append(files, addedFile{path: change.Path, lines: inserted})
		}
	}
	return files
}

// addedInLog works out the added lines from a log's edits. Files outside the repository do not count, as in a trial.
func addedInLog(calls []fileCall) []addedFile {
	edited := replay(calls)
	var files []addedFile
	for _, path := range slices.Sorted(maps.Keys(edited)) {
		hasDrive := len(path) > 1 && path[1] == ':'
		if fs.ValidPath(path) && !hasDrive {
			file := edited[path].added()
			file.path = path
			files = append(files, file)
		}
	}
	return files
}

// joinAdded returns the added lines as one text. It has no final line break, which a pattern could take for a further, empty line.
func joinAdded(files []addedFile) string {
	var lines []string
	for _, file := range files {
		lines = append(lines, file.lines...)
	}
	return strings.Join(lines, "\n")
}

// regexOnAdded grades a pattern on the added lines. The finding is Soft if it rests on lines that a file may have had before.
func (c check) regexOnAdded(r spec.Regex, wanted string) spec.Finding {
	files, unseen := c.addedFiles(r.Path)
	text := joinAdded(files)
	if c.redacted(text) {
		return errorFinding(wanted, errRedacted)
	}
	f, match := c.search(r, wanted, text, unseen)
	isOverstated := func(file addedFile) bool { return file.isOverstated }
	if i := slices.IndexFunc(files, isOverstated); i >= 0 && match != nil {
		certain := slices.DeleteFunc(slices.Clone(files), isOverstated)
		if other, _ := c.search(r, wanted, joinAdded(certain), unseen); other.Outcome != f.Outcome {
			f.Outcome = spec.Soft
			f.Found += ", but the log does not show what " + files[i].path + " held before it was overwritten"
		}
	}
	if match != nil {
		f.FirstMatch = c.stepThatAdded(files, match.Start)
		if r.Count.Max == 0 {
			f.Culprit = f.FirstMatch
		}
	}
	return f
}

// stepThatAdded returns the call that wrote the line at a byte offset in joinAdded(files), or 0 if no edit shows that line.
func (c check) stepThatAdded(files []addedFile, offset int) int {
	for _, file := range files {
		for _, line := range file.lines {
			if offset <= len(line) {
				return c.stepThatWrote(file.path, line)
			}
			offset -= len(line) + 1
		}
	}
	return 0
}

// stepThatWrote returns the first call that brought a line into a file. If edits built the line in parts, it returns the last edit
// whose new text is a part of the line.
func (c check) stepThatWrote(path, line string) int {
	step := 0
	for _, f := range c.fileCalls() {
		// In a trial, a call names a file by its absolute path.
		isFile := f.Path == path || f.MoveTo == path || !c.isLog && strings.HasSuffix(f.Path, "/"+path)
		if !isFile {
			continue
		}
		if f.brings(line) {
			return f.step
		}
		if slices.ContainsFunc(f.Edits, func(r replacement) bool { return r.New != "" && strings.Contains(line, r.New) }) {
			step = f.step
		}
	}
	return step
}

// diffLines returns the lines that after has and before lacks, and the reverse, without their line breaks.
func diffLines(before, after string) (inserted, removed []string) {
	oldLines, newLines := splitLines(before), splitLines(after)
	if len(oldLines) == 0 || len(newLines) == 0 {
		return newLines, oldLines
	}
	for _, d := range lcs.DiffLines(oldLines, newLines) {
		// Past a hundred differences the library stops looking, and reports the rest as one block, with the lines that stayed.
		oldBlock, newBlock := oldLines[d.Start:d.End], newLines[d.ReplStart:d.ReplEnd]
		inserted = append(inserted, without(newBlock, oldBlock)...)
		removed = append(removed, without(oldBlock, newBlock)...)
	}
	return inserted, removed
}

func splitLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}

// without returns lines, less one copy for each of the others.
func without(lines, others []string) []string {
	if len(lines) == 0 || len(others) == 0 {
		return lines
	}
	copies := map[string]int{}
	for _, line := range others {
		copies[line]++
	}
	var rest []string
	for _, line := range lines {
		if copies[line] > 0 {
			copies[line]--
			continue
		}
		rest = append(rest, line)
	}
	return rest
}
