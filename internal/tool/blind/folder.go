package blind

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/store"
)

// CollectNamed is Collect for the runs with the given names under root. With no names, it takes the latest run.
func CollectNamed(root string, names []string) (rows []Row, errored int, err error) {
	if len(names) == 0 {
		names = []string{store.Latest}
	}
	runs := make([]*store.Run, len(names))
	for i, name := range names {
		runs[i], err = store.Find(root, name, "")
		if err != nil {
			return nil, 0, err
		}
	}
	rows, errored, err = Collect(runs)
	if err == nil && len(rows) == 0 {
		err = errors.New("no trial there has a result, so there is nothing to judge; see keepcut report")
	}
	return rows, errored, err
}

// Lock creates the folder of a judge's file, and keeps other processes from writing that file until the lock is closed.
func Lock(path string) (io.Closer, error) {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if err := makePrivateFolder(dir); err != nil {
		return nil, err
	}
	lock, err := process.TryLock(filepath.Join(dir, "."+name+".lock"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w; wait for the other keepcut judge, or choose another --label or --out", input.Display(path), err)
	}
	return lock, nil
}

// Save writes a judge's file, with secrets redacted.
func (f *File) Save(path string, redactor *redact.Redactor) error { return saveJSON(path, f, redactor) }

// Save writes a summary to stem.json and stem.md, with secrets redacted.
func (s *Summary) Save(stem string, redactor *redact.Redactor) error {
	if err := makePrivateFolder(filepath.Dir(stem)); err != nil {
		return err
	}
	if err := saveJSON(stem+".json", s, redactor); err != nil {
		return err
	}
	markdown := redactor.String(SummaryMarkdown(s))
	return atomicfile.Write(stem+".md", []byte(markdown), 0o600)
}

// makePrivateFolder creates dir, hidden from git and other users. An existing folder is the user's, and is left as it is.
func makePrivateFolder(dir string) error {
	_, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = store.MakePrivate(dir)
	}
	if err != nil {
		return fmt.Errorf("%w; choose another place with --out", err)
	}
	return nil
}

func saveJSON(path string, document any, redactor *redact.Redactor) error {
	var data bytes.Buffer
	if err := term.JSON(&data, document); err != nil {
		return err
	}
	return atomicfile.Write(path, redactor.JSON(data.Bytes()), 0o600)
}
