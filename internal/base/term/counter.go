package term

import (
	"fmt"
	"io"
)

// Counter returns a function that shows "label done of total" on one line of a terminal, and erases the line when
// done reaches total. The function prints nothing if t is not a terminal.
func Counter(w io.Writer, t Terminal, label string) func(done, total int) {
	const eraseLine = "\r\x1b[K"
	return func(done, total int) {
		switch {
		case t.Width == 0:
		case done == total:
			fmt.Fprint(w, eraseLine)
		case done%max(total/100, 1) == 0:
			fmt.Fprintf(w, "%s%s %s of %s", eraseLine, label, Number(float64(done)), Number(float64(total)))
		}
	}
}
