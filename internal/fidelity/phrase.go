package fidelity

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/keepcut/keepcut/internal/pattern"
)

// A phrase is a run of words, however they are spaced or punctuated. A line of a file is
// looked for in runs of longestPhrase words, or whole if it is shorter.
const (
	shortestPhrase = 2
	longestPhrase  = 6
)

// marksPerFile limits the lines of one file that get a marker.
const marksPerFile = 50

// phrases is a set of the hashes of phrases.
type phrases map[uint64]bool

// A word is a run of letters and digits, or one character of a script that has no spaces.
type word struct {
	start int
	hash  uint64
}

var (
	seed = maphash.MakeSeed()
	// key matches what stands before a value in YAML, TOML and JSON. A CLI sends the value without it.
	key    = pattern.Lazy(`^\s*"?[\w-]+"?\s*[:=]`)
	marker = pattern.Lazy(`kcmark(\d+)x`)
	escape = pattern.Lazy(`\\(?:u[0-9a-fA-F]{4}|.)`)
)

func words(text []byte) (found []word) {
	start := -1
	end := func(at int) {
		if start >= 0 {
			found = append(found, word{start, maphash.Bytes(seed, text[start:at])})
		}
		start = -1
	}
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRune(text[at:])
		switch {
		case r == '\\' && at+1 < len(text) && (text[at+1] == 'n' || text[at+1] == 't'):
			end(at)
			size++
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
			end(at)
		case r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			end(at)
			start = at
			end(at + size)
		case start < 0:
			start = at
		}
		at += size
	}
	end(len(text))
	return found
}

func hashOf(phrase []word) (hash uint64) {
	const prime = 1099511628211
	for _, w := range phrase {
		hash = hash*prime + w.hash
	}
	return hash
}

// unescape undoes the escapes of JSON, in which a request holds its tools.
func unescape(text string) string {
	return escape().ReplaceAllStringFunc(text, func(escaped string) string {
		plain, err := strconv.Unquote(`"` + escaped + `"`)
		if err != nil {
			return " "
		}
		return plain
	})
}

// phrasesOf returns every phrase of a request.
func phrasesOf(request string) phrases {
	all := words([]byte(request))
	set := phrases{}
	for length := shortestPhrase; length <= longestPhrase; length++ {
		for i := 0; i+length <= len(all); i++ {
			set[hashOf(all[i:i+length])] = true
		}
	}
	return set
}

// addDifference adds the phrases that are in some and not in others.
func (p phrases) addDifference(some, others phrases) {
	for hash := range some {
		if !others[hash] {
			p[hash] = true
		}
	}
}

// find returns the offset of the middle word of the first phrase of a line that is in the set, or -1.
func (p phrases) find(line []byte) int {
	all := words(line)
	if at := p.findIn(all); at >= 0 {
		return at
	}
	mayBeShortValue := len(all) > shortestPhrase && len(all) < 2*longestPhrase && bytes.ContainsAny(line, ":=")
	if !mayBeShortValue {
		return -1
	}
	valueStart := len(key().Find(line))
	return p.findIn(slices.DeleteFunc(all, func(w word) bool { return w.start < valueStart }))
}

func (p phrases) findIn(line []word) int {
	length := min(len(line), longestPhrase)
	for i := 0; length >= shortestPhrase && i+length <= len(line); i++ {
		if p[hashOf(line[i:i+length])] {
			return line[i+length/2].start
		}
	}
	return -1
}

// A mark is a line that has been given a marker. Its place in the list of marks is the marker's number.
type mark struct {
	file string
	line int
}

// markLines returns a file with a marker in the lines that hold a wanted phrase, and those lines.
// The markers are numbered from first. They are letters and digits, so they leave a string in any format valid.
func markLines(path string, data []byte, wanted phrases, first int) (marked []byte, marks []mark) {
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, nil // it is not text
	}
	number, offset, copied := 0, 0, 0
	for line := range bytes.Lines(data) {
		number++
		if at := wanted.find(line); at >= 0 {
			marked = append(marked, data[copied:offset+at]...)
			marked = fmt.Appendf(marked, "kcmark%dx", first+len(marks))
			copied = offset + at
			marks = append(marks, mark{path, number})
		}
		if len(marks) == marksPerFile {
			break
		}
		offset += len(line)
	}
	if len(marks) == 0 {
		return nil, nil
	}
	return append(marked, data[copied:]...), marks
}

// arrived returns, for each file that has a marker in a request, the first such mark.
func arrived(marks []mark, request string) (found []mark) {
	seen := map[string]bool{}
	for _, match := range marker().FindAllStringSubmatch(request, -1) {
		number, err := strconv.Atoi(match[1])
		if err == nil && number < len(marks) && !seen[marks[number].file] {
			seen[marks[number].file] = true
			found = append(found, marks[number])
		}
	}
	slices.SortFunc(found, func(a, b mark) int { return strings.Compare(a.file, b.file) })
	return found
}
