package brief

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
)

// printParts lists each section, block, paragraph and item of the request's units, in the order of the text.
// The lines show exactly what a guard of each id would claim.
func printParts(out io.Writer, load func(project.Options) (*project.Project, error), o project.Options, request Request) error {
	request.Edit = true // so that tested parts are listed too
	var parts []row
	for _, split := range []instruction.Split{instruction.BySection, instruction.ByBlock, instruction.ByParagraph, instruction.ByItem} {
		o.Split = split
		p, err := load(o)
		if err != nil {
			return err
		}
		if request.Committed {
			p = p.Committed()
		}
		if p == nil {
			return errors.New("--committed needs a git repository with a commit; leave it out to list the files on disk")
		}
		rows, err := rowsOf(p, request)
		if err != nil {
			return err
		}
		for _, r := range rows {
			sameText := func(known row) bool { return known.id == r.id || known.path == r.path && known.lines == r.lines }
			if !slices.ContainsFunc(parts, sameText) {
				parts = append(parts, r)
			}
		}
	}
	slices.SortStableFunc(parts, func(a, b row) int { return cmp.Or(cmp.Compare(a.path, b.path), a.line-b.line) })
	var listing strings.Builder
	for _, part := range parts {
		line := fmt.Sprintf("%s  L%s  %d  %s", term.Plain(part.id), part.lines, part.tokens, part.note)
		listing.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(out, listing.String())
	return err
}

// lineRanges returns the lines of a unit's text, as in "3-5,9". Blank lines do not end a range.
func lineRanges(u instruction.Unit) string {
	data := u.File.Data
	var ranges []string
	for _, part := range u.Ranges() {
		text := bytes.TrimRight(data[part.Start:part.End], " \t\r\n")
		blank := len(text) - len(bytes.TrimLeft(text, " \t\r\n"))
		first := lineAt(data, part.Start+blank)
		last := lineAt(data, part.Start+len(text))
		switch {
		case len(text) == 0:
		case first == last:
			ranges = append(ranges, fmt.Sprint(first))
		default:
			ranges = append(ranges, fmt.Sprintf("%d-%d", first, last))
		}
	}
	return strings.Join(ranges, ",")
}
