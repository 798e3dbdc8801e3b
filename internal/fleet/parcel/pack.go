package parcel

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// Pack returns the parcel of a plan. search is set only when the plan is an ablation, and carry lists further files
// and folders to send. Pack unpacks the parcel once, to prove that it gives the same plan. It adds its warnings to the plan's.
func Pack(ctx context.Context, p *plan.Plan, search *plan.Ablation, carry []string) (*Parcel, error) {
	if err := checkPortable(p); err != nil {
		return nil, err
	}
	c := newCollector(p.Project)
	tracked := collect(p, c)
	carried, err := collectCarried(c, carry)
	if err != nil {
		return nil, err
	}
	if err := checkPackagesCarried(p, carried); err != nil {
		return nil, err
	}
	earlier, err := collectPast(p.Past, c)
	if err != nil {
		return nil, err
	}
	reduced := reduceSettings(p.Project, c, earlier, carried)

	root := c.commonRoot()
	parcel := &Parcel{
		Options:  root.options(p.Project),
		Files:    c.below(string(root)),
		Folders:  root.relativeAll(slices.Sorted(maps.Keys(c.folders))),
		Carried:  root.relativeAll(readableParts(p.Project, carried)),
		Listing:  slices.DeleteFunc(p.Project.ListFiles(), func(name string) bool { return !c.has(p.Project.Config.Path(name)) }),
		Tracked:  tracked,
		Earlier:  relink(earlier, func(target string) string { return "/" + root.relative(target) }),
		Plan:     p.Stored,
		PatchDir: p.Project.PatchDir(),
	}
	if len(reduced) > 0 {
		parcel.Reduced = reduced
		parcel.Settings = settingsHash(p)
	}
	if search != nil {
		warnOfReducedUnits(search, reduced)
		parcel.Question = &search.Question
		parcel.Problem = spec.HashOf(search.Problem)
		parcel.UnrunCovers = search.UnrunCovers
		parcel.IdleCases = plan.IdleCases(search.Problem)
		parcel.UnprovenRules = plan.UnprovenRules(search.Problem)
		parcel.Hints = plan.HintsOf(search.Problem)
	}
	secretsErr := checkSecrets(p, c, parcel.Earlier)
	untrackedErr := checkUntracked(p, c, carried)
	if err := errors.Join(c.err, secretsErr, untrackedErr); err != nil {
		return nil, err
	}
	return parcel, parcel.prove(ctx, p.Project.Options.Host)
}

// collectCarried collects the files and folders that --carry names, and returns their paths without links.
func collectCarried(c *collector, carry []string) ([]string, error) {
	var carried []string
	for _, path := range carry {
		abs, _ := filepath.Abs(path) // without a working directory, Stat fails too
		if _, err := os.Stat(abs); err != nil || path == "" {
			return nil, fmt.Errorf("--carry: there is no file or folder %s", path)
		}
		c.add(abs)
		carried = append(carried, sandbox.Normal(abs)[0])
	}
	return carried, nil
}

// readableParts returns the parts of the carried files and folders that trials may read.
func readableParts(p *project.Project, carried []string) []string {
	hidden := append(p.Withheld(), p.Config.Path(".git"))
	var readable []string
	for _, path := range carried {
		readable = append(readable, visibleParts(path, hidden)...)
	}
	return readable
}

// collectPast returns the project's files at the plan's ref, or nil if the plan has no ref.
// It makes the links that leave the project absolute, and adds their targets to c.
func collectPast(past *project.Past, c *collector) (spec.Tree, error) {
	if past == nil {
		return nil, nil
	}
	var dir string
	var earlier *collector
	err := past.Revisit(func(onDisk *project.Past) {
		then := onDisk.Project
		dir = then.Config.Dir
		earlier = newCollector(then)
		collectInstructions(then, earlier)
		for name := range onDisk.Ordinary {
			earlier.add(then.Config.Path(name))
		}
	})
	if err != nil {
		return nil, err
	}
	tree := earlier.below(dir)
	for name, f := range tree {
		target := filepath.Join(filepath.Dir(name), f.Link)
		if f.Link != "" && !filepath.IsLocal(target) {
			tree[name] = spec.File{Link: filepath.Join(dir, target)}
			c.add(tree[name].Link)
		}
	}
	return tree, earlier.err
}

// A rootFolder is the folder on this machine that a parcel's paths are relative to.
type rootFolder string

// commonRoot returns the nearest folder that holds the project and everything that has been collected.
func (c *collector) commonRoot() rootFolder {
	root := filepath.Dir(c.project) // the project keeps its name, which may also name a skill or a plugin
	delete(c.folders, "")
	paths := slices.AppendSeq(slices.Collect(maps.Keys(c.folders)), maps.Keys(c.files))
	for _, path := range paths {
		for !sandbox.Within(path, root) {
			root = filepath.Dir(root)
		}
	}
	return rootFolder(root)
}

// relative returns a path relative to the root. A link at the end of the path keeps its name, which may also name a case.
func (r rootFolder) relative(path string) string {
	abs, _ := filepath.Abs(path) // without a working directory, the project was not found either
	folder := sandbox.Normal(filepath.Dir(abs))[0]
	relative, _ := filepath.Rel(string(r), filepath.Join(folder, filepath.Base(abs))) // both are absolute
	return relative
}

func (r rootFolder) relativeAll(paths []string) []string {
	var all []string
	for _, path := range paths {
		all = append(all, r.relative(path))
	}
	return all
}

// options returns the project's options without any path of this machine.
func (r rootFolder) options(p *project.Project) project.Options {
	o := p.Options
	o.Dir = r.relative(p.Config.Dir)
	o.Paths = r.relativeAll(o.Paths)
	o.Out = ""
	o.Label = ""
	if p.Shared != nil {
		o.SharedDir = r.relative(p.Shared.Dir)
		o.RulesSource = ""
	}
	return o
}
