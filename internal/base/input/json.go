package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/keepcut/keepcut/internal/base/plainjson"
)

// parseJSON gives JSON the same nodes as YAML. A YAML parser will not do: it
// refuses tabs and surrogate pairs, and accepts much that is not JSON.
func (d *Document) parseJSON(text []byte) *yaml.Node {
	values, _ := JSONShape(text)
	if !d.smallEnough(text, values) {
		return nil
	}
	position := &cursor{text: text}
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		offset := 0
		if se, ok := errors.AsType[*json.SyntaxError](err); ok {
			offset = int(se.Offset) - 1
		}
		line, column := position.at(offset)
		d.fault(line, column, "not valid JSON: %v; look for a stray comma, a comment or a missing quote", err)
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return d.accept(jsonNode(decoder, position), text)
}

// jsonNode reads one value from a decoder whose input is known to be valid.
func jsonNode(decoder *json.Decoder, position *cursor) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode}
	rest := bytes.TrimLeft(position.text[decoder.InputOffset():], " \t\n,:")
	n.Line, n.Column = position.at(len(position.text) - len(rest))
	token, _ := decoder.Token()
	switch t := token.(type) {
	case json.Delim:
		n.Kind = yaml.SequenceNode
		n.Tag = "!!seq"
		if t == '{' {
			n.Kind = yaml.MappingNode
			n.Tag = "!!map"
		}
		for decoder.More() {
			n.Content = append(n.Content, jsonNode(decoder, position))
		}
		_, _ = decoder.Token()
	case string:
		n.Tag = "!!str"
		n.Value = t
		n.Style = yaml.DoubleQuotedStyle
	case json.Number:
		n.Tag = "!!int"
		n.Value = t.String()
		if strings.ContainsAny(n.Value, ".eE") {
			n.Tag = "!!float"
		}
	case bool:
		n.Tag = "!!bool"
		n.Value = strconv.FormatBool(t)
	default:
		n.Tag = "!!null"
	}
	return n
}

// JSON returns v as compact JSON, with keys in the order in which they were written.
func (v Value) JSON() json.RawMessage {
	var parts []string
	switch {
	case !v.Present():
		return json.RawMessage("null")
	case v.IsMap():
		for _, e := range v.Entries() {
			parts = append(parts, plainjson.String(e.Key.Text())+":"+string(e.Value.JSON()))
		}
		return json.RawMessage("{" + strings.Join(parts, ",") + "}")
	case v.IsList():
		for _, item := range v.Items() {
			parts = append(parts, string(item.JSON()))
		}
		return json.RawMessage("[" + strings.Join(parts, ",") + "]")
	}
	text := strings.ToLower(v.node.Value)
	switch v.node.ShortTag() {
	case "!!bool", "!!int", "!!float":
		if json.Valid([]byte(text)) {
			return json.RawMessage(text)
		}
	}
	return plainjson.Bytes(v.node.Value)
}
