// Package schema generates JSON Schemas from the types that read and write
// keepcut's files. They are of draft 7, which editors know best.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/keepcut/keepcut/internal/base/input"
)

// Draft names the dialect.
const Draft = "http://json-schema.org/draft-07/schema#"

// A Schema is a JSON Schema, or a part of one.
type Schema = jsonschema.Schema

// A Builder describes what input.Value.Decode accepts into a struct.
//
// A field of type input.Value must say what it holds, and any other field may, in a tag such as
//
//	holds:"text|map:server"
//
// Each alternative is the name of a definition, after any of the prefixes
// "map:" and "list:". For a slice, the tag describes an item. The definitions
// text, number, duration and any are always there.
type Builder struct {
	defs map[string]*Schema
	used map[string]bool
	errs []error
}

// New returns a Builder.
func New() *Builder { return &Builder{defs: map[string]*Schema{}, used: map[string]bool{}} }

// Define names a schema, for tags to refer to.
func (b *Builder) Define(name string, s *Schema) { b.defs[name] = s }

// Finish returns root as a whole document, or all that is wrong with the tags.
func (b *Builder) Finish(title string, root *Schema) (*Schema, error) {
	for _, name := range slices.Sorted(maps.Keys(b.used)) {
		if b.defs[name] == nil {
			b.errs = append(b.errs, fmt.Errorf("a holds tag names %q, which is not defined", name))
		}
	}
	root.Schema = Draft
	root.Title = title
	root.Definitions = b.defs
	return root, errors.Join(b.errs...)
}

// nullable allows for a key with no value, which reads as an absent one.
func nullable(types ...string) *Schema { return &Schema{Types: append(types, "null")} }

// Enum returns the schema of one of some values, or none.
func Enum[T any](values ...T) *Schema {
	s := &Schema{}
	for _, v := range values {
		s.Enum = append(s.Enum, v)
	}
	s.Enum = append(s.Enum, nil)
	return s
}

// never returns a schema that no value satisfies.
func never() *Schema { return &Schema{Not: &Schema{}} }

// Holds returns the schema that a tag stands for.
func (b *Builder) Holds(tag string) *Schema {
	if names := strings.Split(tag, "|"); len(names) > 1 {
		s := &Schema{}
		for _, name := range names {
			s.AnyOf = append(s.AnyOf, b.Holds(name))
		}
		return s
	}
	switch kind, item, _ := strings.Cut(tag, ":"); kind {
	case "map":
		return mapping(b.Holds(item))
	case "list":
		return list(b.Holds(item))
	case "text": // any scalar is read as it was written
		return nullable("string", "number", "boolean")
	case "number":
		return nullable("number")
	case "duration":
		s := nullable("number", "string")
		s.ExclusiveMinimum = new(0.0)
		s.Pattern = `^\+?(([0-9.]+(ns|us|µs|μs|ms|s|m|h))+|[0-9.]+)$`
		return s
	case "any":
		return &Schema{}
	}
	b.used[tag] = true
	return &Schema{Ref: "#/definitions/" + tag}
}

func mapping(value *Schema) *Schema {
	s := nullable("object")
	s.AdditionalProperties = value
	return s
}

// list returns the schema of a list, for which a single item may also stand.
func list(item *Schema) *Schema {
	return &Schema{AnyOf: []*Schema{{Type: "array", Items: item}, item.CloneSchemas()}}
}

// Struct returns the schema of a mapping that is decoded into a struct like file.
func (b *Builder) Struct(file any, required ...string) *Schema {
	s := b.object(reflect.TypeOf(file))
	for _, key := range required {
		if s.Properties[key] == nil {
			b.errs = append(b.errs, fmt.Errorf("%T has no key %q to require", file, key))
		}
	}
	s.Required = required
	return s
}

func (b *Builder) object(t reflect.Type) *Schema {
	s := mapping(never())
	s.Properties = map[string]*Schema{}
	for _, f := range reflect.VisibleFields(t) {
		if key := f.Tag.Get("yaml"); key != "" {
			s.Properties[key] = b.field(t.String()+"."+f.Name, f.Type, f.Tag.Get("holds"))
			s.PropertyOrder = append(s.PropertyOrder, key)
		}
	}
	return s
}

// field returns the schema of a struct's field, from its type and its holds tag. The name is for error messages.
func (b *Builder) field(name string, t reflect.Type, tag string) *Schema {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return b.field(name, t.Elem(), tag)
	case kind == reflect.Slice:
		return list(b.field(name, t.Elem(), tag))
	case kind == reflect.Map:
		return mapping(b.field(name, t.Elem(), tag))
	case tag != "":
		return b.Holds(tag)
	case t == reflect.TypeFor[input.Value](): // needs a tag
	case t == reflect.TypeFor[time.Duration]():
		return b.Holds("duration")
	case kind == reflect.Struct:
		return b.object(t)
	case kind == reflect.String:
		return b.Holds("text")
	case kind == reflect.Bool:
		return nullable("boolean")
	case kind == reflect.Int:
		return nullable("integer")
	case kind == reflect.Float64:
		return b.Holds("number")
	}
	b.errs = append(b.errs, fmt.Errorf("%s needs a holds tag, to say what it accepts", name))
	return never()
}

// A Variant is one of the forms that a mapping can take.
type Variant struct {
	Name string
	// File is the struct that the mapping is decoded into. It may instead be further Variants, each recognised by having its Name as
	// a key.
	File     any
	Required []string
}

// Keys returns the keys of a variant's struct.
func (v Variant) Keys() []string { return New().object(reflect.TypeOf(v.File)).PropertyOrder }

// Variants are all the forms of a mapping.
type Variants []Variant

// Names returns the variants' names in order.
func (vs Variants) Names() (names []string) {
	for _, v := range vs {
		names = append(names, v.Name)
	}
	return names
}

// Typed returns the schema of a mapping whose key "type" names its variant.
func (b *Builder) Typed(vs Variants) *Schema {
	names := &Schema{}
	s := nullable("object")
	s.Required = []string{"type"}
	s.Properties = map[string]*Schema{"type": names}
	for _, v := range vs {
		names.Enum = append(names.Enum, v.Name)
		s.AllOf = append(s.AllOf, &Schema{
			If:   &Schema{Required: []string{"type"}, Properties: map[string]*Schema{"type": {Const: new(any(v.Name))}}},
			Then: b.variant(v),
		})
	}
	return s
}

func (b *Builder) variant(v Variant) *Schema {
	forms, ok := v.File.(Variants)
	if !ok {
		return b.Struct(v.File, v.Required...)
	}
	s := &Schema{}
	for _, form := range forms {
		s.AnyOf = append(s.AnyOf, b.Struct(form.File, append([]string{form.Name}, form.Required...)...))
	}
	return s
}

// Marshal returns a schema as it is published.
func Marshal(s *Schema) ([]byte, error) {
	data, err := json.MarshalIndent(s, "", "  ")
	return append(data, '\n'), err
}
