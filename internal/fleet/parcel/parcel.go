// Package parcel packs the files that a plan was made from, so that a worker with no checkout can make the same plan.
package parcel

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// A Parcel holds everything that a machine with no checkout needs in order to make a plan again.
// Its paths are relative to the top of Files.
type Parcel struct {
	Options project.Options
	Files   spec.Tree
	// Folders must exist, even if they hold none of the files.
	Folders []string
	// Carried lists the parts that trials may read of the files and folders that --carry named.
	Carried []string
	// Listing and Tracked are git's lists of the project's files; see project.Source.
	Listing, Tracked []string
	// Earlier holds the project at the plan's ref. An absolute link in Earlier starts from the top of Files.
	Earlier spec.Tree
	// Reduced maps each settings file that was sent only in part to the hash of its original. Its paths are from the project.
	Reduced map[string]spec.Digest `json:",omitempty"`
	// Settings is the settingsHash of the plan, if any file is reduced.
	Settings spec.Digest `json:",omitempty"`

	// Plan is the plan that the files must give.
	Plan spec.Plan
	// Question and Problem are set only for an ablation. Problem is the hash of the problem that the files must give.
	Question *plan.Question
	Problem  spec.Digest
	// UnrunCovers and the three fields after it are the parts of the problem that a worker does not work out again.
	UnrunCovers   map[string]string
	IdleCases     []string
	UnprovenRules []string               `json:",omitempty"`
	Hints         map[string]ablate.Hint `json:",omitempty"`
	// PatchDir is the folder of the instructions on the sending machine.
	PatchDir string
}

// visibleParts returns the largest parts of a file or a folder that hold nothing hidden.
func visibleParts(path string, hidden []string) (parts []string) {
	switch {
	case slices.ContainsFunc(hidden, func(h string) bool { return sandbox.Within(path, h) }):
		return nil
	case !slices.ContainsFunc(hidden, func(h string) bool { return sandbox.Within(h, path) }):
		return []string{path}
	}
	entries, _ := os.ReadDir(path) // the collector has reported any error
	for _, e := range entries {
		if e.Type()&fs.ModeSymlink == 0 { // a link could lead to something hidden
			parts = append(parts, visibleParts(filepath.Join(path, e.Name()), hidden)...)
		}
	}
	return parts
}

// relink returns a copy of a tree in which the target of each absolute link is replaced with to(target).
func relink(tree spec.Tree, to func(target string) string) spec.Tree {
	tree = maps.Clone(tree)
	for name, f := range tree {
		if filepath.IsAbs(f.Link) {
			tree[name] = spec.File{Link: to(f.Link)}
		}
	}
	return tree
}
