package report

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
)

// YAML prints v with the keys and values of its JSON form. Parsers of YAML 1.1 and of YAML 1.2 read the same values.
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

// yamlValue writes the decoder's next value. lead starts the first line, and indent starts every other line.
// The YAML library is not used, since it leaves bidirectional control characters unescaped.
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

// needsNoQuotes reports whether text is a simple ASCII word that no YAML version reads as a number, a boolean or null.
func needsNoQuotes(text string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	simple := strings.IndexAny(text, letters) == 0 && strings.Trim(text, letters+"0123456789_-./") == ""
	keywords := []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
	return simple && !slices.Contains(keywords, strings.ToLower(text))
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
		if needsNoQuotes(t) {
			return t
		}
		return strconv.Quote(t) // for valid UTF-8, each of Go's escapes means the same in YAML
	}
	return "null"
}
