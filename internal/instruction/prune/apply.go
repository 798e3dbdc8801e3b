package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/instruction/prune"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/store"
)

// recordOf returns the patch that adds removed selectors to the project's list of them.
func recordOf(project string, removed []string) (*prune.Patch, error) {
	record := &prune.Patch{Dir: project}
	if len(removed) == 0 {
		return record, nil
	}
	return record, record.Append(config.RemovedFileName, config.RemovedHeader, removed)
}

// diffWithRecord returns a patch's diff, followed by that of the list of removed selectors if both apply in one folder.
func diffWithRecord(patch *prune.Patch, project string, removed []string) (string, error) {
	if patch.Dir != project {
		return patch.Diff()
	}
	record, err := recordOf(project, removed)
	if err != nil {
		return "", err
	}
	record.Changes = slices.Concat(patch.Changes, record.Changes)
	return record.Diff()
}

// writePatch applies a patch and records the removed selectors, after copying what git could not restore.
func (a *app) writePatch(patch *prune.Patch, project, run string, removed []string) error {
	record, err := recordOf(project, removed)
	if err != nil {
		return err
	}
	if err := backUp(patch, project, run); err != nil {
		return fmt.Errorf("not written, since no copy could be made of the files that git cannot restore: %w", err)
	}
	if patch.Dir == project { // all or nothing
		patch.Changes = append(patch.Changes, record.Changes...)
		record.Changes = nil
	}
	for _, part := range []*prune.Patch{patch, record} {
		if err := part.Write(); err != nil {
			return errors.Join(err, term.Warnings(a.stderr, a.log, patch.Warnings))
		}
		for _, c := range part.Changes {
			verb := "edited "
			if c.Edits == nil {
				verb = "deleted"
			} else if c.Before == "" {
				verb = "created"
			}
			fmt.Fprintln(a.stdout, verb, term.Plain(c.Path))
		}
	}
	return term.Warnings(a.stderr, a.log, patch.Warnings)
}

// backUp copies the files of a patch that git could not restore, and adds a warning that says where.
// The copies are not redacted, so they stay out of the run's folder, which people share.
func backUp(patch *prune.Patch, project, run string) error {
	paths, err := patch.Uncommitted()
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
	if err := patch.Copy(paths, dir); err != nil {
		return err
	}
	warning := fmt.Sprintf("git cannot restore %s, so a copy is kept in %s", strings.Join(paths, ", "), input.Display(dir))
	patch.Warnings = append(patch.Warnings, warning)
	return nil
}
