package conversations

import (
	"database/sql"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"
	_ "modernc.org/sqlite" // the driver named sqlite

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
)

// These start a file that is not plain text.
const (
	sqliteMagic = "SQLite format 3\x00"
	zstdMagic   = "\x28\xb5\x2f\xfd"
)

// sourcesIn returns the logs in a file: the file itself, or each session of a database. An empty file has none.
func sourcesIn(file string) ([]source, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, errUnreadable
	}
	if !info.Mode().IsRegular() {
		return nil, errNotRegular
	}
	start, err := readStart(file)
	if err != nil {
		return nil, errUnreadable
	}
	log := source{file: file, size: info.Size()}
	switch {
	case start == "":
		return nil, nil
	case strings.HasPrefix(start, sqliteMagic):
		return sessionsIn(file)
	case strings.HasPrefix(start, zstdMagic):
		log.open = func() (io.ReadCloser, error) { return openCompressed(file) }
	case strings.Contains(start, "{") || filepath.Ext(file) == ".jsonl":
		log.open = func() (io.ReadCloser, error) { return os.Open(file) }
	default: // it may be one huge line
		return nil, errNotALog
	}
	return []source{log}, nil
}

func readStart(file string) (string, error) {
	opened, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	start, err := io.ReadAll(io.LimitReader(opened, int64(len(sqliteMagic))))
	return string(start), err
}

// A compressedFile reads a file through its decoder, and closes both.
type compressedFile struct {
	*zstd.Decoder
	file *os.File
}

func (c compressedFile) Close() error {
	c.Decoder.Close()
	return c.file.Close()
}

func openCompressed(file string) (io.ReadCloser, error) {
	opened, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(opened, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return compressedFile{Decoder: decoder, file: opened}, nil
}

// openDatabase opens an SQLite file so that nothing is written to it or beside it.
func openDatabase(file string) (*sql.DB, error) {
	path, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	address := url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro&_pragma=busy_timeout(5000)"}
	_, err = os.Stat(path + "-wal")
	if err != nil { // no CLI has it open, and a reader that is not told so would create that file
		address.RawQuery = "mode=ro&immutable=1"
	}
	return sql.Open("sqlite", address.String())
}

// sessionsIn returns the sessions of a database, if it is one of a CLI's.
func sessionsIn(file string) ([]source, error) {
	db, err := openDatabase(file)
	if err != nil {
		return nil, errUnreadable
	}
	defer db.Close()
	for _, cli := range registry.CLIs() {
		if cli.LogDatabase == nil {
			continue
		}
		sessions, err := cli.LogDatabase.Sessions(db)
		if err != nil {
			continue
		}
		var sources []source
		for _, session := range sessions {
			open := func() (io.ReadCloser, error) { return openSession(file, cli.LogDatabase, session) }
			sources = append(sources, source{file: file, open: open})
		}
		return sources, nil
	}
	return nil, errNotALog
}

// openSession returns a session as a log. The export ends when the log is closed.
func openSession(file string, format *harness.LogDatabase, session string) (io.ReadCloser, error) {
	db, err := openDatabase(file)
	if err != nil {
		return nil, err
	}
	reader, writer := io.Pipe()
	go func() {
		err := format.Export(db, session, writer)
		writer.CloseWithError(errors.Join(err, db.Close()))
	}()
	return reader, nil
}
