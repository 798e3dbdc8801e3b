package instruction

import (
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
)

// A Repository gives a harness's Configure function access to the repository's settings.
type Repository struct {
	// Root is the repository's folder, as a path without links.
	Root string
	// Read returns the file at a path from Root, or nil if the file cannot be read.
	Read func(name string) []byte
}

// A Found is a file that a harness has found.
type Found struct {
	// Path is the slash-separated path at which the harness looks.
	Path string
	Kind Kind
	Data []byte
}

// Header returns the value of a key in the file's front matter, or "".
func (f Found) Header(key string) string {
	value, _ := header(f.Data, key)
	return value
}

// HeaderList is Header for a value that may be a list, whose items it joins with commas.
func (f Found) HeaderList(key string) string {
	var items []string
	for _, item := range input.Parse("front.md", f.Data).Root.Key(key).Items() {
		items = append(items, item.Text())
	}
	if len(items) == 0 {
		return f.Header(key)
	}
	return strings.Join(items, ", ")
}

// Scoped reports whether the file's front matter limits it to some paths.
func (f Found) Scoped() bool { return scoped(f.Data) }

// configure returns a harness's rules as the repository's settings change them.
func (f *finder) configure(l Loading) Loading {
	if l.Configure == nil {
		return l
	}
	read := func(name string) []byte {
		data, _ := input.ReadBytes(f.onDisk(name)) // every settings file is optional
		return data
	}
	l = l.Configure(l, Repository{Root: f.root, Read: read})
	l.Configure = nil
	return l
}
