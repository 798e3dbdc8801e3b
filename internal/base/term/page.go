package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/clipperhouse/displaywidth"
)

// A Terminal says how to lay text out. The zero value suits a pipe or a file.
type Terminal struct {
	// Width is in cells; 0 means that it is not a terminal.
	Width int
	Color bool
}

// A style is the parameter of an SGR escape sequence, or "" for none.
type style string

const (
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// A page collects output. Its methods take text that is not yet Plain.
type page struct {
	Terminal
	strings.Builder
}

func (p *page) flush(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) paint(s style, text string) string {
	if !p.Color || s == "" || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// wrap breaks text into lines. Only a terminal gets them broken: elsewhere a
// message stays on one line, where it can be searched for.
func (p *page) wrap(indent, text string) []string {
	if p.Width == 0 {
		return []string{text}
	}
	var lines []string
	room := max(min(p.Width, 120)-displaywidth.String(indent), 10)
	for word := range strings.SplitSeq(text, " ") {
		if last := len(lines) - 1; last >= 0 && displaywidth.String(lines[last]+word) < room {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

// item prints text after a lead, with later lines indented to match.
func (p *page) item(s style, lead, format string, args ...any) {
	lead = Plain(lead)
	for _, line := range p.wrap(lead, Plain(fmt.Sprintf(format, args...))) {
		p.WriteString(lead + p.paint(s, line) + "\n")
		lead = strings.Repeat(" ", displaywidth.String(lead))
	}
}

func (p *page) line(s style, format string, args ...any) { p.item(s, "", format, args...) }

func (p *page) blank() {
	if p.Len() > 0 {
		p.WriteByte('\n')
	}
}

func (p *page) heading(title, remark string) {
	p.blank()
	if p.Width > 0 && displaywidth.String(title+"  "+remark) > p.Width {
		p.line(bold, "%s", title)
		p.item(dim, "  ", "%s", remark)
		return
	}
	p.WriteString(p.paint(bold, title) + strings.TrimRight("  "+p.paint(dim, Plain(remark)), " ") + "\n")
}

// A cell of a table.
type cell struct {
	text  string
	style style
}

func cells(texts ...string) []cell {
	row := make([]cell, len(texts))
	for i, text := range texts {
		row[i].text = text
	}
	return row
}

func title(header string) string {
	if strings.IndexAny(header, "<>") == 0 {
		return header[1:]
	}
	return header
}

// table prints rows under headers, which may start with > or < to align right or left.
// Empty columns are left out, and the last column wraps.
func (p *page) table(headers []string, rows [][]cell) {
	widths := make([]int, len(headers))
	for _, row := range rows {
		for i := range row {
			row[i].text = Plain(row[i].text)
			widths[i] = max(widths[i], displaywidth.String(row[i].text))
		}
	}
	head := make([]cell, len(headers))
	for i, h := range headers {
		head[i] = (cell{Plain(title(h)), dim})
		if widths[i] > 0 {
			widths[i] = max(widths[i], displaywidth.String(head[i].text))
		}
	}
	// Where a terminal is too narrow, the first column becomes a line above its rows.
	total := min(widths[len(widths)-1], 24) - widths[len(widths)-1]
	for _, w := range widths {
		total += w + 2*min(w, 1)
	}
	stacked := p.Width > 0 && total > p.Width && widths[0] > 12
	above := head[0].text
	for _, row := range slices.Insert(rows, 0, head) {
		line, used := "", 0
		if stacked && row[0].text != above && row[0].text != "" {
			above = row[0].text
			p.WriteString("  " + p.paint(row[0].style, above) + "\n")
		}
		if stacked {
			line = "  "
			used = 2
			widths[0] = 0
		}
		for i, c := range row {
			if widths[i] == 0 {
				continue
			}
			used += 2
			pad := strings.Repeat(" ", widths[i]-displaywidth.String(c.text))
			switch indent := strings.Repeat(" ", used); {
			case strings.HasPrefix(headers[i], ">"):
				line += "  " + pad + p.paint(c.style, c.text)
			case i == len(headers)-1 && p.Width >= used+10:
				line += "  " + p.paint(c.style, strings.Join(p.wrap(indent, c.text), "\n"+indent))
			default:
				line += "  " + p.paint(c.style, c.text) + pad
			}
			used += widths[i]
		}
		p.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

// Warnings prints warnings.
func Warnings(w io.Writer, t Terminal, warnings []string) error {
	p := &page{Terminal: t}
	for _, warning := range warnings {
		p.item(yellow, "warning: ", "%s", warning)
	}
	return p.flush(w)
}
