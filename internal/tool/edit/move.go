package edit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/base/tokens"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/instruction/prune"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// MoveOptions say what to move, and where it is needed.
type MoveOptions struct {
	// ID selects the text.
	ID string
	// Paths are the globs of the files for which the text is to load.
	Paths []string
	// Logs are files and folders of conversations. If there are none, the user's own are read.
	Logs []string
}

type loader = func(project.Options) (*project.Project, error)

// A mover holds what is known of one move.
type mover struct {
	MoveOptions
	project *project.Project
	// moved is the text that leaves the file source.
	moved  instruction.Subset
	source *instruction.File
	// text is the moved text, with the headings above it and the tags around it.
	text []byte
	// required names the harnesses that must still get the text.
	required []string
}

// Move returns the edit that moves text, word for word, to a file that loads on demand.
// It changes no file. load reads the project.
func Move(ctx context.Context, load loader, where project.Options, o MoveOptions) (*Edit, error) {
	m, err := newMover(load, where, o)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(m.selectText(), m.checkPaths()); err != nil {
		return nil, err
	}
	to, err := m.chooseDestination()
	if err != nil {
		return nil, err
	}
	patch, err := m.patch(to)
	if err != nil {
		return nil, err
	}
	delay, err := m.readLogs(ctx, to)
	if err != nil {
		return nil, err
	}
	size := term.Count(tokens.Count(string(m.project.Instructions.Text(m.moved))), "token")
	headline := fmt.Sprintf("Moves %s (about %s) to %s, which loads when the agent reads a file in %s.",
		o.ID, size, to.path, strings.Join(o.Paths, " or "))
	return &Edit{Patch: patch, Labels: slices.Concat([]string{headline}, delay, []string{"Untested: no trial supports this move."})}, nil
}

// newMover loads the project for every harness, since --harness must not hide a configured one that would lose the text.
func newMover(load loader, where project.Options, o MoveOptions) (*mover, error) {
	patterns := where.Harnesses
	where.Harnesses = nil
	where.EveryCLI = true
	p, err := load(where)
	if err != nil {
		return nil, err
	}
	if p.Shared != nil {
		return nil, errors.New("--move works on a repository's own instructions; run it in the folder of the shared rules")
	}
	if p.Config.HarnessesSet || len(patterns) == 0 {
		patterns = slices.Concat(p.Config.Harnesses, patterns)
	}
	var known []string
	for _, h := range p.InUse {
		known = append(known, h.Name)
	}
	required, err := project.Choose("--harness", "harness", patterns, known)
	return &mover{MoveOptions: o, project: p, required: required}, err
}

// selectText finds the text to move, and refuses text that would mean something else in another file.
func (m *mover) selectText() error {
	set := m.project.Instructions
	moved, err := set.Select(spec.Selector{Text: m.ID, Where: "--move"})
	if err != nil {
		return err
	}
	m.moved = moved
	for _, u := range m.units() {
		if m.source != nil && m.source != u.File {
			return fmt.Errorf("--move: %s selects text in %s and in %s; move one file's text at a time", m.ID, m.source.Path, u.File.Path)
		}
		m.source = u.File
	}
	if m.source == nil {
		return fmt.Errorf("--move: %s holds no text; keepcut weigh lists the units", m.ID)
	}
	isProse := slices.Contains([]instruction.Kind{instruction.Root, instruction.Rule, instruction.Imported}, m.source.Kind)
	isAlwaysSent := slices.ContainsFunc(m.required, func(name string) bool { return m.source.Reach[name].Delivery == instruction.Always })
	if !isProse || m.source.Borrowed || !isAlwaysSent {
		return fmt.Errorf("--move: %s is not a rule that %s always sends; keepcut weigh lists those", m.ID, strings.Join(m.required, " or "))
	}
	withImports := slices.Clone(moved)
	set.FollowImports(withImports)
	if !slices.Equal(withImports, moved) {
		return fmt.Errorf("--move: %s imports a file, by a path that would not hold elsewhere; move the imported file's text instead", m.ID)
	}
	text := set.Texts(moved)[m.source]
	_, body := input.FrontMatter(text)
	m.text = slices.Concat(bytes.Trim(text[body:], "\r\n\ufeff"), []byte(m.newline()))
	return nil
}

// units returns the units of which some text moves.
func (m *mover) units() []instruction.Unit {
	return slices.DeleteFunc(slices.Clone(m.project.Instructions.Units), func(u instruction.Unit) bool { return !m.moved.Touches(u) })
}

// newline returns the line ending of the source file.
func (m *mover) newline() string {
	if bytes.Contains(m.source.Data, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

// patch returns the changes to the source, the destination and the files that name the text.
func (m *mover) patch(to destination) (*prune.Patch, error) {
	p := m.project
	kept := p.Instructions.All()
	kept.MarkAll(m.moved, false)
	patch, err := prune.Make(p.Config.Dir, p.Instructions, kept)
	if err != nil {
		return nil, err
	}
	patch.Create(to.path, to.content)
	patch.Warnings = append(patch.Warnings, m.warningsAbout(to)...)
	if remains := p.Remains(m.moved); remains != "" {
		patch.Warnings = append(patch.Warnings, remains)
	}
	return patch, m.updateSelectors(patch, kept, to)
}
