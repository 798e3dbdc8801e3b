package redact

import (
	"bytes"
	"encoding/json"
)

// JSON returns valid JSON without secrets. Strings are decoded before they are redacted, so no escape can hide a secret. A
// number that holds a secret becomes a string.
func (r *Redactor) JSON(data []byte) []byte {
	// The known spellings of a secret cover every escape but these two.
	hasRareEscape := bytes.Contains(data, []byte(`\u`)) || bytes.Contains(data, []byte(`\/`))
	if !hasRareEscape && bytes.Equal(r.Bytes(data), data) {
		return data
	}
	out := make([]byte, 0, len(data))
	for len(data) > 0 {
		// Take one token off data: a string, a number, or any other single byte. end is the token's length.
		end := 1
		switch c := data[0]; {
		case c == '"':
			for ; end < len(data) && data[end] != '"'; end++ {
				if data[end] == '\\' {
					end++
				}
			}
			end = min(end+1, len(data))
			var s string
			if json.Unmarshal(data[:end], &s) == nil {
				if clean := r.String(s); clean != s {
					out = append(out, `"`+inJSON(clean, false)+`"`...)
					data = data[end:]
					continue
				}
			}
		case c == '-' || '0' <= c && c <= '9':
			end = len(data) - len(bytes.TrimLeft(data, "0123456789+-.eE"))
			if !bytes.Equal(r.Bytes(data[:end]), data[:end]) {
				out = append(out, `"`+Mark+`"`...)
				data = data[end:]
				continue
			}
		}
		out = append(out, data[:end]...)
		data = data[end:]
	}
	return out
}
