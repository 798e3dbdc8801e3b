package prune

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
)

// Write applies the patch: all of it or, if anything fails, none.
func (p *Patch) Write() error {
	steps, err := p.steps()
	if err != nil {
		return err
	}
	// Every new file is on disk before the first old one is touched.
	staged := map[string]atomicfile.Staged{}
	for _, s := range steps {
		if s.Edits == nil {
			continue
		}
		name := filepath.Join(p.Dir, s.Path)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return fmt.Errorf("%w; nothing was changed", err)
		}
		file, err := atomicfile.Stage(name, s.after, s.before.mode.Perm())
		if err != nil {
			return fmt.Errorf("%w; nothing was changed", err)
		}
		staged[s.Path] = file
		defer file.Discard()
	}
	for i, s := range steps {
		if file, ok := staged[s.Path]; ok {
			err = file.Commit()
		} else {
			err = os.Remove(filepath.Join(p.Dir, s.Path))
		}
		if err != nil {
			return errors.Join(err, p.undo(steps[:i]))
		}
	}
	for _, s := range steps {
		// As git does, remove the folders that are now empty.
		for dir := filepath.Dir(s.Path); dir != "."; dir = filepath.Dir(dir) {
			if err := os.Remove(filepath.Join(p.Dir, dir)); err != nil {
				break
			}
		}
	}
	return nil
}

// undo restores the files that the steps changed.
func (p *Patch) undo(steps []step) (err error) {
	for _, s := range steps {
		name := filepath.Join(p.Dir, s.Path)
		if s.Before == "" {
			err = errors.Join(err, os.Remove(name))
		} else {
			err = errors.Join(err, s.before.writeTo(name))
		}
	}
	return err
}
