package instruction

import (
	"path"

	"github.com/keepcut/keepcut/internal/base/input"
)

// A Catalog is a folder in which each file, at any depth, defines a subagent, a command or an output style.
type Catalog struct {
	Dir string
	// Ext is the extension of the catalog's files, such as ".md".
	Ext  string
	Kind Kind
}

// catalog finds the files of a catalog. Each is sent on demand, unless the harness's Refine says otherwise.
func (f *finder) catalog(l Loader, c Catalog) {
	f.walk(c.Dir, func(p string) {
		if path.Ext(p) != c.Ext {
			return
		}
		data, _ := input.ReadBytes(f.onDisk(p)) // add reports a failure
		f.add(l, p, c.Kind, l.onDemand(Found{Path: p, Kind: c.Kind, Data: data}))
	})
}
