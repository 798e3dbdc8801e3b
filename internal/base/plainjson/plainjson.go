// Package plainjson writes JSON in which <, > and & stand for themselves, as they do in JavaScript's JSON.stringify.
// encoding/json escapes them by default, which would hide a command such as "make 2>&1" from the patterns of graders and guards.
package plainjson

import (
	"bytes"
	"encoding/json"
	"io"
)

// NewEncoder returns an encoder that writes each value to w on a line of its own.
func NewEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// Bytes returns v as JSON, with no final newline. It is for values that always have a JSON form, such as strings and
// structs of strings. For a value that has none it returns nil; use NewEncoder to get the error.
func Bytes(v any) json.RawMessage {
	var out bytes.Buffer
	if err := NewEncoder(&out).Encode(v); err != nil {
		return nil
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// String is Bytes as a string.
func String(v any) string { return string(Bytes(v)) }
