package page

import (
	"bytes"
	"slices"

	"github.com/keepcut/keepcut/internal/base/tokens"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// InstructionsFile holds an ablation's Instructions. A run may lack the file, and one with a bounded case always does.
const InstructionsFile = "instructions.json"

// Instructions are the units of an ablation as they were when it started.
type Instructions struct {
	Schema int       `json:"schema"`
	Units  []Passage `json:"units"`
	// FileTokens has the tokens of each of the units' files, including the parts that the ablation does not ask about.
	FileTokens map[string]int `json:"file_tokens,omitempty"`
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
func NewInstructions(from *project.Project, units []instruction.Unit) Instructions {
	doc := Instructions{Schema: spec.Schema, FileTokens: map[string]int{}}
	for _, u := range from.Instructions.Units {
		if slices.ContainsFunc(units, func(asked instruction.Unit) bool { return asked.File.Path == u.File.Path }) {
			harness, _ := from.BestReach(u)
			doc.FileTokens[u.File.Path] += from.Tokens(u, harness)
		}
	}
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

// fileTokens returns the tokens of each whole file. If a run did not store them, the text around a single unit gives an estimate.
func (doc Instructions) fileTokens(rulings []ablate.Ruling) map[string]int {
	if doc.FileTokens != nil || len(doc.Units) != 1 || len(rulings) != 1 {
		return doc.FileTokens
	}
	only := doc.Units[0]
	if only.Before+only.After == "" {
		return nil
	}
	return map[string]int{only.Path: rulings[0].Tokens + tokens.Count(only.Before) + tokens.Count(only.After)}
}
