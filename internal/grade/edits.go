package grade

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A replacement is the input of an Edit, or one entry of a MultiEdit's.
type replacement struct {
	Old string `json:"old_string"`
	New string `json:"new_string"`
	All bool   `json:"replace_all"`
}

// A fileCall is a successful call that read or changed a file.
type fileCall struct {
	replacement
	Path    string        `json:"file_path"`
	Content string        `json:"content"`
	Edits   []replacement `json:"edits"`
	MoveTo  string        `json:"move_to"`
	Delete  bool          `json:"delete"`

	call *trace.Call
	// step is the call's place in the trace, from 1.
	step int
}

// multiEdit is the tool of older versions of Claude Code that made several replacements in one file.
const multiEdit = "MultiEdit"

// fileCalls returns the calls that read or changed a file, without those that failed or have no result.
func fileCalls(calls []*trace.Call) []fileCall {
	var found []fileCall
	for i, call := range calls {
		touchesFile := slices.Contains([]string{trace.Read, trace.Write, trace.Edit, multiEdit}, call.Tool)
		if !touchesFile || call.Result == nil || call.Result.Status != trace.OK {
			continue
		}
		f := fileCall{call: call, step: i + 1}
		err := json.Unmarshal(call.Input, &f)
		if err != nil || f.Path == "" {
			continue
		}
		f.Path = path.Clean(f.Path)
		if len(f.Edits) == 0 {
			f.Edits = []replacement{f.replacement}
		}
		found = append(found, f)
	}
	return found
}

// brings reports whether the call leaves more copies of text in its file than it takes out.
func (f fileCall) brings(text string) bool {
	gained := strings.Count(f.Content, text)
	if f.call.Result.Replaced != nil {
		gained -= strings.Count(*f.call.Result.Replaced, text)
	}
	for _, r := range f.Edits {
		gained += strings.Count(r.New, text) - strings.Count(r.Old, text)
	}
	return gained > 0
}

// A stretch is a part of a file as the agent found it, and as the agent left it.
type stretch struct {
	before, after string
	// isBeforeUnknown means that a Write replaced a file whose text the log does not show.
	isBeforeUnknown bool
}

// An editedFile is what a log shows of one file: the stretches that the agent's calls have named, in the order of the calls.
type editedFile struct {
	stretches []stretch
	// isWhole means that the last stretch is all of the file.
	isWhole bool
}

// replay works out from a log's calls what became of each file. A file that was only read has no stretch.
func replay(calls []fileCall) map[string]*editedFile {
	files := map[string]*editedFile{}
	for _, f := range calls {
		file, existed := files[f.Path]
		if !existed {
			file = &editedFile{}
			files[f.Path] = file
		}
		switch {
		case f.call.Tool == trace.Read:
		case f.call.Tool == trace.Write:
			file.overwrite(f.Content, f.call.Result.Replaced, existed)
		case f.Delete:
			delete(files, f.Path)
		default:
			for _, r := range f.Edits {
				file.replace(r)
			}
		}
		if f.MoveTo != "" {
			delete(files, f.Path)
			files[path.Clean(f.MoveTo)] = file
		}
	}
	return files
}

// overwrite applies a Write. replaced is the text that the file had, or nil if the log does not record it.
func (e *editedFile) overwrite(content string, replaced *string, existed bool) {
	switch {
	case e.isWhole:
		e.stretches[len(e.stretches)-1].after = content
	case replaced != nil:
		e.stretches = []stretch{{before: e.undo(*replaced), after: content}}
	default:
		e.stretches = []stretch{{after: content, isBeforeUnknown: existed}}
	}
	e.isWhole = true
}

// undo returns the whole text of a file without the agent's edits so far.
func (e *editedFile) undo(text string) string {
	for _, s := range slices.Backward(e.stretches) {
		if s.after != "" {
			text = strings.Replace(text, s.after, s.before, 1)
		}
	}
	return text
}

// replace applies an Edit to the stretch that holds its old text. If none does, the Edit shows a new stretch of the file.
func (e *editedFile) replace(r replacement) {
	applied := false
	for i, s := range slices.Backward(e.stretches) {
		if r.Old == "" || !strings.Contains(s.after, r.Old) {
			continue
		}
		if !r.All {
			e.stretches[i].after = strings.Replace(s.after, r.Old, r.New, 1)
			return
		}
		e.stretches[i].after = strings.ReplaceAll(s.after, r.Old, r.New)
		applied = true
	}
	if !applied {
		e.stretches = append(e.stretches, stretch{before: r.Old, after: r.New})
		e.isWhole = false
	}
}

// added returns the lines that the file has gained. Stretches may overlap, so a line that a later stretch removes does not count.
func (e *editedFile) added() addedFile {
	var file addedFile
	for _, s := range e.stretches {
		inserted, removed := diffLines(s.before, s.after)
		file.lines = append(without(file.lines, removed), inserted...)
		file.isOverstated = file.isOverstated || s.isBeforeUnknown
	}
	return file
}
