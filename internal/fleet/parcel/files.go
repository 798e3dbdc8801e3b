package parcel

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

// ReadFiles returns the files and links in a folder, and follows none of the links.
func ReadFiles(dir string) (spec.Tree, error) {
	tree := spec.Tree{}
	return tree, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		name, _ := filepath.Rel(dir, path) // path is below dir
		var file spec.File
		if d.Type()&fs.ModeSymlink != 0 {
			file.Link, err = os.Readlink(path)
		} else {
			file, err = instruction.ReadFile(path)
		}
		tree[name] = file
		return err
	})
}
