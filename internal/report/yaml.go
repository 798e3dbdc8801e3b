package report

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
)

// YAML prints what JSON does, so that readers of YAML 1.1 and of 1.2 get the same values.
func YAML(w io.Writer, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var b strings.Builder
	if err := yamlValue(&b, decoder, "", ""); err != nil {
		return err
	}
	_, err = io.WriteString(w, b.String())
	return err
}

// yamlValue writes the decoder's next value. lead starts its first line, and indent any other.
// The YAML library would not do: it writes characters that reorder text as they are.
func yamlValue(b *strings.Builder, decoder *json.Decoder, lead, indent string) error {
	token, err := decoder.Token()
	if err != nil {
		return err
	}
	open, nested := token.(json.Delim)
	if !nested {
		b.WriteString(lead + yamlScalar(token) + "\n")
		return nil
	}
	if !decoder.More() {
		b.WriteString(lead + map[json.Delim]string{'[': "[]\n", '{': "{}\n"}[open])
	} else if strings.HasSuffix(lead, ": ") {
		b.WriteString(strings.TrimSuffix(lead, " ") + "\n")
		lead = indent
	}
	for ; decoder.More(); lead = indent {
		marker := "- "
		if open == '{' {
			key, err := decoder.Token()
			if err != nil {
				return err
			}
			marker = yamlScalar(key) + ": "
		}
		if err := yamlValue(b, decoder, lead+marker, indent+"  "); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

func yamlScalar(token json.Token) string {
	switch t := token.(type) {
	case bool:
		return strconv.FormatBool(t)
	case json.Number:
		// YAML 1.1 takes 1e-7 for a string.
		if digits, exponent, ok := strings.Cut(t.String(), "e"); ok && !strings.Contains(digits, ".") {
			return digits + ".0e" + exponent
		}
		return t.String()
	case string:
		const letters = "abcdefghijklmnopqrstuvwxyz"
		lower := strings.Map(func(r rune) rune {
			if 'A' <= r && r <= 'Z' {
				return r - 'A' + 'a'
			}
			return r
		}, t)
		if strings.IndexAny(lower, letters) == 0 && strings.Trim(lower, letters+"0123456789_-./") == "" &&
			!slices.Contains([]string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}, lower) {
			return t
		}
		return strconv.Quote(t) // for valid UTF-8, each of Go's escapes means the same in YAML
	}
	return "null"
}
