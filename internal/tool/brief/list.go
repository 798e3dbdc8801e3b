package brief

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/tool/check"
)

// The list is bounded, since the brief must fit in one argument (128 kB on Linux) and in one result of an agent's shell tool
// (30,000 characters on Claude Code).
const (
	// maxListBytes bounds all rows, and maxSectionBytes those of the sections, which leaves room for parts.
	maxListBytes    = 9_000
	maxSectionBytes = 5_000
)

// A row is a unit that the brief lists.
type row struct {
	id, path string
	// start and end are offsets in the file.
	start, end   int
	line, tokens int
	// lines lists all of the unit's lines, as in "3-5,9".
	lines string
	note  string
}

// rowsOf returns the units that the request is about, largest first.
func rowsOf(p *project.Project, request Request) ([]row, error) {
	var selectors []spec.Selector
	for _, id := range request.Units {
		selectors = append(selectors, spec.Selector{Text: id, Where: "--unit"})
	}
	selected, err := p.Select(selectors)
	if err != nil {
		return nil, err
	}
	focused := len(selectors) > 0
	untested := map[string]int{}
	for _, gap := range check.Cover(p, nil, nil).Undecidable {
		untested[gap.ID] = gap.Tokens
	}
	pinned, _ := p.Pinned() // check reports a pin that matches nothing
	var rows []row
	for _, u := range p.Instructions.Units {
		harness, reach := p.BestReach(u)
		wanted := reach.Delivery == instruction.Always && !pinned.Covers(u)
		if focused {
			wanted = selected.Touches(u)
		}
		if !wanted {
			continue
		}
		start, end := u.Bounds()
		r := row{id: u.ID, path: u.File.Path, start: start, end: end, tokens: p.Tokens(u, harness)}
		r.line = firstLine(u)
		r.lines = lineRanges(u)
		left, isUntested := untested[u.ID]
		switch {
		case reach.Delivery == instruction.Never:
			r.note = "never sent, so it can get no verdict"
		case pinned.Covers(u):
			r.note = "pinned"
		case pinned.Touches(u):
			r.note = "pinned in part"
		case !isUntested && !focused && !request.Edit:
			continue
		case !isUntested:
			r.note = "tested"
		case left < r.tokens:
			r.note = "untested in part"
		case request.Edit:
			r.note = "untested"
		}
		rows = append(rows, r)
	}
	slices.SortStableFunc(rows, func(a, b row) int { return b.tokens - a.tokens })
	return rows, nil
}

// firstLine returns the line on which a unit's text starts. It skips headings, since a section's heading can belong to its last part.
func firstLine(u instruction.Unit) int {
	first, _ := u.Bounds()
	for _, start := range u.Starts() {
		if u.File.Data[start] != '#' {
			first = start
			break
		}
	}
	return lineAt(u.File.Data, first)
}

// lineAt returns the number of the line that holds an offset.
func lineAt(data []byte, offset int) int { return 1 + bytes.Count(data[:offset], []byte("\n")) }

// format returns the row as a line that starts with label.
func (r row) format(label string) string {
	line := fmt.Sprintf("%s  L%d  %d  %s", term.Plain(label), r.line, r.tokens, r.note)
	return strings.TrimRight(line, " ") + "\n"
}

// list returns the rows of as many sections as fit, and below each section as many of its parts as fit.
func list(sections, parts []row) string {
	if len(sections) == 0 {
		return "Every unit that is always sent has a test or a pin.\n"
	}
	shown := 0
	size := 0
	for _, section := range sections {
		length := len(section.format(section.id))
		if size+length > maxSectionBytes {
			break
		}
		size += length
		shown++
	}
	var lines strings.Builder
	for _, section := range sections[:shown] {
		below := partLines(section, parts, maxListBytes-size)
		size += len(below)
		lines.WriteString(section.format(section.id) + below)
	}
	fenced := "```\n" + lines.String() + "```\n"
	if shown == len(sections) {
		return fenced
	}
	return fenced + fmt.Sprintf("\nThat leaves out %s, which `keepcut check --json` lists.\n", term.Count(len(sections)-shown, "smaller unit"))
}

// partLines returns the rows of a section's parts, in at most room bytes. It returns "" for a section that is a single part.
func partLines(section row, parts []row, room int) string {
	const more = "  (and more parts)\n"
	var lines strings.Builder
	for _, part := range parts {
		inside := part.path == section.path && section.start <= part.start && part.start < section.end
		whole := part.id == section.id || part.tokens == section.tokens
		if !inside || whole {
			continue
		}
		label := part.id
		if strings.HasPrefix(part.id, section.id+"/") || strings.HasPrefix(part.id, section.id+"#") {
			label = strings.TrimPrefix(part.id, section.id)
		}
		line := "  " + part.format(label)
		if lines.Len()+len(line)+len(more) <= room {
			lines.WriteString(line)
			continue
		}
		if lines.Len() > 0 {
			lines.WriteString(more)
		}
		break
	}
	return lines.String()
}
