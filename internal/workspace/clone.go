package workspace

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Clone copies the folder from into to. Files keep their times, and share their
// blocks where the file system can do that.
func Clone(from, to string) error {
	return filepath.WalkDir(from, func(p string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := filepath.Join(to, p[len(from):])
		if d.IsDir() {
			return os.MkdirAll(target, 0o755)
		}
		return cloneEntry(p, target)
	})
}

// cloneEntry copies a file or a link, and skips anything else.
func cloneEntry(from, to string) error {
	info, err := os.Lstat(from)
	switch {
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		link, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(link, to)
	case !info.Mode().IsRegular():
		return nil
	}
	if err := cloneFile(from, to, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// copyFile uses copy_file_range on Linux, which shares blocks on Btrfs and XFS.
func copyFile(from, to string, mode fs.FileMode) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// Scrub redacts the files of a copied workspace with hide. If any file changes, Scrub also removes .git, which may hold the same
// secret in compressed form.
func Scrub(dir string, hide func([]byte) []byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	walk(root, func(rel string, info fs.FileInfo) {
		data, whole := readContent(dir, rel, info, MaxKeptBytes)
		clean := hide(data)
		if whole && info.Mode().IsRegular() && !bytes.Equal(clean, data) {
			removeErr := root.Remove(rel)
			writeErr := root.WriteFile(rel, clean, 0o600)
			gitErr := root.RemoveAll(".git")
			err = errors.Join(err, removeErr, writeErr, gitErr)
		}
	})
	return err
}
