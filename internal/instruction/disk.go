package instruction

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

// onDisk returns the path on disk of the repository's path p.
func (f *finder) onDisk(p string) string {
	name, _ := f.locate(p)
	return name
}

// locate is like onDisk, and also reports whether p comes from one of Options.Mounts.
func (f *finder) locate(p string) (name string, mounted bool) {
	for at, source := range f.options.Mounts {
		if rest, ok := strings.CutPrefix(p+"/", at+"/"); ok {
			return filepath.Join(source, rest), true
		}
	}
	return filepath.Join(f.root, p), false
}

// walk visits the files below dir in order, following links but never in a circle.
func (f *finder) walk(dir string, visit func(p string)) {
	seen := map[string]bool{}
	var descend func(dir string)
	descend = func(dir string) {
		real, err := filepath.EvalSymlinks(f.onDisk(dir))
		if err != nil || seen[real] {
			return
		}
		seen[real] = true
		entries, err := os.ReadDir(real)
		if errors.Is(err, fs.ErrPermission) {
			f.errs = append(f.errs, err)
		}
		for _, e := range entries {
			p := path.Join(dir, e.Name())
			info, err := os.Stat(f.onDisk(p))
			switch {
			case err != nil || e.Name() == ".git" || e.Name() == "node_modules": // skip
			case info.IsDir() && isRun(f.onDisk(p)): // skip
			case info.IsDir():
				descend(p)
			case info.Mode().IsRegular():
				visit(p)
			}
		}
	}
	descend(dir)
}

// isRun reports whether a folder is a stored run, which --out may have put inside a plugin or a skill. Copying a run
// into a trial would show the agent the graders, and make each plan differ from the last.
func isRun(dir string) bool {
	_, trialsErr := os.Stat(filepath.Join(dir, spec.TrialsFile))
	_, planErr := os.Stat(filepath.Join(dir, spec.PlanFile))
	return trialsErr == nil && planErr == nil
}

// ReadFile reads a file for a workspace, following links.
func ReadFile(name string) (spec.File, error) {
	data, err := input.ReadBytes(name)
	if err != nil {
		return spec.File{}, err
	}
	info, err := os.Stat(name)
	if err != nil {
		return spec.File{}, err
	}
	return spec.File{Data: data, Executable: info.Mode()&0o100 != 0}, nil
}

// ReadTree reads the files below dir, following links. It leaves out a file if
// any skip function returns true for its path on disk.
func ReadTree(dir string, skip ...func(name string) bool) (spec.Tree, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", input.Display(dir))
	}
	f := &finder{root: dir}
	tree := spec.Tree{}
	f.walk(".", func(p string) {
		if slices.ContainsFunc(skip, func(skips func(string) bool) bool { return skips(f.onDisk(p)) }) {
			return
		}
		file, err := ReadFile(f.onDisk(p))
		tree[p] = file
		f.errs = append(f.errs, err)
	})
	return tree, errors.Join(f.errs...)
}

// sibling resolves rel against the folder of the file name.
func sibling(name, rel string) string { return path.Join(path.Dir(name), rel) }
