package audit

import (
	"fmt"
	"io"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
)

// commentActions is how many actions a comment shows without a click.
const commentActions = 6

// Markdown writes the report as a comment for a pull request. If the audit was asked to show a grader, it writes
// only that grader's breaches.
func Markdown(w io.Writer, d *Document) error {
	var b strings.Builder
	b.WriteString("### keepcut audit\n\n")
	if d.Shown != nil {
		markdownBreaches(&b, d.Shown)
	} else {
		markdownReport(&b, d)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func markdownReport(b *strings.Builder, d *Document) {
	b.WriteString(term.MarkdownText(strings.Join(d.Summary(), " ")) + "\n\n")
	leading := min(len(d.Actions), commentActions)
	markdownActions(b, d.Actions[:leading])
	if leading == 0 {
		b.WriteString("Nothing was found to act on.\n")
	}
	if caveat := d.caveat(d.Actions); caveat != "" {
		b.WriteString("\n" + term.MarkdownText(caveat) + "\n")
	}
	if rest := d.Actions[leading:]; len(rest) > 0 {
		fmt.Fprintf(b, "\n<details><summary>%d more</summary>\n\n", len(rest))
		markdownActions(b, rest)
		b.WriteString("\n</details>\n")
	}
	for _, t := range []table{d.gradersTable(), d.unitsTable()} {
		markdownTable(b, t)
	}
	for _, note := range d.Notes {
		b.WriteString("\n" + term.MarkdownText(note) + "\n")
	}
}

func markdownActions(b *strings.Builder, actions []Action) {
	for _, a := range actions {
		fmt.Fprintf(b, "- **%s** %s: %s.  \n", a.Kind, term.MarkdownText(a.place()), term.MarkdownText(a.Detail))
		fmt.Fprintf(b, "  Next: %s\n", term.MarkdownText(a.Next))
	}
}

func markdownTable(b *strings.Builder, t table) {
	if len(t.rows) == 0 {
		return
	}
	fmt.Fprintf(b, "\n<details><summary>%s (%s)</summary>\n\n", t.title, t.remark)
	var titles, alignments []string
	for _, header := range t.headers {
		titles = append(titles, term.Title(header))
		alignment := "---"
		if strings.HasPrefix(header, ">") {
			alignment = "--:"
		}
		alignments = append(alignments, alignment)
	}
	fmt.Fprintf(b, "| %s |\n|%s|\n", strings.Join(titles, " | "), strings.Join(alignments, "|"))
	for _, row := range t.rows {
		for _, cell := range row {
			b.WriteString("| " + term.MarkdownCell(cell) + " ")
		}
		b.WriteString("|\n")
	}
	b.WriteString("\n</details>\n")
}

func markdownBreaches(b *strings.Builder, s *Shown) {
	b.WriteString(term.MarkdownText(s.heading()) + ".\n\n")
	for _, breach := range s.Breaches {
		line := fmt.Sprintf("%s, %s: wanted %s; found %s", breach.where(), breach.when(), breach.Wanted, breach.Found)
		b.WriteString("- " + term.MarkdownText(line) + "\n")
	}
}
