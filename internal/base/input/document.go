package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A Document is one parsed file, with the faults found in it so far.
type Document struct {
	Name string
	// Root is absent if the file is empty or does not parse.
	Root Value
	// Body is the text after a Markdown file's front matter, trimmed.
	Body Value
	// Lenient makes an unknown key a warning instead of a fault.
	Lenient          bool
	Faults, Warnings Faults
}

// Read parses the file at path; see Parse.
func Read(path string) (*Document, error) {
	data, err := ReadBytes(path)
	if err != nil {
		return nil, err
	}
	return Parse(Display(path), data), nil
}

// Parse parses data as JSON, Markdown with front matter, or YAML, by name's extension.
func Parse(name string, data []byte) *Document {
	d := &Document{Name: name}
	d.Root = Value{doc: d}
	d.Body = Value{doc: d}
	text := Clean(data)
	if i := invalidAt(text); i >= 0 {
		line, column := (&cursor{text: text}).at(i)
		d.fault(line, column, "this is not UTF-8 text; save the file as UTF-8")
		return d
	}
	ext := strings.ToLower(filepath.Ext(name))
	if ext != ".md" && bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")) {
		line, column := (&cursor{text: text}).at(bytes.IndexByte(text, '`'))
		d.fault(line, column, "the file is wrapped in a Markdown code fence; remove the ``` lines")
		return d
	}
	var root *yaml.Node
	switch ext {
	case ".json":
		root = d.parseJSON(text)
	case ".md":
		block, offset := FrontMatter(text)
		root = d.parseYAML(block)
		body := bytes.TrimLeft(text[offset:], " \t\n")
		line, column := (&cursor{text: text}).at(len(text) - len(body))
		body = bytes.TrimSpace(body)
		if len(body) > 0 {
			d.Body.node = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: string(body), Line: line, Column: column}
		}
	default:
		root = d.parseYAML(text)
	}
	if root != nil {
		d.Root = d.value(root)
	}
	return d
}

func (d *Document) fault(line, column int, format string, args ...any) {
	d.Faults = append(d.Faults, Fault{
		File:    d.Name,
		Line:    max(line, 1),
		Column:  max(column, 1),
		Message: fmt.Sprintf(format, args...),
	})
}

func (d *Document) parseYAML(text []byte) *yaml.Node {
	if !d.smallEnough(text, yamlValues(text)) {
		return nil
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root *yaml.Node
	for {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return d.accept(root, text)
		}
		if err != nil {
			var mark yaml.Mark
			message := err.Error()
			if le, ok := errors.AsType[*yaml.LoadError](err); ok {
				mark, message = le.Mark, le.Message
			}
			d.fault(mark.Line, mark.Column, "not valid YAML: %s; %s", message, yamlAdvice(text, mark.Line))
			return nil
		}
		if len(doc.Content) == 0 || doc.Content[0].ShortTag() == "!!null" {
			continue
		}
		if root != nil {
			d.fault(doc.Line, doc.Column, "a second YAML document starts here; put it in a file of its own")
			return nil
		}
		root = doc.Content[0]
	}
}

// yamlAdvice returns the likeliest fix for a syntax error at a line, counted from 1.
func yamlAdvice(text []byte, line int) string {
	lines := bytes.Split(text, []byte("\n"))
	if line >= 1 && line <= len(lines) && bytes.HasPrefix(bytes.TrimLeft(lines[line-1], " "), []byte("\t")) {
		return "indent with spaces, not tabs"
	}
	// The parser may stop a line after the cause.
	end := min(max(line, 0), len(lines))
	start := min(max(line-2, 0), len(lines))
	near := bytes.Join(lines[start:end], nil)
	if bytes.Contains(near, []byte(":\u00a0")) {
		return "a no-break space follows a colon on this line or the one above; type a plain space"
	}
	return `check the indentation, and put a value that holds ": ", "\" or a leading "*" in single quotes`
}
