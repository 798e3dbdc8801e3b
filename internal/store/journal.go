package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
	"github.com/keepcut/keepcut/internal/base/redact"
)

// A journal is a file of JSON lines that is only ever whole.
type journal struct {
	file *os.File
	size int64
}

// openJournal cuts off a last line that a crash has torn.
func openJournal(name string) (*journal, error) {
	f, err := os.OpenFile(name, os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	size := info.Size()
	for block := make([]byte, 4096); size > 0; {
		start := max(0, size-int64(len(block)))
		if _, err := f.ReadAt(block[:size-start], start); err != nil {
			return nil, errors.Join(err, f.Close())
		}
		i := bytes.LastIndexByte(block[:size-start], '\n')
		size = start + int64(i) + 1
		if i >= 0 {
			break
		}
	}
	if err := f.Truncate(size); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &journal{f, size}, nil
}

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
