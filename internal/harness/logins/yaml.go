package logins

import (
	"encoding/json"
	"errors"

	"go.yaml.in/yaml/v4"
)

// errYAML stands in for the decoder's errors, which could quote a secret.
var errYAML = errors.New("it is not a YAML mapping")

func parseYAML(data []byte) (object, error) {
	var value any
	if yaml.Unmarshal(data, &value) != nil {
		return nil, errYAML
	}
	asJSON, err := json.Marshal(value)
	if err != nil {
		return nil, errYAML
	}
	return parse(asJSON)
}

// replaceInYAML replaces the value at a path, and keeps the document's order and comments.
func replaceInYAML(data []byte, path []string, value object) ([]byte, error) {
	var doc, replacement yaml.Node
	if yaml.Unmarshal(data, &doc) != nil || len(doc.Content) == 0 {
		return nil, errYAML
	}
	if yaml.Unmarshal(marshal(value), &replacement) != nil {
		return nil, errYAML
	}
	node := doc.Content[0]
	for _, key := range path {
		node = child(node, key)
		if node == nil {
			return nil, errYAML
		}
	}
	*node = *replacement.Content[0]
	return yaml.Marshal(&doc)
}

func child(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}
