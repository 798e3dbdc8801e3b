package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
	"github.com/keepcut/keepcut/internal/base/redact"
)

// A journal is an append-only file of JSON lines. It never keeps a partly written line.
type journal struct {
	file *os.File
	size int64
}

// openJournal opens or creates a journal, and cuts off a last line that a crash left incomplete.
func openJournal(name string) (*journal, error) {
	f, err := os.OpenFile(name, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	size, err := endOfLastLine(f)
	if err == nil {
		err = f.Truncate(size)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &journal{file: f, size: size}, nil
}

// endOfLastLine returns the offset after a file's last newline, or 0 if it has none.
func endOfLastLine(f *os.File) (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	buffer := make([]byte, 4096)
	for end := info.Size(); end > 0; {
		start := max(0, end-int64(len(buffer)))
		block := buffer[:end-start]
		if _, err := f.ReadAt(block, start); err != nil {
			return 0, err
		}
		if i := bytes.LastIndexByte(block, '\n'); i >= 0 {
			return start + int64(i) + 1, nil
		}
		end = start
	}
	return 0, nil
}

// add appends v as a redacted line. If sync is true, the line is on disk before add returns.
func (j *journal) add(v any, redactor *redact.Redactor, sync bool) error {
	line, err := json.Marshal(v)
	if err != nil {
		return err
	}
	n, err := j.file.Write(append(redactor.JSON(line), '\n'))
	if err != nil {
		// After a full disk, the next line must not be joined to half of this one.
		return errors.Join(err, j.file.Truncate(j.size))
	}
	j.size += int64(n)
	if sync {
		return atomicfile.Sync(j.file)
	}
	return nil
}
