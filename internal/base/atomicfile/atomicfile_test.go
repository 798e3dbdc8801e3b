package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

const (
	oldText = "the old content\n"
	newText = "the new content, which is longer\n"
)

// A faultyFile is a real temporary file whose operations fail with the errors that are set.
type faultyFile struct {
	*os.File
	writeErr, chmodErr, syncErr, closeErr error
}

// Write stores half of the data before it fails, as a disk that fills up does.
func (f faultyFile) Write(data []byte) (int, error) {
	if f.writeErr == nil {
		return f.File.Write(data)
	}
	n, err := f.File.Write(data[:len(data)/2])
	return n, errors.Join(f.writeErr, err)
}

func (f faultyFile) Chmod(mode fs.FileMode) error { return errors.Join(f.chmodErr, f.File.Chmod(mode)) }
func (f faultyFile) Sync() error                  { return f.syncErr }
func (f faultyFile) Close() error                 { return errors.Join(f.closeErr, f.File.Close()) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// oldFile returns the path of a file that holds oldText, alone in its folder.
func oldFile(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "AGENTS.md")
	must(t, os.WriteFile(path, []byte(oldText), 0o600))
	return path
}

// checkAlone checks a file's content, and that no temporary file is left beside it.
func checkAlone(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	if string(got) != want {
		t.Errorf("the file holds %q; want %q", got, want)
	}
	entries, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	if len(entries) != 1 {
		t.Errorf("the folder holds %v; want only %s", entries, filepath.Base(path))
	}
}

func TestWritesReplaceContentAndMode(t *testing.T) {
	for name, write := range map[string]func(string, []byte, fs.FileMode) error{"Write": Write, "WriteLocked": WriteLocked} {
		t.Run(name, func(t *testing.T) {
			path := oldFile(t)
			must(t, write(path, []byte(newText), 0o755))
			checkAlone(t, path, newText)
			info, err := os.Stat(path)
			must(t, err)
			if info.Mode().Perm() != 0o755 {
				t.Errorf("the mode is %v; want 0755", info.Mode())
			}
		})
	}
}

func TestInjectedFailures(t *testing.T) {
	for _, test := range []struct {
		name     string
		file     faultyFile
		wantErr  error
		wantText string
	}{
		{name: "full disk", file: faultyFile{writeErr: syscall.ENOSPC}, wantErr: syscall.ENOSPC, wantText: oldText},
		{name: "failed chmod", file: faultyFile{chmodErr: syscall.EPERM}, wantErr: syscall.EPERM, wantText: oldText},
		{name: "failed sync", file: faultyFile{syncErr: syscall.EIO}, wantErr: syscall.EIO, wantText: oldText},
		{name: "failed close", file: faultyFile{closeErr: syscall.EDQUOT}, wantErr: syscall.EDQUOT, wantText: oldText},
		{name: "sync is unsupported", file: faultyFile{syncErr: syscall.ENOTSUP}, wantText: newText},
		{name: "sync is invalid", file: faultyFile{syncErr: syscall.EINVAL}, wantText: newText},
	} {
		t.Run(test.name, func(t *testing.T) {
			path := oldFile(t)
			temp, err := createTemp(path)
			must(t, err)
			test.file.File = temp
			err = replace(test.file, path, 0o644, writeBytes([]byte(newText)))
			if !errors.Is(err, test.wantErr) {
				t.Errorf("got the error %v; want %v", err, test.wantErr)
			}
			checkAlone(t, path, test.wantText)
			if err := temp.Close(); !errors.Is(err, fs.ErrClosed) {
				t.Error("the temporary file was left open")
			}
		})
	}
}

// No file can be renamed over a folder, whoever runs the test.
func TestFailedRename(t *testing.T) {
	path := oldFile(t)
	folder := filepath.Dir(path)
	before, err := os.ReadDir(filepath.Dir(folder))
	must(t, err)

	err = Write(folder, []byte(newText), 0o644)
	if _, fromRename := errors.AsType[*os.LinkError](err); !fromRename {
		t.Errorf("got the error %v; want a failed rename", err)
	}
	checkAlone(t, path, oldText)
	after, err := os.ReadDir(filepath.Dir(folder))
	must(t, err)
	if len(after) != len(before) {
		t.Errorf("a temporary file is left: %v", after)
	}
}

func TestStreamThatFailsHalfway(t *testing.T) {
	path := oldFile(t)
	err := Stream(path, 0o644, func(w io.Writer) error {
		_, err := io.WriteString(w, "half")
		return errors.Join(err, io.ErrUnexpectedEOF)
	})
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got the error %v; want the writer's", err)
	}
	checkAlone(t, path, oldText)
}

func TestDiscardKeepsTheOldFile(t *testing.T) {
	path := oldFile(t)
	staged, err := Stage(path, []byte(newText), 0o644)
	must(t, err)
	staged.Discard()
	checkAlone(t, path, oldText)
}

func TestWriteLockedRemovesWhatAKillLeft(t *testing.T) {
	path := oldFile(t)
	must(t, os.WriteFile(filepath.Join(filepath.Dir(path), ".AGENTS.md.keepcut"), []byte("half"), 0o600))
	must(t, WriteLocked(path, []byte(newText), 0o644))
	checkAlone(t, path, newText)
}
