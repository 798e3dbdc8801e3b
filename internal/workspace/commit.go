package workspace

import (
	"os"
	"path"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Commit holds the files that a Base takes from git's history.
type Commit struct {
	ID string
	// Entries have paths relative to the Base's Dir.
	Entries []git.Entry
}

// hash identifies the files by their names, kinds and contents.
func (c *Commit) hash() spec.Digest {
	var files []any
	for _, e := range c.Entries {
		files = append(files, []any{e.Path, e.Object, e.IsLink(), e.IsExecutable()})
	}
	return spec.HashOf(files)
}

// copyTo writes the files into dir, without the links that lead out of it. It copies no git object.
func (c *Commit) copyTo(repository, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return git.Read(repository, c.Entries, func(e git.Entry, data []byte) error {
		if !e.IsLink() {
			return WriteFile(root, e.Path, spec.File{Data: data, Executable: e.IsExecutable()})
		}
		if leadsOut(e.Path, string(data)) {
			return nil
		}
		return WriteFile(root, e.Path, spec.File{Link: string(data)})
	})
}

// leadsOut reports whether the link at the relative path rel points outside the folder that rel is relative to.
func leadsOut(rel, link string) bool {
	return path.IsAbs(link) || !filepath.IsLocal(path.Join(path.Dir(rel), link))
}
