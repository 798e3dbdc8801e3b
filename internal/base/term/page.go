package term

import (
	"fmt"
	"io"
	"strings"

	"github.com/clipperhouse/displaywidth"
)

// A Terminal says how to lay text out. The zero value suits a pipe or a file.
type Terminal struct {
	// Width is in cells; 0 means that the output is not a terminal.
	Width int
	Color bool
}

// A Style is the parameter of an SGR escape sequence, or "" for unstyled text.
type Style string

// The styles that keepcut uses.
const (
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// A Page collects output for one terminal. Its layout methods pass their text through Plain.
type Page struct {
	Terminal
	strings.Builder
}

// Flush writes the collected output to w in one call.
func (p *Page) Flush(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *Page) paint(style Style, text string) string {
	if !p.Color || style == "" || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// wrap breaks text into lines that fit the terminal after indent.
// In a pipe or a file the text stays on one line, where grep can find it.
func (p *Page) wrap(indent, text string) []string {
	if p.Width == 0 {
		return []string{text}
	}
	var lines []string
	room := max(min(p.Width, 120)-displaywidth.String(indent), 10)
	for word := range strings.SplitSeq(text, " ") {
		last := len(lines) - 1
		if last >= 0 && displaywidth.String(lines[last]+word) < room {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// Item prints a prefix and then the formatted text. Wrapped lines are indented by the width of the prefix.
func (p *Page) Item(style Style, prefix, format string, args ...any) {
	prefix = Plain(prefix)
	text := Plain(fmt.Sprintf(format, args...))
	for _, line := range p.wrap(prefix, text) {
		p.WriteString(prefix + p.paint(style, line) + "\n")
		prefix = strings.Repeat(" ", displaywidth.String(prefix))
	}
}

// Line prints the formatted text as one paragraph.
func (p *Page) Line(style Style, format string, args ...any) { p.Item(style, "", format, args...) }

// Blank prints an empty line, except at the top of the page.
func (p *Page) Blank() {
	if p.Len() > 0 {
		p.WriteByte('\n')
	}
}

// Heading starts a section. The remark follows the title on the same line, or goes below in a narrow terminal.
func (p *Page) Heading(title, remark string) {
	p.Blank()
	if p.Width > 0 && displaywidth.String(title+"  "+remark) > p.Width {
		p.Line(Bold, "%s", title)
		p.Item(Dim, "  ", "%s", remark)
		return
	}
	p.WriteString(p.paint(Bold, Plain(title)) + strings.TrimRight("  "+p.paint(Dim, Plain(remark)), " ") + "\n")
}

// Warnings prints each warning as a paragraph that starts with "warning: ".
func Warnings(w io.Writer, t Terminal, warnings []string) error {
	p := &Page{Terminal: t}
	for _, warning := range warnings {
		p.Item(Yellow, "warning: ", "%s", warning)
	}
	return p.Flush(w)
}
