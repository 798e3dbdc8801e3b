package instruction

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
)

// ReachOf predicts how a unit gets to a harness's model: as its file does,
// unless nothing of it is sent, or it lies past a size cap.
func (s *Set) ReachOf(u Unit, harness string) Reach {
	reach, l := u.File.Reach[harness], s.Loading(harness)
	switch {
	case u.File.Stays && !l.Plugins && len(s.Servers(u)) < u.hi-u.lo:
		return noPlugins(harness)
	case reach.Delivery == Never || u.File.Kind == Skill || u.File.Kind == Part:
	case !l.hasContent(u.Body()) && len(u.File.imports) == 0:
		return Reach{Delivery: Never, Reason: "it is empty, or only a comment, which is not sent"}
	case l.MaxBytes > 0 && reach.Delivery == Always && u.start() >= l.MaxBytes:
		return Reach{Delivery: Never, Reason: fmt.Sprintf("past %s's cap of %d bytes", harness, l.MaxBytes)}
	}
	return reach
}

// Body returns the text of u without its file's front matter.
func (u Unit) Body() []byte {
	if u.lo != u.File.lo {
		return append([]byte("\n"), u.Text()...) // so that a leading rule is not taken for front matter
	}
	return u.Text()[parseMarkdown(u.File.Data).offset:]
}

func (u Unit) start() int {
	for _, sp := range u.File.spans {
		if u.lo <= sp.lo && sp.lo < u.hi {
			return sp.start
		}
	}
	return 0
}

// Listing returns what every request says of a skill: its name and description.
func (f *File) Listing() string {
	if hidden, _ := header(f.Data, "disable-model-invocation"); f.Kind != Skill || hidden == "true" {
		return ""
	}
	name, _ := header(f.Data, "name")
	description, _ := header(f.Data, "description")
	return cmp.Or(name, path.Base(path.Dir(f.Path))) + ": " + description
}

// Signature returns the longest line of a text that a harness would pass on
// unchanged, by which the text can be recognised in a request.
func Signature(text []byte) string {
	var longest []byte
	for line := range bytes.Lines(Stripped(text)) {
		if bytes.Contains(line, []byte("@")) && len(parseMarkdown(line).links()) > 0 {
			continue // some harnesses put the imported text in its place
		}
		if line = bytes.TrimSpace(line); len(line) > len(longest) {
			longest = line
		}
	}
	return string(bytes.ToValidUTF8(longest, nil))
}
