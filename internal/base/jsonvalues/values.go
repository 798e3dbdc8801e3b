// Package jsonvalues cuts a log into JSON values, and holds only one at a time.
package jsonvalues

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// After ErrJSON a Reader can go on to the next value. After ErrRead it cannot.
var (
	ErrJSON = errors.New("not valid JSON; a log has one event on each line, and the last may have been cut short")
	ErrRead = errors.New("it cannot be read")
)

// A Reader cuts a log into JSON values, without checking them: one or more on each line,
// or the items of an array. Otherwise only the first may run over several lines,
// and any that follows one which did.
type Reader struct {
	r   *bufio.Reader
	buf []byte
	// line is where the last value began, and at where the reader is.
	line, at int
	count    int
	inArray  bool
	// spread means that the last value ran over several lines, outside an array.
	spread bool
	// rest is what follows the last value on its line.
	rest []byte
}

const bom = "\ufeff"

// NewReader returns a Reader of UTF-8 text, or of UTF-16 with a byte order mark.
func NewReader(r io.Reader) *Reader {
	const size = 64 << 10
	text := transform.NewReader(bufio.NewReaderSize(r, size), unicode.BOMOverride(transform.Nop))
	return &Reader{r: bufio.NewReaderSize(text, size), at: 1}
}

// Line returns the line on which the last value began.
func (v *Reader) Line() int { return v.line }

// InArray reports whether the last value was an item of an array.
func (v *Reader) InArray() bool { return v.inArray }

// Spread reports whether the last value ran over several lines, outside an array.
func (v *Reader) Spread() bool { return v.spread }

// AtEnd reports whether only white space is left.
func (v *Reader) AtEnd() bool {
	_, err := v.peek()
	return errors.Is(err, io.EOF)
}

// peek skips white space and byte order marks, and returns the byte after them.
func (v *Reader) peek() (byte, error) {
	if len(v.rest) > 0 {
		return v.rest[0], nil
	}
	for {
		next, err := v.r.Peek(len(bom))
		switch {
		case len(next) == 0 && errors.Is(err, io.EOF):
			return 0, io.EOF
		case len(next) == 0:
			return 0, ErrRead
		case string(next) == bom:
			v.skip(len(bom))
		case next[0] == '\n':
			v.at++
			v.skip(1)
		case next[0] == ' ' || next[0] == '\t' || next[0] == '\r':
			v.skip(1)
		default:
			return next[0], nil
		}
	}
}

func (v *Reader) skip(n int) { _, _ = v.r.Discard(n) } // they have been peeked at

// Next returns a value that is good until the next call, or io.EOF.
func (v *Reader) Next() ([]byte, error) {
	if len(v.rest) > 0 {
		return v.firstOf(v.rest), nil
	}
	c, err := v.peek()
	if v.inArray && err == nil && c == ']' {
		v.skip(1)
		v.inArray = false
		c, err = v.peek()
	}
	// An object may spread over several lines only if it is the file's first, or if the one before it did.
	// In a file of one event a line, an unclosed object is a damaged line.
	maySpread := v.count == 0 || v.spread
	v.line = v.at
	v.spread = false
	switch {
	case v.inArray && (errors.Is(err, io.EOF) || err == nil && c != ','):
		v.inArray = false
		return nil, ErrJSON
	case err != nil:
		return nil, err
	}
	v.count++
	if v.inArray || c == '[' { // the events are the items of an array
		v.skip(1) // the bracket, or the comma before this item
		v.inArray = true
		c, _ = v.peek()
		v.line = v.at
		if c != '{' {
			v.inArray = false
			return nil, errors.New("an array holds something other than events")
		}
		return v.object()
	}
	line, err := v.restOfLine()
	if err != nil {
		return nil, err
	}
	if maySpread && c == '{' && new(nesting).end(line) < 0 {
		return v.finish(append(bytes.Clone(line), '\n'))
	}
	// Following the braces is slow, so it is done only where two events may meet.
	if bytes.Contains(line, []byte(`}{"`)) || bytes.IndexByte(line, '\r') >= 0 {
		return v.firstOf(line), nil
	}
	return line, nil
}

// firstOf returns the first object of a line, and keeps the rest. Two processes that append to one
// log can leave two events on a line, and a file whose lines end in CR alone is one long line.
func (v *Reader) firstOf(line []byte) []byte {
	end := new(nesting).end(line)
	if end < 0 {
		end = len(line)
	}
	v.rest = bytes.TrimLeft(line[end:], " \t\r")
	return line[:end]
}

func (v *Reader) restOfLine() ([]byte, error) {
	line, err := v.r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		v.buf = append(v.buf[:0], line...)
		for errors.Is(err, bufio.ErrBufferFull) {
			line, err = v.r.ReadSlice('\n')
			v.buf = append(v.buf, line...)
		}
		line = v.buf
	}
	v.at++
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, ErrRead
	}
	return bytes.TrimRight(line, " \t\r\n"), nil
}

// finish reads the rest of an object whose first line is start.
func (v *Reader) finish(start []byte) ([]byte, error) {
	var n nesting
	n.end(start)
	v.buf = start
	v.spread = true
	return v.until(n)
}

func (v *Reader) object() ([]byte, error) {
	v.buf = v.buf[:0]
	return v.until(nesting{})
}

// until adds to buf up to the end of the object that n has followed so far.
func (v *Reader) until(n nesting) ([]byte, error) {
	for !n.broken {
		_, err := v.r.Peek(1)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, ErrRead
		}
		chunk, _ := v.r.Peek(v.r.Buffered())
		end := n.end(chunk)
		if end >= 0 {
			chunk = chunk[:end]
		} else if n.broken {
			chunk = chunk[:n.brokenAt]
		}
		v.buf = append(v.buf, chunk...)
		v.at += bytes.Count(chunk, []byte("\n"))
		v.skip(len(chunk))
		if end >= 0 {
			return v.buf, nil
		}
	}
	return nil, ErrJSON
}

// A nesting follows the braces of one object.
type nesting struct {
	depth           int
	quoted, escaped bool
	last            byte // outside strings, and not white space
	// broken means that this cannot be JSON. It keeps a line that was cut from taking in the rest of the file.
	broken bool
	// brokenAt is where that showed, in the last data. The next value may start there.
	brokenAt int
}

// end returns the length of the part of data that completes the object, or -1.
func (n *nesting) end(data []byte) int {
	for i, c := range data {
		switch {
		case n.quoted && c == '\n', !n.quoted && c == '{' && n.last == '}':
			n.broken = true
			n.brokenAt = i
			return -1
		case n.escaped:
			n.escaped = false
		case n.quoted:
			n.quoted = c != '"'
			n.escaped = c == '\\'
		case c > ' ':
			n.last = c
			n.quoted = c == '"'
			switch c {
			case '{':
				n.depth++
			case '}':
				n.depth--
				if n.depth == 0 {
					return i + 1
				}
			}
		}
	}
	return -1
}
