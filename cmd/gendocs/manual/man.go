package manual

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/cli/help"
)

// WriteManPages writes a compressed page for each command into dir. Cobra's own generator would
// print a flag's zero value as if it were the default, as in --budget=0.
func WriteManPages(root *cobra.Command, version, date, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, cmd := range Described(root) {
		var page bytes.Buffer
		zipped := gzip.NewWriter(&page)
		_, err := io.WriteString(zipped, manPage(cmd, version, date))
		if err := errors.Join(err, zipped.Close()); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, pageName(cmd)+".1.gz"), page.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func manPage(cmd *cobra.Command, version, date string) string {
	var b strings.Builder
	fmt.Fprintf(&b, ".TH %q 1 %q %q\n.nh\n.ad l\n", strings.ToUpper(pageName(cmd)), date, cmd.Root().Name()+" "+version)
	fmt.Fprintf(&b, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n.B %s\n.SH DESCRIPTION\n", pageName(cmd), roff(cmd.Short), roff(synopsis(cmd)))
	for p := range strings.SplitSeq(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short)), "\n\n") {
		if preformatted(p) {
			fmt.Fprintf(&b, ".PP\n.nf\n%s\n.fi\n", roff(p))
		} else {
			fmt.Fprintf(&b, ".PP\n%s\n", roff(p))
		}
	}
	for i, sub := range Described(cmd)[1:] {
		if i == 0 {
			b.WriteString(".SH COMMANDS\n")
		}
		fmt.Fprintf(&b, ".TP\n.BR %s (1)\n%s\n", roff(pageName(sub)), roff(sub.Short))
	}
	for _, group := range help.Flags(cmd) {
		fmt.Fprintf(&b, ".SH %s\n", strings.ToUpper(group.Title))
		for _, member := range group.Members {
			f := describe(member)
			fmt.Fprintf(&b, ".TP\n.B %s\n%s\n", roff(f.spelling), roff(f.meaning))
		}
	}
	if cmd.Example != "" {
		fmt.Fprintf(&b, ".SH EXAMPLES\n.nf\n%s\n.fi\n", roff(example(cmd)))
	}
	if cmd.HasParent() {
		fmt.Fprintf(&b, ".SH SEE ALSO\n.BR %s (1)\n", roff(pageName(cmd.Parent())))
	}
	return b.String()
}

// roff escapes text so that no line is a request, and what is copied from the page works in a shell.
func roff(text string) string {
	escapes := strings.NewReplacer(
		`\`, `\e`,
		"-", `\-`,
		"'", `\(aq`,
		`"`, `\(dq`,
		"`", `\(ga`,
		"~", `\(ti`,
		"^", `\(ha`,
		"\n.", "\n\\&.",
	)
	escaped := escapes.Replace("\n" + text)[1:] // the added newline catches a dot that starts the first line
	var b strings.Builder
	for _, r := range escaped {
		if r < 128 {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, `\[u%04X]`, r)
		}
	}
	return b.String()
}
