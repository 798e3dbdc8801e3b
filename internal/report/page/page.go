// Package page writes a run as one HTML file that needs no network. Other pages share its frame through Content.
//
// The file holds a fixed style sheet and script, which its content security policy names by
// their hashes, and the run as data. The script makes every view from that data with text
// nodes, so nothing that a user or an agent wrote is ever parsed as markup.
package page

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/store"
)

// File is the page's name in a run's folder.
const File = "report.html"

//go:embed assets
var assets embed.FS

// Write writes the page of a run, whose result is doc. patch is nil unless the run has one. Write redacts all text
// before it encodes any, so w must not be a writer that redacts: that could damage the encoded parts.
func Write(w io.Writer, run *store.Run, doc *result.Document, patch *Patch, redactor *redact.Redactor) error {
	records, err := run.InOrder()
	if err != nil {
		return err
	}
	summary, err := newIndex(run, doc, records)
	if err != nil {
		return err
	}
	summary.Patch = patch.shown(redactor)
	content := Content{
		Data: summary,
		Script: Assets(assets, "words.js", "summary.js", "ablation.js", "patch.js", "rule.js", "plot.js", "certify.js", "run.js",
			"trials.js", "trial.js", "compare.js", "main.js"),
		Command: "keepcut report",
		Bulk: func(out *bufio.Writer) error {
			if summary.Patch != nil {
				summary.Patch.writeBytes(out)
			}
			return writeChunks(out, newReader(run, redactor, len(records)), records)
		},
	}
	return content.Write(w, redactor)
}

// Content is what one kind of page adds to the style sheet and the script that all pages share.
type Content struct {
	// Data is embedded as JSON, in the element whose id is "index".
	Data any
	// Style and Script follow the shared ones. Script ends with a call of start, which is in assets/frame.js.
	Style, Script []byte
	// Command prints the same result as text, for a reader whose browser runs no script. It is not escaped.
	Command string
	// Bulk, if set, writes more data at the end of the page.
	Bulk func(*bufio.Writer) error
}

// Write writes the page, with its data redacted.
func (c Content) Write(w io.Writer, redactor *redact.Redactor) error {
	data, err := json.Marshal(c.Data)
	if err != nil {
		return err
	}
	// Marshal escapes every "<" in a raw message, so no text can end or open a script element.
	data, err = json.Marshal(json.RawMessage(redactor.JSON(data)))
	if err != nil {
		return err
	}
	data = escapeControls(data)
	style := append(Assets(assets, "page.css"), c.Style...)
	script := append(Assets(assets, "dom.js", "numbers.js", "memory.js", "frame.js"), c.Script...)
	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprintf(out, string(Assets(assets, "head.html")), hash(style), hash(script), style, c.Command, data)
	// The script comes before the bulk of the file, so that the summary shows while that is still being read.
	fmt.Fprintf(out, "<script>%s</script>\n", script)
	if c.Bulk != nil {
		if err := c.Bulk(out); err != nil {
			return err
		}
	}
	fmt.Fprint(out, "</body>\n</html>\n")
	return out.Flush()
}

// escapeControls escapes the control characters that json.Marshal leaves alone, in case the page is printed to a terminal.
func escapeControls(data []byte) []byte {
	var out []byte
	for i := bytes.IndexFunc(data, term.IsControl); i >= 0; i = bytes.IndexFunc(data, term.IsControl) {
		r, size := utf8.DecodeRune(data[i:])
		out = fmt.Appendf(append(out, data[:i]...), `\u%04x`, r)
		data = data[i+size:]
	}
	return append(out, data...)
}

// Assets joins the named files of a package's embedded folder "assets".
func Assets(files embed.FS, names ...string) (text []byte) {
	for _, name := range names {
		data, err := files.ReadFile("assets/" + name)
		if err != nil {
			panic(err) // it is compiled in
		}
		text = append(text, data...)
	}
	return text
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}
