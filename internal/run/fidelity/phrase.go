package fidelity

import (
	"bytes"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/keepcut/keepcut/internal/base/pattern"
)

// A phrase is a sequence of words, however they are spaced or punctuated. A line of a file is matched by its sequences
// of longestPhrase words, or as a whole if it is shorter.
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
	marker = pattern.Lazy(`kcmark(\d+)x`)
	escape = pattern.Lazy(`\\(?:u[0-9a-fA-F]{4}|.)`)
)

// The constants of the hash function FNV-1a.
const (
	hashBasis = 14695981039346656037
	hashPrime = 1099511628211
)

func isASCIIAlphanumeric(b byte) bool {
	return ('a' <= b && b <= 'z') || ('A' <= b && b <= 'Z') || ('0' <= b && b <= '9')
}

// appendWords appends the words of a text. It has to be fast: every byte of the repository passes through here.
func appendWords(words []word, text []byte) []word {
	inWord := false
	for at := 0; at < len(text); {
		r, size := rune(text[at]), 1
		isLetter := isASCIIAlphanumeric(text[at])
		standsAlone := false
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(text[at:])
			isLetter = unicode.IsLetter(r) || unicode.IsDigit(r)
			standsAlone = unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
		} else if r == '\\' && at+1 < len(text) && (text[at+1] == 'n' || text[at+1] == 't') {
			size++ // an escaped newline or tab separates words
		}
		if isLetter {
			if !inWord || standsAlone {
				words = append(words, word{start: at, hash: hashBasis})
			}
			last := &words[len(words)-1]
			last.hash = (last.hash ^ uint64(r)) * hashPrime
		}
		inWord = isLetter && !standsAlone
		at += size
	}
	return words
}

func hashOf(phrase []word) (hash uint64) {
	for _, w := range phrase {
		hash = bits.RotateLeft64(hash, 29)*hashPrime + w.hash
	}
	return hash
}

// unescape undoes JSON's escapes. A request holds its tools as JSON.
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
	all := appendWords(nil, []byte(request))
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

// find looks for the first phrase of a line that is in the set. It returns the offset of that phrase's middle word, or
// -1.
func (p phrases) find(line []byte, words []word) int {
	at := p.findIn(words)
	// In YAML, TOML and JSON a key stands before the text, and a CLI sends the text without the key.
	endOfKey := bytes.IndexAny(line, ":=")
	if at >= 0 || endOfKey < 0 {
		return at
	}
	first := slices.IndexFunc(words, func(w word) bool { return w.start > endOfKey })
	if first < 0 || len(words)-first >= longestPhrase {
		return -1
	}
	return p.findIn(words[first:])
}

// findIn is find for a list of words, with no special handling of keys.
func (p phrases) findIn(line []word) int {
	length := min(len(line), longestPhrase)
	for i := 0; length >= shortestPhrase && i+length <= len(line); i++ {
		if p[hashOf(line[i:i+length])] {
			return line[i+length/2].start
		}
	}
	return -1
}

// A mark is a line into which a marker, such as "kcmark7x", has been inserted. marker holds the number, here 7.
type mark struct {
	marker int
	file   string
	line   int
}

// markLines inserts a marker into each line of a file that holds a wanted phrase. It returns the new content and the
// marks. The markers are numbered from first. They consist of letters and digits, so a string in any format stays
// valid.
func markLines(path string, data []byte, wanted phrases, first int) (marked []byte, marks []mark) {
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, nil // it is not text
	}
	var number, offset, copied int
	var words []word
	for line := range bytes.Lines(data) {
		number++
		words = appendWords(words[:0], line)
		at := wanted.find(line, words)
		if at >= 0 && !setsName(path, line) {
			m := mark{marker: first + len(marks), file: path, line: number}
			marks = append(marks, m)
			marked = append(marked, data[copied:offset+at]...)
			marked = fmt.Appendf(marked, "kcmark%dx", m.marker)
			copied = offset + at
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

// arrived returns the marks whose markers are in a request.
func arrived(marks []mark, request string) []mark {
	seen := map[string]bool{}
	for _, match := range marker().FindAllStringSubmatch(request, -1) {
		seen[match[1]] = true
	}
	return slices.DeleteFunc(slices.Clone(marks), func(m mark) bool { return !seen[strconv.Itoa(m.marker)] })
}
