package prune

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
)

// Uncommitted returns the paths that the patch changes and that git could not restore,
// because they are ignored, untracked, edited since the last commit, or in no repository.
func (p *Patch) Uncommitted() ([]string, error) {
	steps, err := p.steps()
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, s := range steps {
		if s.Before == "" { // a new file replaces nothing
			continue
		}
		// Git runs in the file's own folder, so that a file in a submodule is found too.
		git := exec.Command("git", "cat-file", "blob", "HEAD:./"+filepath.Base(s.Path))
		git.Dir = filepath.Join(p.Dir, filepath.Dir(s.Path))
		committed, err := git.Output()
		if err != nil || !bytes.Equal(committed, s.before.data) {
			paths = append(paths, s.Path)
		}
	}
	return paths, nil
}

// Copy copies some of the patch's files, as they are before it is applied, to the same paths under dir.
func (p *Patch) Copy(paths []string, dir string) error {
	for _, name := range paths {
		file, err := p.read(name)
		if err != nil {
			return err
		}
		to := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
			return err
		}
		if err := file.writeTo(to); err != nil {
			return err
		}
	}
	return nil
}
