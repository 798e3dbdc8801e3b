// Package page writes a run as one HTML file that needs no network.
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

// Write writes the page of a run, whose result is doc. It redacts all text before it
// encodes any, so w must not be a writer that redacts: that could damage the encoded parts.
func Write(w io.Writer, run *store.Run, doc *result.Document, redactor *redact.Redactor) error {
	records, err := run.InOrder()
	if err != nil {
		return err
	}
	summary, err := newIndex(run, doc, records)
	if err != nil {
		return err
	}
	data, err := json.Marshal(summary)
	if err != nil {
		return err
	}
	// Marshal escapes every "<" in a raw message, so no text can end or open a script element.
	data, err = json.Marshal(json.RawMessage(redactor.JSON(data)))
	if err != nil {
		return err
	}
	data = escapeControls(data)
	style := asset("page.css")
	script := asset("dom.js", "words.js", "summary.js", "ablation.js", "plot.js", "run.js", "trials.js", "trial.js", "main.js")
	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprintf(out, string(asset("head.html")), hash(style), hash(script), style, data)
	// The script comes before the bulk of the file, so that the summary shows while that is still being read.
	fmt.Fprintf(out, "<script>%s</script>\n", script)
	if err := writeChunks(out, newReader(run, redactor, len(records)), records); err != nil {
		return err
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

func asset(names ...string) (text []byte) {
	for _, name := range names {
		data, err := assets.ReadFile("assets/" + name)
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
