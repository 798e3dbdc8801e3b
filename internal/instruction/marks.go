package instruction

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
)

// A byteRange is the bytes of a file from start up to end.
type byteRange struct{ start, end int }

// A tag is a mark that pairs by its name, such as <rules>, {% if %} or :::note.
type tag struct {
	byteRange
	name string
	role role
}

// A role says what a tag does to its block.
type role int

const (
	opens   role = iota
	divides      // as {% else %} does
	closes
)

// A marker is a comment or a line that may begin or end a block, such as <!-- BEGIN x -->.
type marker struct {
	byteRange
	words []string
}

// A markScanner finds the marks of a file. It reads the text itself, since a Markdown parser
// loses track of code and comments once they follow a tag without a blank line.
type markScanner struct {
	data    []byte
	tags    []tag
	markers []marker
	// literals are the code blocks and comments. Their delimiters are marks, and their text is not scanned.
	literals []enclosure
}

var (
	fenceLine = pattern.Lazy("^((?:[ \t>]|[-*+] |\\d+[.)] )*)(`{3,}|~{3,})([^`]*)$")
	// markerLine matches [//]: # (x), {/* x */}, and lines such as "# BEGIN x", "=== x END ===" and "# >>> x >>>".
	markerLine = pattern.Lazy(`^\s*(?:\[[^\]]*\]: *(?:#|<>) .*|\{/\*.*\*/\}|[^\pL\d<]*(?:BEGIN|START|END)\b.*|` +
		`[-=#*/]{2,}.*\b(?:BEGIN|START|END)\b[^\pL\d>]*|[#/ ]*(?:>>>.*>>>|<<<.*<<<))\s*$`)
	containerLine = pattern.Lazy(`^\s*:{3,}\s*(\S?)`)
	codeSpan      = pattern.Lazy("^(?:``[^\n]*?``|`[^`\n]+`)")
	// In each of tagForms, the first group is set in a closing tag, and the second is the name.
	tagForms = []func() *regexp.Regexp{
		pattern.Lazy(`^<(/)?([\pL_][\pL\d_:.-]*)(?:\s(?:"[^"\n]*"|'[^'\n]*'|[^<>\n]|\n[ \t]*[^<>\s])*?\s*)?>`),
		pattern.Lazy(`^\{%-?\s*(end|/)?(\w+)[^\n]*?%\}`),
		pattern.Lazy(`^\{\{[<%~]?\s*(?:(/)|[#^]?)([\w-]+)[^\n]*?\}\}`),
		pattern.Lazy(`^\[(/)?([\pL_][\pL\d_ -]*)\]`),
	}
	markerWord = pattern.Lazy(`\p{Lu}?\p{Ll}+|[\pL\d]+|>>>|<<<|^\s*/`)
)

// scan reads the file from an offset to its end.
func (s *markScanner) scan(at int) {
	first := at
	for at < len(s.data) {
		if at == first || s.data[at-1] == '\n' {
			if end, ok := s.wholeLine(at); ok {
				at = end
				continue
			}
		}
		at = s.inline(at)
	}
}

// wholeLine reads a mark that fills the line at start, and returns the offset at which scanning
// continues. ok is false if the line must still be scanned for inline marks.
func (s *markScanner) wholeLine(start int) (end int, ok bool) {
	line := s.line(start)
	whole := byteRange{start, start + len(line)}
	if fence := fenceLine().FindSubmatch(line); fence != nil {
		return s.codeBlock(whole, fence[2], len(fence[1]) > 1), true
	}
	if container := containerLine().FindSubmatch(line); container != nil {
		found := tag{byteRange: whole, name: ":::", role: opens}
		if len(container[1]) == 0 {
			found.role = closes
		}
		s.tags = append(s.tags, found)
		return whole.end, true
	}
	if markerLine().Match(line) && !bytes.Contains(line, []byte("<!--")) {
		s.markers = append(s.markers, marker{whole, markerWords(bytes.TrimLeft(line, "/ \t"))})
	}
	return start, false
}

// line returns the text from start to the end of its line.
func (s *markScanner) line(start int) []byte {
	line, _, _ := bytes.Cut(s.data[start:], []byte("\n"))
	return bytes.TrimSuffix(line, []byte("\r"))
}

// codeBlock reads the block that a fence opens, and returns its end. A nested block ends with its list item or quotation.
func (s *markScanner) codeBlock(opening byteRange, fence []byte, nested bool) int {
	at := opening.end
	for line := range bytes.Lines(s.data[at:]) {
		text := bytes.Trim(line, " \t\r\n>")
		if bytes.HasPrefix(text, fence) && len(bytes.Trim(text, string(fence[:1]))) == 0 {
			closing := byteRange{at, at + len(s.line(at))}
			s.literals = append(s.literals, enclosure{marks: []byteRange{opening, closing}})
			return closing.end
		}
		if nested && len(text) > 0 && !bytes.ContainsAny(line[:1], " \t>") {
			return at
		}
		at += len(line)
	}
	return opening.end
}

// inline reads any mark that starts at an offset, and returns the offset at which scanning continues.
func (s *markScanner) inline(at int) int {
	rest := s.data[at:]
	switch {
	case rest[0] == '`':
		return at + max(1, len(codeSpan().Find(rest)))
	case bytes.HasPrefix(rest, []byte("<!--")):
		return s.comment(at)
	case !slices.Contains([]byte("<{["), rest[0]):
		return at + 1
	}
	for _, form := range tagForms {
		match := form().FindSubmatch(rest)
		if match == nil || bytes.HasSuffix(match[0], []byte("/>")) {
			continue
		}
		name := strings.ToLower(string(match[2]))
		found := tag{byteRange: byteRange{at, at + len(match[0])}, name: string(rest[:1]) + name, role: opens}
		switch {
		case len(match[1]) > 0:
			found.role = closes
		case rest[0] == '{' && slices.Contains([]string{"else", "elif", "elsif"}, name):
			found.name = "{if"
			found.role = divides
		}
		s.tags = append(s.tags, found)
		return found.end
	}
	return at + 1
}

// comment reads the comment at start, and returns its end.
func (s *markScanner) comment(start int) int {
	opening := byteRange{start, start + len("<!--")}
	body, _, closed := bytes.Cut(s.data[opening.end:], []byte("-->"))
	if !closed || bytes.Contains(body, []byte("<!--")) {
		return opening.end
	}
	closing := byteRange{opening.end + len(body), opening.end + len(body) + len("-->")}
	s.literals = append(s.literals, enclosure{marks: []byteRange{opening, closing}})
	s.markers = append(s.markers, marker{byteRange{start, closing.end}, markerWords(body)})
	return closing.end
}

// markerWords splits a marker into lower-case words. "tocstop" and "endregion" are two words each.
func markerWords(text []byte) []string {
	var words []string
	for _, word := range markerWord().FindAllString(string(text), -1) {
		word = strings.ToLower(strings.TrimSpace(word))
		if name, ok := strings.CutSuffix(word, "stop"); ok && name != "" {
			words = append(words, name, "stop")
		} else if name, ok := strings.CutPrefix(word, "end"); ok && len(name) > 1 {
			words = append(words, "end", name)
		} else {
			words = append(words, word)
		}
	}
	return words
}
