package page

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/keepcut/keepcut/internal/base/redact"
)

// A Patch is an ablation's patch, as keepcut prune prints it when the page is written.
type Patch struct {
	// Text is the patch with its labels. It may hold secrets, and need not be valid UTF-8.
	Text string
	// Stored means that the diff is the run's own copy, which was redacted when it was stored.
	Stored bool
	// Doubts are the reasons why prune --write would refuse the patch, and Warnings are for its reviewer.
	Doubts, Warnings []string
}

// A shownPatch is what the script knows of a Patch.
type shownPatch struct {
	Text string `json:"text"`
	// Redacted means that a secret was taken out, so that the patch no longer matches the files.
	Redacted bool `json:"redacted"`
	// Copyable means that the patch is valid UTF-8, as the text on a clipboard must be.
	Copyable bool     `json:"copyable"`
	Doubts   []string `json:"doubts"`
	Warnings []string `json:"warnings"`
}

// shown returns the redacted patch, or nil if p is nil.
func (p *Patch) shown(redactor *redact.Redactor) *shownPatch {
	if p == nil {
		return nil
	}
	text := redactor.String(p.Text)
	return &shownPatch{
		Text:     text,
		Redacted: text != p.Text || p.Stored && strings.Contains(text, redact.Mark),
		Copyable: utf8.ValidString(text),
		Doubts:   append([]string{}, p.Doubts...),
		Warnings: append([]string{}, p.Warnings...),
	}
}

// writeBytes writes the patch for Copy and Download. It uses base64, since JSON would alter bytes that are not UTF-8.
func (p *shownPatch) writeBytes(w *bufio.Writer) {
	encoded := base64.StdEncoding.EncodeToString([]byte(p.Text))
	fmt.Fprintf(w, "<script type=\"application/octet-stream\" id=\"patch-bytes\">%s</script>\n", encoded)
}
