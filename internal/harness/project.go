package harness

import (
	"encoding/json"
	"path"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/keepcut/keepcut/internal/base/input"
)

// A SettingsFile is where a repository configures a CLI.
type SettingsFile struct {
	Path string
	// Keys are the settings that are copied even to an empty workspace: those that choose the model, its effort
	// and the instructions. None may hold a secret or start a program. "a.b" names the key b in the table a.
	Keys []string
	// Confine, if set, removes from those settings the parts that work only in the user's own checkout.
	Confine func(Document)
}

// A Document is the top-level table of a settings file.
// The values of a JSON file stay as they were written, since the order of their keys can matter.
type Document map[string]any

// ParseDocument reads TOML or JSON with comments, as the file's name says. It returns nil if the file is neither.
func ParseDocument(name string, data []byte) Document {
	data = input.Clean(data)
	if path.Ext(name) != ".toml" {
		return asTable(json.RawMessage(PlainJSON(data)))
	}
	doc := Document{}
	if toml.Unmarshal(data, &doc) != nil {
		return nil
	}
	return doc
}

// asTable returns a value as a table, or nil if it is something else.
func asTable(value any) Document {
	switch value := value.(type) {
	case Document:
		return value
	case map[string]any:
		return value
	case json.RawMessage:
		var fields map[string]json.RawMessage
		if json.Unmarshal(value, &fields) != nil {
			return nil
		}
		table := Document{}
		for key, field := range fields {
			table[key] = field
		}
		return table
	}
	return nil
}

// Only returns a document with just the named settings. The key "a.b" keeps b, and nothing else, of the table a.
func (d Document) Only(keys []string) Document {
	kept := Document{}
	inner := map[string][]string{}
	for _, key := range keys {
		top, rest, isNested := strings.Cut(key, ".")
		value, isSet := d[top]
		switch {
		case !isSet:
		case isNested && asTable(value) != nil:
			inner[top] = append(inner[top], rest)
		default:
			kept[top] = value
		}
	}
	for top, rest := range inner {
		table := asTable(d[top]).Only(rest)
		if len(table) > 0 {
			kept[top] = table
		}
	}
	return kept
}

// Encode returns the document as TOML or as JSON, as the file's name says.
func (d Document) Encode(name string) []byte {
	// Every value came from a parser of the same format, so each can be written.
	if path.Ext(name) == ".toml" {
		data, _ := toml.Marshal(d)
		return append([]byte{}, data...)
	}
	data, _ := json.MarshalIndent(d, "", "  ")
	return data
}
