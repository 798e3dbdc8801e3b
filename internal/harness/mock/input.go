package mock

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/spec"
)

// Types lists the names that an expectation can have as its Type.
func Types() []string { return []string{"string", "number", "boolean", "array", "object"} }

// field returns the value at a dotted path, or nil if there is none.
func field(value json.RawMessage, dotted string) json.RawMessage {
	for key := range strings.SplitSeq(dotted, ".") {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		if json.Unmarshal(value, &object) == nil {
			value = object[key]
			continue
		}
		i, err := strconv.Atoi(key)
		if err != nil || json.Unmarshal(value, &list) != nil || i < 0 || i >= len(list) {
			return nil
		}
		value = list[i]
	}
	return value
}

// Text returns a JSON string's content, and any other value as compact JSON.
func Text(value json.RawMessage) string {
	var s string
	if typeOf(value) == "string" && json.Unmarshal(value, &s) == nil {
		return s
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // an absent value is empty
	return compact.String()
}

// typeOf returns the JSON type of a valid value, or "" for a missing one.
func typeOf(value json.RawMessage) string {
	if len(value) == 0 {
		return ""
	}
	switch value[0] {
	case '"':
		return "string"
	case '{':
		return "object"
	case '[':
		return "array"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	return "number"
}

func sameJSON(a, b json.RawMessage) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

// violation describes how a call's input fails an expectation. It returns "" if the expectation is met.
func violation(e spec.Expectation, input json.RawMessage) (string, error) {
	value := field(input, e.Field)
	met := slices.Contains(e.OneOf, Text(value))
	wanted := "one of " + strings.Join(e.OneOf, ", ")
	switch {
	case e.Type != "":
		met = typeOf(value) == e.Type
		wanted = "of type " + e.Type
	case e.Pattern != "":
		p, err := pattern.Compile(e.Pattern, e.Flags)
		if err == nil {
			met, err = p.Match(Text(value))
		}
		wanted = "a match for /" + e.Pattern + "/" + e.Flags
		if err != nil {
			return "", err
		}
	case len(e.OneOf) == 1:
		wanted = e.OneOf[0]
	}
	switch {
	case value == nil:
		return fmt.Sprintf("%s is missing, and must be %s", e.Field, wanted), nil
	case !met:
		return fmt.Sprintf("%s is %.200s, and must be %s", e.Field, string(value), wanted), nil
	}
	return "", nil
}

var (
	// placeholder matches {{input.FIELD}}, with FIELD in group 1, and {{file:PATH}}, with PATH in group 2.
	placeholder = pattern.Lazy(`\{\{\s*(?:input\.([^{}\s]+)|file:\s*((?:[^{}]|\{input\.[^{}]+\})+?))\s*\}\}`)
	// inFileName matches {input.FIELD} inside such a PATH.
	inFileName = pattern.Lazy(`\{input\.([^{}]+)\}`)
)

// Includes returns each PATH in a body's {{file:PATH}} placeholders. A path that contains
// {input.FIELD} is complete only when the tool is called.
func Includes(body string) (paths []string) {
	for _, m := range placeholder().FindAllStringSubmatch(body, -1) {
		if m[2] != "" {
			paths = append(paths, path.Clean(m[2]))
		}
	}
	return paths
}

// fill replaces the placeholders in a mock's body. It makes a single pass, so placeholders
// inside an input or an included file are left alone.
func fill(m spec.Mock, input json.RawMessage) (text string, err error) {
	text = placeholder().ReplaceAllStringFunc(m.Body, func(found string) string {
		parts := placeholder().FindStringSubmatch(found)
		if parts[1] != "" {
			return Text(field(input, parts[1]))
		}
		name := inFileName().ReplaceAllStringFunc(parts[2], func(found string) string {
			return Text(field(input, inFileName().FindStringSubmatch(found)[1]))
		})
		content, ok := m.Files[path.Clean(name)]
		if !ok {
			err = fmt.Errorf("there is no %s", name)
		}
		return content
	})
	return text, err
}
