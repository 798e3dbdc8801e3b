package prune

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/store"
)

// A Record is an addition to a project's list of the selectors that prune has removed.
// A selector on that list may match nothing without being an error.
type Record struct {
	ProjectDir string
	// File is the list's name in ProjectDir, and Header is the comment that opens a new list.
	File, Header string
	Selectors    []string
}

// patch returns the patch that adds the selectors to the list.
func (r Record) patch() (*Patch, error) {
	p := &Patch{Dir: r.ProjectDir}
	if len(r.Selectors) == 0 {
		return p, nil
	}
	err := p.Append(r.File, r.Header, r.Selectors)
	return p, err
}

// DiffWith returns the patch's diff. The record's diff follows if both apply in the same folder.
func (p *Patch) DiffWith(record Record) (string, error) {
	if p.Dir != record.ProjectDir {
		return p.Diff()
	}
	both, err := record.patch()
	if err != nil {
		return "", err
	}
	both.Changes = slices.Concat(p.Changes, both.Changes)
	return both.Diff()
}

// WriteWith applies the patch of a run, and the record. First it backs up the files that git could not restore.
// It returns the changes that were made, even with an error.
func (p *Patch) WriteWith(record Record, run string) (made []Change, err error) {
	recordPatch, err := record.patch()
	if err != nil {
		return nil, err
	}
	if err := p.backUp(record.ProjectDir, run); err != nil {
		return nil, fmt.Errorf("not written, since no copy could be made of the files that git cannot restore: %w", err)
	}
	if p.Dir == record.ProjectDir { // as one patch, they are applied together or not at all
		p.Changes = append(p.Changes, recordPatch.Changes...)
		recordPatch.Changes = nil
	}
	for _, part := range []*Patch{p, recordPatch} {
		if err := part.Write(); err != nil {
			return made, err
		}
		made = append(made, part.Changes...)
	}
	return made, nil
}

// backUp copies the files that git could not restore, and adds a warning that says where the copies are.
// The copies are not redacted, so they stay out of the run's folder, which people share.
func (p *Patch) backUp(project, run string) error {
	paths, err := p.Uncommitted()
	if err != nil || len(paths) == 0 {
		return err
	}
	backups := filepath.Join(project, store.Folder, "backups")
	if err := store.MakePrivate(backups); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(backups, filepath.Base(run)+"-")
	if err != nil {
		return err
	}
	if err := p.Copy(paths, dir); err != nil {
		return err
	}
	warning := fmt.Sprintf("git cannot restore %s, so a copy is kept in %s", strings.Join(paths, ", "), input.Display(dir))
	p.Warnings = append(p.Warnings, warning)
	return nil
}
