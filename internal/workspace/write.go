package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/keepcut/keepcut/internal/spec"
)

// WriteTree writes files below dir, creating it if need be.
func WriteTree(dir string, files spec.Tree) error {
	if len(files) == 0 {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	return errors.Join(writeTree(root, files), root.Close())
}

func writeTree(root *os.Root, files spec.Tree) error {
	for _, p := range files.Paths() {
		if err := WriteFile(root, p, files[p]); err != nil {
			return err
		}
	}
	return nil
}

// WriteFile writes one file with its folders. No link can lead it out of root.
func WriteFile(root *os.Root, name string, f spec.File) error {
	if dir := path.Dir(name); dir != "." {
		if err := root.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	if f.Link != "" {
		_ = root.Remove(name) // if something stays in the way, Symlink says so
		return root.Symlink(f.Link, name)
	}
	if info, err := root.Stat(name); err == nil && !info.Mode().IsRegular() {
		return &fs.PathError{Op: "write", Path: name, Err: errors.New("not a regular file")} // opening a pipe would block
	}
	if err := root.WriteFile(name, f.Data, 0o644); err != nil {
		return err
	}
	if !f.Executable {
		return nil
	}
	return root.Chmod(name, 0o755)
}
