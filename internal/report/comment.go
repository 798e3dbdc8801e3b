package report

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/keepcut/keepcut/internal/base/term"
)

// commentBytes stays under GitHub's 65,536 characters, with room for a caller's own lines.
const commentBytes = 60_000

// A comment collects Markdown for a pull request. Its methods take text that is
// not yet literal. Each part has a share of the room, and says what it left out.
type comment struct{ strings.Builder }

// clip shortens text to about n bytes.
func clip(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n] + "…"
}

// literal is markdownLiteral, but shortens a long text.
func (c *comment) literal(text string) string {
	return term.MarkdownText(clip(strings.TrimSpace(term.Plain(text)), 1000))
}

// room returns how much of a share is still there.
func (c *comment) room(share int) int {
	const closing = 1500 // for the last parts' frames, which are written even with no room
	return min(share, commentBytes-closing-c.Len())
}

// fit writes as many lines as there is room for, and returns how many that leaves.
func (c *comment) fit(share int, lines []string) (left int) {
	room := c.room(share)
	for i, line := range lines {
		room -= len(line) + 1
		if room < 0 {
			return len(lines) - i
		}
		c.WriteString(line + "\n")
	}
	return 0
}

func (c *comment) leftOut(n int, noun, command string) {
	c.WriteByte('\n')
	if n > 0 {
		fmt.Fprintf(c, "*Left out: %s. See `%s`.*\n\n", term.Count(n, "more "+noun), command)
	}
}

func (c *comment) strong(text string) { c.WriteString("**" + c.literal(text) + "**\n\n") }

func (c *comment) list(share int, noun string, items []string) {
	if len(items) == 0 {
		return
	}
	var lines []string
	for _, item := range items {
		lines = append(lines, "- "+c.literal(item))
	}
	c.leftOut(c.fit(share, lines), noun, "keepcut report")
}

// table leaves out empty columns. A header may start with > to align right.
func (c *comment) table(share int, headers []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	lines := make([]string, len(rows)+2)
	for column, header := range headers {
		used := false
		for _, row := range rows {
			used = used || row[column] != ""
		}
		if !used {
			continue
		}
		rule := "| --- "
		if strings.HasPrefix(header, ">") {
			rule = "| ---: "
		}
		lines[0], lines[1] = lines[0]+"| "+term.Title(header)+" ", lines[1]+rule
		for i, row := range rows {
			lines[i+2] += "| " + c.literal(row[column]) + " "
		}
	}
	for i := range lines {
		lines[i] += "|"
	}
	c.leftOut(min(c.fit(share, lines), len(rows)), "row", "keepcut report")
}

// fold takes a summary that holds no data.
func (c *comment) fold(summary string, body func()) {
	c.WriteString("<details><summary>" + summary + "</summary>\n\n")
	body()
	c.WriteString("</details>\n\n")
}

// fenced writes text as code, in a fence longer than any that it holds. command shows the whole.
func (c *comment) fenced(share int, language, text, command string) {
	lines := strings.Split(strings.Trim(text, "\n"), "\n")
	longest := 2
	for i, line := range lines {
		parts := strings.Split(strings.TrimSuffix(line, "\r"), "\t") // a patch needs its tabs
		for k, part := range parts {
			parts[k] = term.Plain(part)
		}
		lines[i] = clip(strings.Join(parts, "\t"), 2000)
		for run := range strings.FieldsFuncSeq(lines[i], func(r rune) bool { return r != '`' }) {
			longest = max(longest, len(run))
		}
	}
	fence := strings.Repeat("`", longest+1)
	left := len(lines)
	if room := c.room(share) - 2*len(fence); room > len(lines[0])+len(language)+1 {
		c.WriteString(fence + language + "\n")
		left = c.fit(room, lines)
		c.WriteString(fence + "\n")
	}
	c.leftOut(left, "line", command)
}
