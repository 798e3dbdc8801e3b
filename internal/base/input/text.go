package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileBytes bounds every file that keepcut reads as input.
const MaxFileBytes = 16 << 20

// BOM is the byte order mark of UTF-8.
const BOM = "\ufeff"

// ReadBytes reads a regular file of at most MaxFileBytes.
func ReadBytes(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, pathError(path, err)
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: not a regular file", Display(path))
	}
	if info.Size() > MaxFileBytes {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB; split it, or move it elsewhere", Display(path), MaxFileBytes>>20)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, pathError(path, err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxFileBytes))
	if err != nil {
		return nil, pathError(path, err)
	}
	return data, nil
}

func pathError(path string, err error) error {
	if pe, ok := errors.AsType[*fs.PathError](err); ok {
		err = pe.Err
	}
	return fmt.Errorf("%s: %w", Display(path), err)
}

// Decode returns data as UTF-8 without a byte order mark. It does not check that the result is valid.
func Decode(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // what cannot be decoded becomes U+FFFD
	return bytes.TrimLeft(text, BOM)
}

// Clean is Decode, with lines that end in LF.
func Clean(data []byte) []byte {
	data = Decode(data)
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
}

// invalidAt returns the offset of the first byte that is not UTF-8 text, or -1.
func invalidAt(text []byte) int {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return i
		}
		i += size
	}
	return -1
}

// A cursor turns offsets, given in rising order, into lines and columns.
type cursor struct {
	text                 []byte
	offset, line, column int // line and column from 0
}

func (c *cursor) at(offset int) (line, column int) {
	offset = min(offset, len(c.text))
	for ; c.offset < offset; c.offset++ {
		switch b := c.text[c.offset]; {
		case b == '\n':
			c.line++
			c.column = 0
		case utf8.RuneStart(b):
			c.column++
		}
	}
	return c.line + 1, c.column + 1
}

// FrontMatter finds the YAML block that opens a Markdown file. It returns the
// block, from its opening line, and the offset at which the body starts. With
// no block, these are nil and the length of any byte order mark.
func FrontMatter(data []byte) (block []byte, body int) {
	start := len(data) - len(bytes.TrimPrefix(data, []byte(BOM)))
	offset := start
	for line := range bytes.Lines(data[start:]) {
		fence := string(bytes.TrimRight(line, " \t\r\n")) == "---"
		if offset == start && !fence {
			break
		}
		if offset > start && fence {
			return data[start:offset], offset + len(line)
		}
		offset += len(line)
	}
	return nil, start
}
