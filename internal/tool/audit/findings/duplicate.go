package findings

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/keepcut/keepcut/internal/base/tokens"
	"github.com/keepcut/keepcut/internal/instruction"
)

// The fewest words that make repeated text a duplicate. Within one file, a short line often recurs
// on purpose, under headings that give it different meanings. So does a command.
const (
	fewestWords     = 6  // in another file, or a sentence under the same heading
	wordsOfSentence = 12 // a sentence under another heading
	wordsOfAnything = 30 // code, labels, and items that are not sentences
)

// FindDuplicates returns the text that some harness sends twice in one request, but for spacing.
// Each finding is at the later copy, and covers as many consecutive blocks as are repeated.
func FindDuplicates(set *instruction.Set) []Finding {
	documents := parseAll(set)
	harnesses := map[string]bool{}
	for _, d := range documents {
		for name := range d.file.Reach {
			harnesses[name] = true
		}
	}
	var found []Finding
	for _, harness := range slices.Sorted(maps.Keys(harnesses)) {
		for _, f := range duplicatesFor(set, documents, harness) {
			samePlace := func(other Finding) bool { return other.File == f.File && other.Line == f.Line }
			if !slices.ContainsFunc(found, samePlace) {
				found = append(found, f)
			}
		}
	}
	return found
}

// A sentBlock is a block in a request.
type sentBlock struct {
	block
	// key is the block's text with its spacing made uniform.
	key string
}

// duplicatesFor compares the text that a harness always sends with itself, and with each file that joins it on demand.
// A skill, a subagent or a command is left out, since it is written to stand alone.
func duplicatesFor(set *instruction.Set, documents []document, harness string) []Finding {
	var always, onDemand []sentBlock
	for _, d := range documents {
		for _, b := range d.blocks {
			sent := sentBlock{block: b, key: strings.Join(strings.Fields(b.text), " ")}
			delivery := set.ReachOf(b.unit, harness).Delivery
			if delivery == instruction.Always && d.file.Kind != instruction.Part {
				always = append(always, sent)
			} else if delivery == instruction.OnDemand && !d.file.Kind.Listable() && d.file.Kind != instruction.Part {
				onDemand = append(onDemand, sent)
			}
		}
	}
	blocks := slices.Concat(always, onDemand)
	first := map[string]int{} // by key, the earliest block that is always sent
	for i, b := range slices.Backward(always) {
		first[b.key] = i
	}
	var found []Finding
	for i := 0; i < len(blocks); i++ {
		original, isKnown := first[blocks[i].key]
		if !isKnown || original >= i {
			continue
		}
		repeated := commonPrefix(blocks[original:min(i, len(always))], blocks[i:])
		if isWorthRemoving(repeated, blocks[original]) {
			found = append(found, duplicate(repeated, blocks[original]))
			i += len(repeated) - 1
		}
	}
	return found
}

// commonPrefix returns the leading blocks of later that repeat those of earlier. It stays within one file,
// and leaves out a last block that only introduces what differs.
func commonPrefix(earlier, later []sentBlock) []sentBlock {
	n := 0
	for n < min(len(earlier), len(later)) && earlier[n].key == later[n].key && later[n].unit.File == later[0].unit.File {
		n++
	}
	for n > 0 && later[n-1].isLeadIn() {
		n--
	}
	return later[:n]
}

func (b sentBlock) isLeadIn() bool {
	return b.isHeading || !b.isCode && strings.HasSuffix(strings.TrimRight(b.key, "*_"), ":")
}

func isWorthRemoving(repeated []sentBlock, original sentBlock) bool {
	if len(repeated) == 0 {
		return false
	}
	var prose, code int
	for _, b := range repeated {
		if b.isCode {
			code += countWords(b.key)
		} else {
			prose += countWords(b.key)
		}
	}
	hasSentence := slices.ContainsFunc(repeated, sentBlock.isSentence)
	switch {
	case prose+code >= wordsOfAnything:
		return true
	case repeated[0].unit.File != original.unit.File, hasSentence && repeated[0].heading == original.heading:
		return prose >= fewestWords
	}
	return hasSentence && prose >= wordsOfSentence
}

// isSentence reports whether the block ends as a sentence does. A line in italics is a caption.
func (b sentBlock) isSentence() bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimSuffix(b.key, "**"))
	return !b.isCode && strings.ContainsRune(".!。", last)
}

// countWords counts the words that have a letter. Chinese and Japanese have no spaces, so two characters count as a word.
func countWords(text string) int {
	words := 0
	for word := range strings.FieldsSeq(text) {
		if strings.ContainsFunc(word, unicode.IsLetter) {
			words++
		}
	}
	characters := 0
	for _, r := range text {
		if unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) {
			characters++
		}
	}
	return words + characters/2
}

func duplicate(repeated []sentBlock, original sentBlock) Finding {
	f := repeated[0].finding(Duplicate, repeated[0].line)
	for _, b := range repeated {
		f.Tokens += tokens.Count(b.text)
	}
	last := repeated[len(repeated)-1]
	end := last.line + strings.Count(strings.TrimRight(last.text, "\n"), "\n")
	subject := fmt.Sprintf("line %d repeats", f.Line)
	if end > f.Line {
		subject = fmt.Sprintf("lines %d to %d repeat", f.Line, end)
	}
	f.Detail = fmt.Sprintf("%s %s:%d, which the same request has", subject, original.unit.File.Path, original.line)
	f.Next = "delete one copy"
	return f
}
