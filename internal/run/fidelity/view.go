package fidelity

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

const (
	fullArm = config.Full
	bareArm = config.Bare
)

// A file larger than maxFileBytes is left out of a copy. A project beyond maxFiles or maxBytes is not copied at all.
const (
	maxFileBytes = 2 << 20
	maxFiles     = 100_000
	maxBytes     = 1 << 30
)

// A view is a workspace in which to start the CLI. It has the files of source, overlaid with the files of spec.
type view struct {
	spec   spec.Spec
	source workspace.Base
}

// views are the workspaces that a comparison uses.
type views struct {
	// plain is the repository as the user has it, and bare is the workspace of the arm bare.
	plain, bare view
	// full has a view of the arm full for each kind of workspace that the cases use: empty, or a copy of the repository.
	full []view
	// exempt reports whether the user has chosen that the arms treat a file differently.
	exempt func(path string) bool
}

func newViews(p *plan.Plan, h *harness.Harness) (views, error) {
	full, fullErr := builtinArm(p, fullArm)
	bare, bareErr := builtinArm(p, bareArm)
	whole, wholeErr := withoutLargeFiles(p.Project.Whole(h))
	base, baseErr := withoutLargeFiles(repoBase(p))
	if err := cmp.Or(fullErr, bareErr, wholeErr, baseErr); err != nil {
		return views{}, err
	}
	inEmpty := func(arm plan.Arm) view { return disarm(view{spec: p.OneTurnSpec(h.Name, arm)}, h) }
	inRepo := func(arm plan.Arm) view { return disarm(view{p.OneTurnSpecInRepo(h.Name, arm), base}, h) }

	plain := p.OneTurnSpec(h.Name, full)
	plain.Files = nil
	plain.Agent.NoFallback = false
	v := views{plain: disarm(view{plain, whole}, h), exempt: p.Project.SetAside()}

	// If there are no cases, each arm is checked in the kind of workspace where it is more likely to be wrong.
	usesRepo := slices.ContainsFunc(p.Project.Suite, func(c spec.Case) bool { return c.Repo })
	usesEmpty := slices.ContainsFunc(p.Project.Suite, func(c spec.Case) bool { return !c.Repo })
	if usesEmpty || !usesRepo {
		v.full = append(v.full, inEmpty(full))
	}
	if usesRepo {
		v.full = append(v.full, inRepo(full))
	}
	if usesRepo || !usesEmpty {
		v.bare = inRepo(bare)
	} else {
		v.bare = inEmpty(bare)
	}
	if p.Stored.Shared { // rules from elsewhere are meant to differ from the repository's
		v.full = nil
	}
	return v, nil
}

func builtinArm(p *plan.Plan, name string) (plan.Arm, error) {
	builtin := config.BuiltinArms()
	i := slices.IndexFunc(builtin, func(a config.Arm) bool { return a.Name == name })
	return plan.Resolve(p.Project, builtin[i])
}

// repoBase returns what "workspace: repo" starts from, or would if there were a case.
func repoBase(p *plan.Plan) workspace.Base {
	if len(p.Project.Suite) > 0 {
		return p.Repo
	}
	base, _, _ := p.Project.Base() // outside git there is none
	return base
}

func withoutLargeFiles(base workspace.Base) (workspace.Base, error) {
	if len(base.Paths) > maxFiles {
		return base, fmt.Errorf("the project has more than %d files", maxFiles)
	}
	var total int64
	base.Paths = slices.DeleteFunc(slices.Clone(base.Paths), func(path string) bool {
		info, err := os.Lstat(filepath.Join(base.Dir, path))
		if err != nil || info.IsDir() || info.Size() > maxFileBytes {
			return true
		}
		total += info.Size()
		return false
	})
	if total > maxBytes {
		return base, fmt.Errorf("the project's files take more than %d MB", maxBytes>>20)
	}
	return base, nil
}

// paths returns the names of all the view's files, sorted.
func (v view) paths() []string {
	paths := slices.Concat(v.source.Paths, v.source.Edited.Paths(), v.spec.Files.Paths())
	slices.Sort(paths)
	return slices.Compact(paths)
}

// read returns the content of one of the view's files. A link gives nil, because its target is listed as a separate
// file.
func (v view) read(path string) []byte {
	for _, tree := range []spec.Tree{v.spec.Files, v.source.Edited} {
		if file, ok := tree[path]; ok {
			return file.Data
		}
	}
	name := filepath.Join(v.source.Dir, path)
	info, err := os.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := os.ReadFile(name) // copying it reports the error
	return data
}

// sameAs reports whether two views have the same files and settings.
func (v view) sameAs(other view) bool {
	paths := v.paths()
	differs := func(path string) bool { return !slices.Equal(v.read(path), other.read(path)) }
	return slices.Equal(paths, other.paths()) && !slices.ContainsFunc(paths, differs)
}

// with returns the view with other content in some of its files.
func (v view) with(files spec.Tree) view {
	v = v.without(func(string) bool { return false }) // removes nothing, but copies the maps
	for path, file := range files {
		_, ofArm := v.spec.Files[path]
		if ofArm {
			v.spec.Files[path] = file
		} else {
			v.source.Edited[path] = file
		}
	}
	return v
}

// without returns a copy of the view that lacks some files.
func (v view) without(unwanted func(path string) bool) view {
	filter := func(tree spec.Tree) spec.Tree {
		kept := spec.Tree{}
		maps.Copy(kept, tree)
		maps.DeleteFunc(kept, func(path string, _ spec.File) bool { return unwanted(path) })
		return kept
	}
	v.spec.Files = filter(v.spec.Files)
	v.source.Edited = filter(v.source.Edited)
	v.source.Paths = slices.DeleteFunc(slices.Clone(v.source.Paths), unwanted)
	return v
}
