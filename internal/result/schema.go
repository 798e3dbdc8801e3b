package result

import (
	"errors"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/keepcut/keepcut/internal/base/schema"
	"github.com/keepcut/keepcut/internal/spec"
)

// JSONSchema describes a Document.
func JSONSchema() (*schema.Schema, error) {
	options := &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*schema.Schema{
		reflect.TypeFor[spec.Outcome](): {Enum: []any{string(spec.Pass), string(spec.Fail), string(spec.Soft), string(spec.Error)}},
		reflect.TypeFor[spec.Counts]():  {Types: []string{"null", "object"}, AdditionalProperties: &schema.Schema{Type: "integer"}},
	}}
	s, err := jsonschema.For[Document](options)
	ablation, ablationErr := jsonschema.For[Ablation](options)
	certificate, certificateErr := jsonschema.For[Certificate](options)
	if err := errors.Join(err, ablationErr, certificateErr); err != nil {
		return nil, err
	}
	s.Schema = schema.Draft
	s.Title = "The result of keepcut run, keepcut ablate or keepcut certify"
	s.Required = slices.DeleteFunc(s.Required, func(key string) bool {
		return ablation.Properties[key] != nil || certificate.Properties[key] != nil
	})
	s.If = &schema.Schema{Properties: map[string]*schema.Schema{"command": {Const: new(any("ablate"))}}}
	s.Then = &schema.Schema{Required: ablation.Required}
	s.Else = &schema.Schema{
		If:   &schema.Schema{Properties: map[string]*schema.Schema{"command": {Const: new(any("certify"))}}},
		Then: &schema.Schema{Required: certificate.Required},
	}
	return s, nil
}
