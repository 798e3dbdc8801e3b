package instruction

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

// Options say what Find looks for.
type Options struct {
	// Loaders are the harnesses in use.
	Loaders []Loader
	// Others are the rules of the harnesses that are not in use. Their files are found too, and marked as never
	// delivered. That keeps them out of workspaces, where they could repeat what an arm removes.
	Others []Loading
	// HarnessFolders name the folders in which agent CLIs keep their own files, such as ".claude".
	// Such a folder does not count as a subfolder with nested instructions.
	HarnessFolders []string
	// Listing holds the repository's files that may be instructions, as relative,
	// slash-separated paths. Root files, rules and skills are found without it.
	Listing []string
	// Include, if not empty, limits the set to these files and their imports.
	Include []spec.Selector
	// MayLack means that it is no error if a selector in Include matches nothing.
	MayLack bool
	Split   Split
	// Plugins and Skills are folders under test, which join the set wherever they are.
	Plugins, Skills []string
	// Mounts replace files and folders of the repository with others. Each key is a
	// path in the repository, and its value a path on disk.
	Mounts map[string]string
}

// Find returns the instructions of the repository at root. The path root must have no symbolic links in it.
func Find(root string, o Options) (*Set, error) {
	f := &finder{root: root, options: o, set: &Set{}, bySource: map[string]*File{}}
	for _, l := range o.Loaders {
		f.set.loaders = append(f.set.loaders, Loader{Name: l.Name, Loading: f.configure(l.Loading)})
	}
	f.options.Loaders = f.set.loaders
	f.nested = f.nestedCandidates()
	for _, l := range f.set.loaders {
		f.load(l)
	}
	for _, other := range o.Others {
		f.load(Loader{Loading: f.configure(other).withoutDocuments()})
	}
	f.shareDocuments()
	f.include()
	f.subjects()
	for _, file := range f.set.Files {
		f.finish(file)
		markImportedRoots(file)
	}
	slices.SortStableFunc(f.set.Files, func(a, b *File) int {
		kinds := []Kind{Root, Imported, Rule, Nested, Settings, Style, Skill, Agent, Command, Part, Included}
		if a.Kind == Style && b.Kind == Style { // their order must not depend on the order of the keys in a settings file
			return strings.Compare(a.Path, b.Path)
		}
		return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind)
	})
	for _, file := range f.set.Files {
		f.set.divide(file)
		f.set.group(file, o.Split)
	}
	return f.set, errors.Join(f.errs...)
}

// A finder holds the state of one call of Find.
type finder struct {
	root     string
	options  Options
	set      *Set
	bySource map[string]*File
	nested   []string // see nestedCandidates
	errs     []error
}

// load finds the files of one harness. A Loader with no name delivers nothing.
func (f *finder) load(l Loader) {
	if l.Overrides != nil {
		l.Fallbacks = slices.Concat(l.Roots, l.Fallbacks)
		l.Roots = l.Overrides
	}
	if l.DeepSkills {
		l.Skills = slices.Concat(l.Skills, f.skillGroups(l.Skills))
	}
	shadowers := map[string]string{}
	f.folder(l, ".", Root, Reach{Delivery: Always}, shadowers)
	if l.Rules != "" {
		f.rules(l, l.Rules, Reach{Delivery: Always})
	}
	f.globs(l)
	f.passages(l)
	for _, dir := range l.Skills {
		f.skills(l, dir)
	}
	for _, c := range l.Catalogs {
		f.catalog(l, c)
	}
	for _, p := range f.nested {
		for _, dir := range l.Skills {
			if above, _, ok := strings.Cut(p, "/"+dir+"/"); ok && l.NestedSkills && path.Base(p) == "SKILL.md" {
				f.skills(l, above+"/"+dir)
			}
		}
	}
	for _, dir := range f.subfolders(l) {
		reach := Reach{Delivery: OnDemand, Reason: "sent once the agent touches a file in " + dir + "/"}
		if !l.Nested {
			reach = Reach{Delivery: Never, Reason: l.Name + " reads no instructions below the folder that it starts in"}
		}
		f.folder(l, dir, Nested, reach, shadowers)
		if l.Rules != "" {
			f.rules(l, path.Join(dir, l.Rules), reach)
		}
	}
	f.followImports(l)
}

