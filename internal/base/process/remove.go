package process

import (
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveAll removes what a command left at path, read-only folders included.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(p string, d fs.DirEntry, err error) error { // the second try reports what is left
		if err == nil && d.IsDir() {
			_ = os.Chmod(p, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}
