package page

import (
	"bytes"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

// InstructionsFile holds an ablation's Instructions. A run may lack the file, and one with a bounded case always does.
const InstructionsFile = "instructions.json"

// Instructions are the units of an ablation as they were when it started.
type Instructions struct {
	Schema int       `json:"schema"`
	Units  []Passage `json:"units"`
}

// A Passage is the text of a unit.
type Passage struct {
	ID   string `json:"id"`
	Path string `json:"path"`
	Text string `json:"text"`
	// Borrowed marks an imported file that is not only instructions, such as package.json. Its text is not stored.
	Borrowed bool `json:"borrowed,omitempty"`
	// Before and After are the rest of the file. They are set only if the ablation is about a single unit.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// NewInstructions returns the document for the units that an ablation asks about.
func NewInstructions(units []instruction.Unit) Instructions {
	doc := Instructions{Schema: spec.Schema}
	for _, u := range units {
		p := Passage{ID: u.ID, Path: u.File.Path, Borrowed: u.File.Borrowed}
		if !p.Borrowed {
			p.Text = string(u.Text())
		}
		if len(units) == 1 && p.Text != "" && bytes.Count(u.File.Data, u.Text()) == 1 {
			before, after, _ := bytes.Cut(u.File.Data, u.Text())
			p.Before = string(before)
			p.After = string(after)
		}
		doc.Units = append(doc.Units, p)
	}
	return doc
}
