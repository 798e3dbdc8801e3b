package term

import (
	"slices"
	"strings"

	"github.com/clipperhouse/displaywidth"
)

// columnGap goes before every column of a table.
const columnGap = "  "

// A Cell is one entry of a table.
type Cell struct {
	Text  string
	Style Style
}

// Cells returns a row of unstyled cells.
func Cells(texts ...string) []Cell {
	row := make([]Cell, len(texts))
	for i, text := range texts {
		row[i].Text = text
	}
	return row
}

// Title returns a column's header without its alignment mark. See Page.Table.
func Title(header string) string {
	if strings.IndexAny(header, "<>") == 0 {
		return header[1:]
	}
	return header
}

// Table prints rows under headers. A header may start with > or < to align its column right or left.
// Empty columns are left out, and the last column wraps.
// In a terminal that is too narrow, the first column becomes a line above its rows.
func (p *Page) Table(headers []string, rows [][]Cell) {
	widths := make([]int, len(headers)) // 0 for a column that is left out
	for _, row := range rows {
		for i := range row {
			row[i].Text = Plain(row[i].Text)
			widths[i] = max(widths[i], displaywidth.String(row[i].Text))
		}
	}
	head := make([]Cell, len(headers))
	for i, header := range headers {
		head[i] = Cell{Plain(Title(header)), Dim}
		if widths[i] > 0 {
			widths[i] = max(widths[i], displaywidth.String(head[i].Text))
		}
	}
	// stacked means that the first column is printed as a line above its rows.
	stacked := p.Width > 0 && leastWidth(widths) > p.Width && widths[0] > 12
	margin := ""
	if stacked {
		margin = columnGap
		widths[0] = 0
	}
	above := head[0].Text
	for _, row := range slices.Insert(rows, 0, head) {
		if stacked && row[0].Text != above && row[0].Text != "" {
			above = row[0].Text
			p.WriteString(columnGap + p.paint(row[0].Style, above) + "\n")
		}
		p.tableRow(margin, headers, widths, row)
	}
}

// leastWidth returns the width that a table needs if its last column is wrapped.
func leastWidth(widths []int) int {
	const wrappedWidth = 24
	total := 0
	for i, width := range widths {
		if i == len(widths)-1 {
			width = min(width, wrappedWidth)
		}
		if width > 0 {
			total += len(columnGap) + width
		}
	}
	return total
}

func (p *Page) tableRow(margin string, headers []string, widths []int, row []Cell) {
	line := margin
	used := len(margin)
	for i, cell := range row {
		if widths[i] == 0 {
			continue
		}
		line += columnGap
		used += len(columnGap)
		pad := strings.Repeat(" ", widths[i]-displaywidth.String(cell.Text))
		switch {
		case strings.HasPrefix(headers[i], ">"):
			line += pad + p.paint(cell.Style, cell.Text)
		case i == len(headers)-1 && p.Width >= used+10:
			indent := strings.Repeat(" ", used)
			line += p.paint(cell.Style, strings.Join(p.wrap(indent, cell.Text), "\n"+indent))
		default:
			line += p.paint(cell.Style, cell.Text) + pad
		}
		used += widths[i]
	}
	p.WriteString(strings.TrimRight(line, " ") + "\n")
}
