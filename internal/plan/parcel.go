package plan

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A Parcel is all that a machine with no checkout needs to make a plan again. Its paths are relative to its Files.
type Parcel struct {
	Options Options
	Files   spec.Tree
	// Folders must exist, even if they hold none of the files.
	Folders []string
	// Carried is what trials may read of the files and folders that were asked for by name.
	Carried []string
	// Listing and Tracked are what git says of the project, and Earlier is the project at the plan's ref.
	// An absolute link there starts from the top of the Files.
	Listing, Tracked []string
	Earlier          spec.Tree

	// Plan is what must come of it. For a search, so must the problem with the hash Problem.
	Plan     spec.Plan
	Question *Question
	Problem  spec.Digest
	// UnrunCovers and IdleCases are the parts of the problem that a worker does not work out again.
	UnrunCovers map[string]string
	IdleCases   []string
	// PatchDir is where the instructions are on the machine that it comes from.
	PatchDir string
}

// Pack returns the parcel of a plan, with some further files and folders. search is nil unless the plan is its.
// It unpacks the parcel once, to prove that the same plan comes of it.
func (p *Plan) Pack(ctx context.Context, search *Ablation, carry []string) (*Parcel, error) {
	if err := p.portable(); err != nil {
		return nil, err
	}
	c := p.collector()
	parcel := &Parcel{Options: p.Options, Tracked: p.collect(c), Plan: p.Stored, PatchDir: p.PatchDir()}
	var named, readable []string
	hidden := append(p.withheld(), p.Config.Path(".git"))
	for _, path := range carry {
		abs, _ := filepath.Abs(path) // without a working directory, Stat fails too
		if _, err := os.Stat(abs); err != nil || path == "" {
			return nil, fmt.Errorf("--carry: there is no file or folder %s", path)
		}
		c.add(abs)
		real := sandbox.Normal(abs)[0]
		named, readable = append(named, real), append(readable, around(real, hidden)...)
	}
	if err := p.checkPackagesCarried(named); err != nil {
		return nil, err
	}
	earlier := p.pastTree(c)
	root := filepath.Dir(p.Config.Dir) // the project keeps its name, which a skill or a plugin may go by
	delete(c.folders, "")
	folders := slices.Sorted(maps.Keys(c.folders))
	for _, path := range slices.AppendSeq(slices.Clone(folders), maps.Keys(c.files)) {
		for !sandbox.Within(path, root) {
			root = filepath.Dir(root)
		}
	}
	from := func(paths ...string) (all []string) {
		for _, path := range paths {
			abs, _ := filepath.Abs(path)
			// A link keeps its name, which a case may go by.
			rel, _ := filepath.Rel(root, filepath.Join(sandbox.Normal(filepath.Dir(abs))[0], filepath.Base(abs))) // both are absolute
			all = append(all, rel)
		}
		return all
	}
	o := &parcel.Options
	o.Dir, o.Paths, o.Out, o.Label = from(p.Config.Dir)[0], from(o.Paths...), "", ""
	parcel.Files, parcel.Folders, parcel.Carried = c.below(root), from(folders...), from(readable...)
	if p.shared != nil {
		o.SharedDir = from(p.shared.dir)[0]
		o.RulesSource = ""
	}
	parcel.Listing = slices.DeleteFunc(p.listing(), func(name string) bool {
		_, has := c.files[p.Config.Path(name)]
		return !has
	})
	parcel.Earlier = relink(earlier, func(target string) string { return "/" + from(target)[0] })
	if search != nil {
		parcel.Question = &search.Question
		parcel.Problem = spec.HashOf(search.Problem)
		parcel.UnrunCovers, parcel.IdleCases = search.unrunCovers, IdleCases(search.Problem)
	}
	if err := errors.Join(c.err, p.checkSecrets(c, parcel.Earlier), p.checkStrays(c, named)); err != nil {
		return nil, err
	}
	return parcel, parcel.prove(ctx, p.Host)
}

// around returns the largest parts of a file or a folder that hold nothing hidden.
func around(path string, hidden []string) (parts []string) {
	switch {
	case slices.ContainsFunc(hidden, func(h string) bool { return sandbox.Within(path, h) }):
		return nil
	case !slices.ContainsFunc(hidden, func(h string) bool { return sandbox.Within(h, path) }):
		return []string{path}
	}
	entries, _ := os.ReadDir(path) // the collector has reported it
	for _, e := range entries {
		if e.Type()&fs.ModeSymlink == 0 { // it could lead to something hidden
			parts = append(parts, around(filepath.Join(path, e.Name()), hidden)...)
		}
	}
	return parts
}

