package report

import (
	"io"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
)

// Outline prints only the verdicts of an ablation or a certificate, as Text words them.
func Outline(w io.Writer, t term.Terminal, d *result.Document) error {
	r := &resultPage{Page: term.Page{Terminal: t}, Document: d}
	if d.Certificate != nil {
		r.changes()
		r.editVerdict()
	} else {
		r.verdictTable(verdictRows(r.Units))
		r.savingHeadline()
	}
	return r.Flush(w)
}
