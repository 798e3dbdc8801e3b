// Package sandbox limits which files a command can read and write: with
// Landlock on Linux, and with Seatbelt on macOS. It does not limit the network.
package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Policy says which files a command may read and write. Its paths are absolute
// and without links, and each stands for all that is below it.
//
// A file can be read unless it is Hidden. Hidden and Readable may nest to any depth:
// the longest path that holds the file decides, and Readable wins a tie.
type Policy struct {
	Hidden, Readable []string
	// Writable lists the only paths that can be written. They can also be read, even if they are Hidden.
	Writable []string
}

// Equal reports whether two policies have the same paths in the same order.
func (p Policy) Equal(other Policy) bool {
	return slices.Equal(p.Writable, other.Writable) && slices.Equal(p.Readable, other.Readable) && slices.Equal(p.Hidden, other.Hidden)
}

// Within reports whether path is dir, or below it.
func Within(path, dir string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}

// Normal returns paths as a Policy needs them: absolute, with links resolved, sorted and without repeats. A path need not exist
// yet.
func Normal(paths ...string) []string {
	var normal []string
	for _, p := range paths {
		if abs, err := filepath.Abs(p); err == nil && p != "" {
			normal = append(normal, resolve(abs))
		}
	}
	slices.SortFunc(normal, func(a, b string) int { return strings.Compare(a+"/", b+"/") })
	return slices.Compact(normal)
}

// Outermost drops each path that is below another. The paths must come from Normal.
func Outermost(normal []string) []string {
	var outer []string
	for _, path := range normal {
		if len(outer) == 0 || !Within(path, outer[len(outer)-1]) {
			outer = append(outer, path)
		}
	}
	return outer
}

// WithinAny reports whether path is one of dirs, or below one.
func WithinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}

// resolve follows the links in as much of path as exists.
func resolve(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return real
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

// devices are the files that any program expects to be able to write.
func devices() []string {
	return []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"}
}

// visible turns Hidden and Readable into a list of readable paths, since Landlock can only allow and never deny. A folder with
// something hidden in it is replaced by its other entries.
func (p Policy) visible() []string {
	hidden := map[string]bool{}
	holdsHidden := map[string]bool{}
	for _, path := range p.Hidden {
		hidden[path] = true
		for path != filepath.Dir(path) {
			path = filepath.Dir(path)
			holdsHidden[path] = true
		}
	}
	var paths []string
	var visit func(path string)
	visit = func(path string) {
		if !holdsHidden[path] {
			paths = append(paths, path)
			return
		}
		entries, _ := os.ReadDir(path) // what keepcut cannot list, the agent need not read
		for _, entry := range entries {
			child := filepath.Join(path, entry.Name())
			// A link is judged by where it leads.
			if !hidden[child] && entry.Type()&os.ModeSymlink == 0 {
				visit(child)
			}
		}
	}
	if !hidden["/"] {
		visit("/")
	}
	for _, path := range p.Readable {
		visit(path)
	}
	return paths
}