// pastTree returns the files at the plan's ref. It makes the links that leave the project absolute, and collects what they lead to.
func (p *Plan) pastTree(c *collector) spec.Tree {
	if p.earlier == nil {
		return nil
	}
	tree := maps.Clone(p.earlier.pastFiles)
	for name, f := range tree {
		if target := filepath.Join(filepath.Dir(name), f.Link); f.Link != "" && !filepath.IsLocal(target) {
			tree[name] = spec.File{Link: filepath.Join(p.earlier.Config.Dir, target)}
			c.add(tree[name].Link)
		}
	}
	return tree
}

// relink returns a copy of a tree in which the absolute links lead elsewhere.
func relink(tree spec.Tree, to func(target string) string) spec.Tree {
	tree = maps.Clone(tree)
	for name, f := range tree {
		if filepath.IsAbs(f.Link) {
			tree[name] = spec.File{Link: to(f.Link)}
		}
	}
	return tree
}

// checkStrays refuses the files that cannot or must not travel, and warns of those that git ignores. named are asked for.
func (p *Plan) checkStrays(c *collector, named []string) (err error) {
	tracked, _ := p.tracked() // there may be no repository
	listed := p.listing()
	shown := map[string]bool{}
	slices.Sort(listed)
	for _, f := range p.Instructions.Files {
		shown[f.Source] = true
	}
	var ignored []string
	for _, path := range slices.Sorted(maps.Keys(c.files)) {
		name, inside := strings.CutPrefix(path, p.Config.Dir+"/")
		_, isTracked := slices.BinarySearch(tracked, name)
		_, isListed := slices.BinarySearch(listed, name)
		switch {
		case !utf8.ValidString(path + c.files[path].Link):
			err = errors.Join(err, fmt.Errorf("the name %q is not UTF-8, so it cannot be sent to the workers; rename it", input.Display(path)))
		case isTracked || shown[path] || slices.Contains(named, path):
		case isEnvFile(path):
			err = errors.Join(
				err,
				fmt.Errorf(
					"%s may hold secrets, and would be sent to the workers with its folder; move it out, or name it with --carry",
					input.Display(path),
				),
			)
		case inside && !isListed:
			ignored = append(ignored, name)
		}
	}
	if n := len(ignored); n > 0 {
		if n > 5 {
			ignored = append(ignored[:5], fmt.Sprintf("and %d more", n-5))
		}
		p.Warnf("the workers get files that git ignores, since the plan uses them or their folder: %s", strings.Join(ignored, ", "))
	}
	return err
}

// portable refuses a plan whose promises would not hold on other machines.
func (p *Plan) portable() error {
	if p.shared != nil && p.shared.global {
		return errors.New("your global instructions belong to this machine; test them with keepcut itself")
	}
	if i := slices.IndexFunc(p.Suite, func(c spec.Case) bool { return c.Cleanup != nil }); i >= 0 {
		return fmt.Errorf(
			"the case %s has a cleanup, which could cancel what another worker's trial is using; run that suite with keepcut itself",
			p.Suite[i].Name,
		)
	}
	return nil
}

func (p *Plan) checkSecrets(c *collector, earlier spec.Tree) (err error) {
	exact := redact.New(p.secrets()...).Exact()
	for _, files := range []spec.Tree{c.files, earlier} {
		for _, path := range files.Paths() {
			if data := files[path].Data; !bytes.Equal(exact.Bytes(data), data) {
				err = errors.Join(
					err,
					fmt.Errorf(
						"%s holds a secret, and would be sent to the workers; take it out, set it on each worker, and name its variable in pass_env",
						input.Display(path),
					),
				)
			}
		}
	}
	return err
}

func (c *Parcel) prove(ctx context.Context, host workspace.Env) error {
	dir, err := os.MkdirTemp("", "keepcut-parcel-")
	if err != nil {
		return err
	}
	defer process.RemoveAll(dir) //nolint:errcheck // it is private
	_, _, err = c.open(ctx, Options{Host: host, Remote: true}, dir, nil)
	if err != nil && !errors.Is(err, errAbsolute) {
		return fmt.Errorf("the files that workers would get do not give this plan: %w\nName what they lack with --carry", err)
	}
	return err
}

var errAbsolute = errors.New("it is named by an absolute path; give its path from the project")

// checkInside refuses a project that was not made from the files below root alone.
// What an absolute path names may be there on this machine, and not on the next.
func (p *Project) checkInside(root string) (err error) {
	paths := slices.Clone(p.Config.Files)
	for _, arm := range p.Config.Arms {
		paths = append(append(paths, arm.Overlay), arm.Plugins...)
	}
	for _, f := range p.Instructions.Files {
		if f.Delivered() {
			paths = append(paths, f.Source)
		}
	}
	if len(p.Paths) == 0 {
		paths = append(paths, p.Config.Cases...)
	}
	for _, path := range distinct(paths) {
		if path != "" && !sandbox.Within(sandbox.Normal(path)[0], root) {
			err = errors.Join(err, fmt.Errorf("the workers would not find %s, since %w", path, errAbsolute))
		}
	}
	return err
}
