package instruction

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// sectionNames returns the names of each section: its id first, then any other name that selects it. A
// repeated heading is qualified by its parent, as in "api/tests". Unlike a number, that name does not
// change when another section with the same heading is added or removed.
func sectionNames(sections []section) [][]string {
	names := make([][]string, len(sections))
	taken := map[string]bool{}
	for i, sec := range sections[1:] {
		if plain := slug(sec.title, "section"); !taken[plain] {
			taken[plain] = true
			names[i+1] = []string{plain}
		}
	}
	var parents []int
	for i := 1; i < len(sections); i++ {
		for len(parents) > 0 && sections[parents[len(parents)-1]].level >= sections[i].level {
			parents = parents[:len(parents)-1]
		}
		qualified := slug(sections[i].title, "section")
		if len(parents) > 0 {
			qualified = names[parents[len(parents)-1]][0] + "/" + qualified
		}
		parents = append(parents, i)
		if names[i] == nil || !taken[qualified] {
			names[i] = append(names[i], unique(qualified, func(name string) bool { return taken[name] }))
			taken[names[i][len(names[i])-1]] = true
		}
	}
	names[0] = []string{""}
	if len(sections) > 1 {
		names[0][0] = unique("preamble", func(name string) bool { return taken[name] })
	}
	return names
}

// unique returns name, with a number appended if name is taken.
func unique(name string, taken func(string) bool) string {
	candidate := name
	for n := 2; taken(candidate); n++ {
		candidate = fmt.Sprintf("%s-%d", name, n)
	}
	return candidate
}

// qualify returns the name of something in a section. A file without headings has one section, named "".
func qualify(section, name string) string {
	if section == "" {
		return name
	}
	return section + "/" + name
}

// firstWords names a list item after its first five words.
func firstWords(text string) string { return leadingWords(text, 5, 40) }

// leadingWords returns the slug of the first words of text, with at most maxWords words and maxRunes characters.
func leadingWords(text string, maxWords, maxRunes int) string {
	words := strings.Split(slug(text, "item"), "-")
	name := []rune(strings.Join(words[:min(len(words), maxWords)], "-"))
	return strings.TrimRight(string(name[:min(len(name), maxRunes)]), "-")
}

// slug keeps the letters and digits of any script, in lower case, joined by
// hyphens. It returns fallback if there are none.
func slug(text, fallback string) string {
	var b strings.Builder
	pending := false
	for _, r := range norm.NFC.String(strings.ToLower(text)) {
		switch {
		case unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || isAccent(r):
			if pending && b.Len() > 0 {
				b.WriteByte('-')
			}
			pending = false
			b.WriteRune(r)
		case unicode.IsSpace(r) || unicode.Is(unicode.Pd, r):
			pending = true
		}
	}
	if b.Len() == 0 {
		return fallback
	}
	return b.String()
}

// isAccent reports whether r is a combining mark that belongs to a letter, and not to an emoji.
func isAccent(r rune) bool {
	return unicode.IsMark(r) && !unicode.Is(unicode.Variation_Selector, r) && !unicode.Is(unicode.Me, r)
}
