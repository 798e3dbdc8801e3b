package audit

import (
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/keepcut/keepcut/internal/base/schema"
)

// JSONSchema describes a Document.
func JSONSchema() (*schema.Schema, error) {
	s, err := jsonschema.For[Document](nil)
	if err != nil {
		return nil, err
	}
	s.Schema = schema.Draft
	s.Title = "The result of keepcut audit"
	return s, nil
}
