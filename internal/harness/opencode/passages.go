package opencode

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/instruction"
)

var (
	textKey = pattern.Lazy(`"(?:prompt|description|template|default_agent)"\s*:\s*`)
	// fileReference matches where the CLI puts the content of one of the repository's files.
	fileReference = pattern.Lazy(`\{file:([^/~}][^}]*)\}`)
)

// A passageFinder locates the text of settings in one configuration file.
type passageFinder struct {
	file  string
	data  []byte
	found []instruction.Passage
	// taken holds the offsets of the values that have been located.
	taken []int
}

// add records the passages of a quoted value: each reference to a file, and the text between the
// references. Removing all the passages leaves "", which the CLI treats as unset.
func (f *passageFinder) add(name string, quoted []byte, onDemand bool) {
	at := f.locate(quoted)
	if at < 0 {
		return
	}
	passage := instruction.Passage{File: f.file, Name: name, OnDemand: onDemand}
	from := 1 // after the opening quote
	for _, match := range fileReference().FindAllSubmatchIndex(quoted, -1) {
		f.addText(passage, at+from, at+match[0])
		reference := passage
		reference.Start = at + match[0]
		reference.End = at + match[1]
		reference.Target = path.Join(path.Dir(f.file), string(quoted[match[2]:match[3]]))
		f.found = append(f.found, reference)
		from = match[1]
	}
	f.addText(passage, at+from, at+len(quoted)-1)
}

// addChoice records the setting that selects the agent defined in the file target. The setting
// must be removed along with the file, or the CLI does not start.
func (f *passageFinder) addChoice(agent, target string) {
	quoted, _ := json.Marshal(agent) // every string has a JSON form
	at := f.locate(quoted)
	if at >= 0 {
		f.found = append(f.found, instruction.Passage{File: f.file, Start: at + 1, End: at + len(quoted) - 1, Target: target})
	}
}

func (f *passageFinder) addText(passage instruction.Passage, start, end int) {
	passage.Start = start
	passage.End = end
	err := json.Unmarshal([]byte(`"`+string(f.data[start:end])+`"`), &passage.Text)
	if err == nil && strings.TrimSpace(passage.Text) != "" {
		f.found = append(f.found, passage)
	}
}

// locate returns the offset of a quoted value that has not been located before, or -1.
func (f *passageFinder) locate(quoted []byte) int {
	if !bytes.HasPrefix(quoted, []byte(`"`)) {
		return -1
	}
	for _, key := range textKey().FindAllIndex(f.data, -1) {
		start := key[1]
		if bytes.HasPrefix(f.data[start:], quoted) && !slices.Contains(f.taken, start) {
			f.taken = append(f.taken, start)
			return start
		}
	}
	return -1
}
