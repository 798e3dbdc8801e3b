package report

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/keepcut/keepcut/internal/base/term"
)

// commentBytes stays under GitHub's 65,536 characters, with room for a caller's own lines.
const commentBytes = 60_000

// A comment collects Markdown for a pull request. Its methods escape the text that they are given.
// Each part of a comment has a limit in bytes, and says how much it left out.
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

// escape is term.MarkdownText, but also shortens a long text.
func (c *comment) escape(text string) string {
	return term.MarkdownText(clip(strings.TrimSpace(term.Plain(text)), 1000))
}

// room returns how many bytes a part may write: its limit, or less if the comment is nearly full.
func (c *comment) room(limit int) int {
	const closing = 1500 // kept for the later parts' tags and notes, which are written even when there is no room
	return min(limit, commentBytes-closing-c.Len())
}

// fit writes as many lines as there is room for, and returns the number of lines left out.
func (c *comment) fit(limit int, lines []string) (left int) {
	room := c.room(limit)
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

func (c *comment) strong(text string) { c.WriteString("**" + c.escape(text) + "**\n\n") }

func (c *comment) list(limit int, noun string, items []string) {
	if len(items) == 0 {
		return
	}
	var lines []string
	for _, item := range items {
		lines = append(lines, "- "+c.escape(item))
	}
	left := c.fit(limit, lines)
	c.leftOut(left, noun, "keepcut report")
}

// table leaves out empty columns. A header may start with > to align right.
func (c *comment) table(limit int, headers []string, rows [][]string) {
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
		lines[0] += "| " + term.Title(header) + " "
		lines[1] += rule
		for i, row := range rows {
			lines[i+2] += "| " + c.escape(row[column]) + " "
		}
	}
	for i := range lines {
		lines[i] += "|"
	}
	left := c.fit(limit, lines)
	c.leftOut(min(left, len(rows)), "row", "keepcut report")
}

// fold writes a collapsed section. The summary is not escaped, so it must be a constant.
func (c *comment) fold(summary string, body func()) {
	c.WriteString("<details><summary>" + summary + "</summary>\n\n")
	body()
	c.WriteString("</details>\n\n")
}

// fenced writes text as a code block, with a fence longer than any run of backticks in the text.
// If lines are left out, the reader is told to run command.
func (c *comment) fenced(limit int, language, text, command string) {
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
	if room := c.room(limit) - 2*len(fence); room > len(lines[0])+len(language)+1 {
		c.WriteString(fence + language + "\n")
		left = c.fit(room, lines)
		c.WriteString(fence + "\n")
	}
	c.leftOut(left, "line", command)
}
