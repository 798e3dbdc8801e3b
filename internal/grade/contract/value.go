package contract

import (
	"encoding/json"
	"fmt"
	"strings"
)

// ErrorCode returns the code of the structured error in a tool's result, or "".
// It is the string under error.code, code or error in a JSON object, around
// which a CLI may have put text. Only a short word counts as a code: a message
// can quote content, and codes are stored where content must not be.
func ErrorCode(text string) string {
	for _, object := range objects(text) {
		nested, _ := object["error"].(map[string]any)
		for _, v := range []any{nested["code"], object["code"], object["error"]} {
			if code := scalar(v); isCode(code) {
				return code
			}
		}
	}
	return ""
}

func isCode(s string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
	return s != "" && len(s) <= 64 && strings.Trim(s, letters) == ""
}

// objects returns the outermost JSON objects in text. The number of tries is
// bounded, since each may read to the end of the text.
func objects(text string) []map[string]any {
	var found []map[string]any
	for range 64 {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			break
		}
		object, n := decode(text[start:])
		if object != nil {
			found = append(found, object)
		}
		text = text[start+max(n, 1):]
	}
	return found
}

// decode returns the object that text starts with and its length, or nil.
// Numbers stay as written, so that long ids are not rounded.
func decode(text string) (object map[string]any, n int) {
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	if d.Decode(&object) != nil {
		return nil, 0
	}
	return object, int(d.InputOffset())
}

// scalar returns a string or a number as text, and "" for anything else.
func scalar(v any) string {
	switch v.(type) {
	case string, json.Number:
		return fmt.Sprint(v)
	}
	return ""
}

// lookup returns the values at path as text, looking into every item of a
// list. Null and the empty string count as absent.
func lookup(v any, path []string) []string {
	switch v := v.(type) {
	case nil:
		return nil
	case []any:
		var all []string
		for _, item := range v {
			all = append(all, lookup(item, path)...)
		}
		return all
	case map[string]any:
		if len(path) > 0 {
			return lookup(v[path[0]], path[1:])
		}
		text, _ := json.Marshal(v) // it was decoded from JSON
		return []string{string(text)}
	}
	if len(path) > 0 || v == "" {
		return nil
	}
	return []string{fmt.Sprint(v)}
}

// normalizeID gives the spellings of an id one form: lower case, no leading zeros, and a
// final "(n)" as ".n". For example, "AC-02 (01)" becomes "ac-2.1".
func normalizeID(id string) string {
	id = strings.ToLower(strings.TrimSpace(id))
	if open := strings.LastIndexByte(id, '('); open > 0 {
		if n, ok := strings.CutSuffix(id[open+1:], ")"); ok && n != "" && strings.Trim(n, "0123456789") == "" {
			id = strings.TrimSpace(id[:open]) + "." + n
		}
	}
	digit := func(c byte) bool { return '0' <= c && c <= '9' }
	out := make([]byte, 0, len(id))
	for i := range len(id) {
		leading := len(out) == 0 || !digit(out[len(out)-1])
		isPadding := id[i] == '0' && leading && i+1 < len(id) && digit(id[i+1])
		if !isPadding {
			out = append(out, id[i])
		}
	}
	return string(out)
}

func normalizeIDs(ids []string) []string {
	out := make([]string, len(ids))
	for i, id := range ids {
		out[i] = normalizeID(id)
	}
	return out
}
