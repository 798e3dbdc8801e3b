package input

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A Value is a part of a Document, with its line and column. An absent value has the position of the mapping that lacks it, so
// that faults still point somewhere.
type Value struct {
	doc    *Document
	node   *yaml.Node
	parent *yaml.Node
	// splitKeys lists, with spaces between them, the keys that Split has given to another reader.
	splitKeys string
}

// An Entry is a key of a mapping, with its value.
type Entry struct{ Key, Value Value }

func (d *Document) value(n *yaml.Node) Value {
	for n.Alias != nil {
		n = n.Alias
	}
	return Value{doc: d, node: n}
}

// Present reports whether v was written, and is not null.
func (v Value) Present() bool { return v.node != nil && v.node.ShortTag() != "!!null" }

// IsMap reports whether v is a mapping.
func (v Value) IsMap() bool { return v.node != nil && v.node.Kind == yaml.MappingNode }

// IsList reports whether v is a sequence.
func (v Value) IsList() bool { return v.node != nil && v.node.Kind == yaml.SequenceNode }

// Text returns a scalar as it was written, and "" for anything else.
func (v Value) Text() string {
	if !v.Present() {
		return ""
	}
	return v.node.Value
}

// Or returns v if it is present, else other.
func (v Value) Or(other Value) Value {
	if v.Present() || !other.Present() {
		return v
	}
	return other
}

func (v Value) faultf(format string, args ...any) Fault {
	f := Fault{File: v.doc.Name, Line: 1, Column: 1, Message: fmt.Sprintf(format, args...)}
	for _, n := range []*yaml.Node{v.parent, v.node} {
		if n != nil {
			f.Line, f.Column = n.Line, n.Column
		}
	}
	return f
}

// Where returns v's place as file:line:col.
func (v Value) Where() string {
	f := v.faultf("")
	return fmt.Sprintf("%s:%d:%d", f.File, f.Line, f.Column)
}

// Faultf records a fault at v's place.
func (v Value) Faultf(format string, args ...any) {
	v.doc.Faults = append(v.doc.Faults, v.faultf(format, args...))
}

// Warnf records a warning at v's place.
func (v Value) Warnf(format string, args ...any) {
	v.doc.Warnings = append(v.doc.Warnings, v.faultf(format, args...))
}

// Items returns the items of a sequence.
func (v Value) Items() []Value {
	if !v.IsList() {
		return nil
	}
	items := make([]Value, len(v.node.Content))
	for i, n := range v.node.Content {
		items[i] = v.doc.value(n)
	}
	return items
}

// Entries returns the entries of a mapping in order, with YAML merges applied.
// A repeated key is a fault.
func (v Value) Entries() []Entry {
	if !v.IsMap() {
		return nil
	}
	var entries, merged []Entry
	seen := map[string]Value{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		e := Entry{v.doc.value(pair[0]), v.doc.value(pair[1])}
		if e.Key.node.ShortTag() == "!!merge" {
			for _, source := range append(e.Value.Items(), e.Value) {
				merged = append(merged, source.Entries()...)
			}
		} else if first, ok := seen[e.Key.Text()]; ok {
			e.Key.Faultf("%q is already set on line %d; remove one", e.Key.Text(), first.node.Line)
		} else {
			seen[e.Key.Text()] = e.Key
			entries = append(entries, e)
		}
	}
	for _, e := range merged {
		if _, ok := seen[e.Key.Text()]; !ok {
			seen[e.Key.Text()] = e.Key
			entries = append(entries, e)
		}
	}
	return entries
}

// Key returns the value under name in a mapping.
func (v Value) Key(name string) Value {
	for _, e := range v.Entries() {
		if e.Key.Text() == name {
			return e.Value
		}
	}
	if v.node == nil {
		return v
	}
	return Value{doc: v.doc, parent: v.node}
}

// Split divides a mapping into two: one with the named keys, and one with the rest. Both have v's place.
func (v Value) Split(names ...string) (named, rest Value) {
	empty := yaml.Node{Kind: yaml.MappingNode, Line: v.node.Line, Column: v.node.Column}
	named = Value{doc: v.doc, node: new(empty)}
	rest = Value{doc: v.doc, node: new(empty), splitKeys: strings.Join(names, " ")}
	for _, e := range v.Entries() {
		part := rest.node
		if slices.Contains(names, e.Key.Text()) {
			part = named.node
		}
		part.Content = append(part.Content, e.Key.node, e.Value.node)
	}
	return named, rest
}

// SuggestKey returns advice on an unknown key of a mapping, given the keys that its reader knows.
func (v Value) SuggestKey(name string, known []string) string {
	return Suggest(name, slices.Concat(known, strings.Fields(v.splitKeys)))
}

// Need returns the value under name, and records a fault if it is missing or blank.
func (v Value) Need(name string) Value {
	got := v.Key(name)
	blank := got.Present() && got.node.Kind == yaml.ScalarNode && strings.TrimSpace(got.Text()) == ""
	if !got.Present() || blank {
		got.Faultf("%q is missing or empty; add it", name)
	}
	return got
}

// OneOf returns v's text, and records a fault if it is present but not among choices.
func (v Value) OneOf(what string, choices ...string) string {
	if v.IsMap() || v.IsList() {
		v.Scalar() // records the wrong type
	} else if v.Present() && !slices.Contains(choices, v.Text()) {
		v.Faultf("unknown %s %q; %s", what, v.Text(), Suggest(v.Text(), choices))
	}
	return v.Text()
}

// LocalPath returns v as a clean relative path, and records a fault if it leaves the workspace.
func (v Value) LocalPath() string {
	if v.Text() == "" {
		return ""
	}
	if !filepath.IsLocal(v.Text()) || strings.HasPrefix(v.Text(), "~/") {
		v.Faultf("the path %q leaves the workspace; write a relative path without \"..\"", v.Text())
	}
	return path.Clean(v.Text())
}

// AtLeast records a fault if v is a number below least.
func (v Value) AtLeast(least float64) {
	if n, ok := v.number(); ok && n < least {
		v.Faultf("%s is too small; write %g or more", v.Text(), least)
	}
}