// subfolders returns the folders below the root that hold files for l.
func (f *finder) subfolders(l Loader) []string {
	var dirs []string
	for _, p := range f.nested {
		for _, name := range slices.Concat(l.Roots, l.Fallbacks) {
			if dir, ok := strings.CutSuffix(p, "/"+name); ok && !slices.Contains(f.options.HarnessFolders, path.Base(dir)) {
				dirs = append(dirs, dir)
			}
		}
		if dir, _, ok := strings.Cut(p, "/"+l.Rules+"/"); ok && l.Rules != "" {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	// A file inside a skill's folder is part of that skill.
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool {
		return slices.ContainsFunc(f.set.Files, func(file *File) bool {
			return file.Kind == Skill && strings.HasPrefix(dir+"/", path.Dir(file.Path)+"/")
		})
	})
}

// folder finds the root files and the fallbacks in dir. shadowers maps each folder seen so far to its root
// file, which keeps the harness from reading fallbacks in that folder and below.
func (f *finder) folder(l Loader, dir string, kind Kind, reach Reach, shadowers map[string]string) {
	shadower := ""
	for _, name := range l.Roots {
		file := f.add(l, path.Join(dir, name), kind, reach)
		if shadower == "" && l.shadows(file, path.Join(dir, name)) {
			shadower = path.Join(dir, name)
		}
	}
	shadowers[dir] = shadower
	for above := dir; shadower == "" && above != path.Dir(above); {
		above = path.Dir(above)
		shadower = shadowers[above]
	}
	for _, name := range l.Fallbacks {
		if shadower != "" && reach.Delivery != Never {
			reach = Reach{Delivery: Never, Reason: "shadowed by " + shadower, ShadowedBy: shadower}
		}
		file := f.add(l, path.Join(dir, name), kind, reach)
		if shadower == "" && !l.AllFallbacks && l.shadows(file, path.Join(dir, name)) {
			shadower = path.Join(dir, name)
		}
	}
}

// shadows reports whether the root file at p keeps the harness from reading a fallback. file is nil if there is no such file.
func (l Loading) shadows(file *File, p string) bool {
	if file == nil || !l.hasContent(file.Data) {
		return false
	}
	return l.Refine == nil || l.Refine(Found{Path: p, Kind: Root, Data: file.Data}, Reach{Delivery: Always}).Delivery != Never
}

// rules finds the rule files below dir.
func (f *finder) rules(l Loader, dir string, reach Reach) {
	f.walk(dir, func(p string) {
		r := reach
		switch ext := path.Ext(p); {
		case ext == ".mdc" || ext == ".txt":
			r = Reach{Delivery: Never, Reason: l.Name + " reads only .md files as rules"}
		case ext != ".md":
			return
		default:
			data, _ := input.ReadBytes(f.onDisk(p)) // add reports a failure
			if scoped(data) && r.Delivery == Always {
				r = Reach{Delivery: OnDemand, Reason: "a paths: rule, sent once the agent touches a matching file"}
			}
		}
		f.add(l, p, Rule, r)
	})
}

// skills finds the skills whose folders are directly in dir.
func (f *finder) skills(l Loader, dir string) {
	entries, _ := os.ReadDir(f.onDisk(dir)) // most repositories have no such folder
	for _, e := range entries {
		folder := path.Join(dir, e.Name())
		data, _ := input.ReadBytes(f.onDisk(folder + "/SKILL.md")) // add reports a failure
		found := Found{Path: folder + "/SKILL.md", Kind: Skill, Data: data}
		reach := l.onDemand(found)
		if !slices.Contains(l.Skills, dir) && l.listing(found).Name != "" {
			reach.Reason = "a skill that is listed once the agent works in its part of the tree"
			reach.ListedLater = true
		}
		if file := f.add(l, folder+"/SKILL.md", Skill, reach); file != nil && file.Support == nil {
			file.Support = f.support(folder)
		}
	}
}

// support reads the files in a skill's folder other than SKILL.md. It leaves out
// the skill's cases, which would give the answers away.
func (f *finder) support(folder string) spec.Tree {
	tree := spec.Tree{}
	f.walk(folder, func(p string) {
		rel := strings.TrimPrefix(p, folder+"/")
		if top, _, _ := strings.Cut(rel, "/"); slices.Contains([]string{"SKILL.md", "evals", ".keepcut", spec.ConfigFile}, top) {
			return
		}
		if file, err := ReadFile(f.onDisk(p)); err != nil {
			f.errs = append(f.errs, err)
		} else {
			tree[rel] = file
		}
	})
	return tree
}

// add records that l finds a file at p, and returns the file. It returns nil if no regular file is there.
func (f *finder) add(l Loader, p string, kind Kind, reach Reach) *File {
	source, err := filepath.EvalSymlinks(f.onDisk(p))
	if info, statErr := os.Stat(source); err != nil || statErr != nil || !info.Mode().IsRegular() {
		return nil
	}
	file := f.bySource[source]
	if file == nil {
		content, err := ReadFile(source)
		if err != nil {
			f.errs = append(f.errs, err)
			return nil
		}
		file = &File{Path: p, Source: source, Kind: kind, Data: content.Data, Executable: content.Executable, Reach: map[string]Reach{}}
		_, file.Shared = f.locate(p)
		if file.Shared {
			file.Target = p
		} else if rel, err := filepath.Rel(f.root, source); err == nil && filepath.IsLocal(rel) {
			file.Target = filepath.ToSlash(rel)
		}
		f.bySource[source] = file
		f.set.Files = append(f.set.Files, file)
	}
	file.Names = append(file.Names, p)
	if kind == Root {
		file.root = true
	}
	if l.Name != "" {
		l.recordReach(file, p, kind, reach)
	}
	return file
}

// recordReach notes that l reads file at p. A file that l finds more than once keeps its surest delivery.
func (l Loader) recordReach(file *File, p string, kind Kind, reach Reach) {
	if l.Confined && file.Target == "" && (kind == Rule || kind == Imported) {
		reach = Reach{Delivery: Never, Reason: "a link that leaves the workspace"}
	}
	if l.Refine != nil && reach.Delivery != Never {
		reach = l.Refine(Found{Path: p, Kind: kind, Data: file.Data}, reach)
	}
	if l.Eager && reach.Delivery == OnDemand {
		reach = Reach{Delivery: Always}
	}
	known := file.Reach[l.Name]
	if reach.Delivery != Never {
		if !file.Delivered() {
			file.Path, file.Kind = p, kind
		}
		if !slices.Contains(known.Paths, p) {
			known.Paths = append(known.Paths, p)
		}
	}
	if reach.Delivery.Better(known.Delivery) {
		reach.Paths = known.Paths
		known = reach
	}
	file.Reach[l.Name] = known
}

// finish fills in what is known of a file only once every harness has looked.
func (f *finder) finish(file *File) {
	names := []string{file.Path}
	for _, name := range append(file.Names, file.Target) {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	file.Names = names
	file.Borrowed = file.Kind == Imported && (!isMarkdown(file.Path) || ForPeople(file.Path))
	for _, l := range f.options.Loaders {
		if _, ok := file.Reach[l.Name]; !ok {
			file.Reach[l.Name] = Reach{Delivery: Never, Reason: l.Name + " does not read this file"}
		}
	}
}

// ForPeople reports whether a file's name says that it was written for people.
func ForPeople(name string) bool {
	stem, _, _ := strings.Cut(strings.ToUpper(path.Base(name)), ".")
	return slices.Contains([]string{"README", "CONTRIBUTING", "CHANGELOG", "LICENSE", "SECURITY", "CODE_OF_CONDUCT"}, stem)
}
