package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
)

// MaxKeptBytes bounds what is kept of one workspace.
const MaxKeptBytes = 64 << 20

// Keep copies the workspace to dir, private to the user, and redacts every name and every file with hide. It leaves out
// dependencies, files that are unchanged from the base, and .git, where a secret would survive redaction.
func (s Snapshot) Keep(root *os.Root, dir string, hide func([]byte) []byte) (err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	kept, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer kept.Close()
	budget := int64(MaxKeptBytes)
	walk(root, func(rel string, info fs.FileInfo) {
		before := s.entries[rel]
		unchanged := before.inBase && sameStat(before.info, info)
		if err != nil || unchanged || isDependency(rel) || info.Size() > budget {
			return
		}
		data, ok := readContent(root.Name(), rel, info, budget)
		if !ok {
			return
		}
		budget -= info.Size()
		rel = string(hide([]byte(rel)))
		data = hide(data)
		if err = kept.MkdirAll(filepath.Dir(rel), 0o700); err != nil {
			return
		}
		if info.Mode().IsRegular() {
			err = kept.WriteFile(rel, data, 0o600|info.Mode()&0o100)
		} else {
			err = kept.Symlink(string(data), rel)
		}
	})
	return err
}
