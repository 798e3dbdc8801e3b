// Package page writes an audit as one HTML file that needs no network. It shares the frame and the style of a run's page.
package page

import (
	"embed"
	"io"

	"github.com/keepcut/keepcut/internal/base/redact"
	frame "github.com/keepcut/keepcut/internal/report/page"
	"github.com/keepcut/keepcut/internal/tool/audit"
)

//go:embed assets
var assets embed.FS

// data is what the page's script draws.
type data struct {
	Doc     *audit.Document `json:"doc"`
	Figures figures         `json:"figures"`
	// Texts has the text of each of Doc.Units, and Plots the plot of each of Doc.Graders.
	Texts []string `json:"texts"`
	Plots []plot   `json:"plots"`
}

// Write writes the page of an audit. The page holds the instructions' text and the document's counts, and no conversation.
func Write(w io.Writer, doc *audit.Document, redactor *redact.Redactor) error {
	shown := data{Doc: doc}
	for _, unit := range doc.Units {
		shown.Texts = append(shown.Texts, unit.Text)
	}
	for _, grader := range doc.Graders {
		drawn, err := newPlot(grader, doc.From, doc.To)
		if err != nil {
			return err
		}
		shown.Plots = append(shown.Plots, drawn)
	}
	shown.Figures = newFigures(doc, shown.Plots)
	content := frame.Content{
		Data:    shown,
		Style:   frame.Assets(assets, "audit.css"),
		Script:  frame.Assets(assets, "words.js", "rules.js", "units.js", "summary.js"),
		Command: "keepcut audit",
	}
	return content.Write(w, redactor)
}
