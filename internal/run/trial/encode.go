package trial

import (
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// encode returns v as JSON without secrets.
func encode(v any, redactor *redact.Redactor) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return redactor.JSON(data), nil
}

// encodeTrace is encode for a trace, and empties the trace to free its memory. The trace's Lines hold every
// image that the agent saw. They are encoded separately and in pieces, which makes far fewer copies.
func encodeTrace(t *trace.Trace, redactor *redact.Redactor) ([]byte, error) {
	size := escapedSize(t.Lines)
	lines := []byte(t.Lines)
	t.Lines = ""
	data, err := encode(t, redactor)
	*t = trace.Trace{}
	if err != nil || len(lines) == 0 {
		return data, err
	}
	lines = redactor.Bytes(lines) // as a whole, since a secret can span lines

	const pieceBytes = 64 << 10
	// Reopen the JSON object, and add the lines as its last field.
	data = slices.Grow(data[:len(data)-len("}")], size+len(`,"lines":""}`))
	data = append(data, `,"lines":"`...)
	for len(lines) > 0 {
		end := min(len(lines), pieceBytes)
		for end < len(lines) && !utf8.RuneStart(lines[end]) {
			end++
		}
		quoted, _ := json.Marshal(string(lines[:end])) // a string always encodes
		data = append(data, quoted[1:len(quoted)-1]...)
		lines = lines[end:]
	}
	return append(data, `"}`...), nil
}
