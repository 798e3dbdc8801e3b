package instruction

import (
	"bytes"
	"encoding/json"
	"slices"
)

// A jsonNode is a JSON value and its place in the file. Its bytes start where the previous
// sibling ends, so they include the separating comma and the value's key.
type jsonNode struct {
	key, text  string
	start, end int
	object     bool
	children   []jsonNode
}

func (m jsonNode) get(key string) jsonNode {
	if i := slices.IndexFunc(m.children, func(inner jsonNode) bool { return inner.key == key }); i >= 0 {
		return m.children[i]
	}
	return jsonNode{}
}

// inner unwraps m: it returns the child called key if that child is an object, and otherwise m.
// Plugins write their hooks and servers both with and without such a wrapper.
func (m jsonNode) inner(key string) jsonNode {
	if inner := m.get(key); inner.object {
		return inner
	}
	return m
}

// parseJSON returns the zero jsonNode for text that is not JSON.
func parseJSON(data []byte) jsonNode {
	text := bytes.TrimPrefix(data, []byte("\ufeff"))
	if !json.Valid(text) {
		return jsonNode{}
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	offset := func() int { return len(data) - len(text) + int(decoder.InputOffset()) }
	// read decodes the next value. keyed means that the value is in an object, so its key comes first.
	var read func(start int, keyed bool) jsonNode
	read = func(start int, keyed bool) jsonNode {
		m := jsonNode{start: start}
		token, _ := decoder.Token() // the text is valid
		if keyed {
			m.key, _ = token.(string)
			token, _ = decoder.Token()
		}
		m.text, _ = token.(string)
		m.object = token == json.Delim('{')
		if m.object || token == json.Delim('[') {
			for at := offset(); decoder.More(); at = offset() {
				m.children = append(m.children, read(at, m.object))
			}
			_, _ = decoder.Token()
		}
		m.end = offset()
		return m
	}
	return read(0, false)
}
