// Package instruction finds the instructions that a harness would load, splits
// them into units, and renders any subset of them.
//
// Every file is cut into pieces, the smallest parts that can be removed. A Unit
// is some pieces of one file, and its size depends on the Split. A Subset holds
// pieces and not units, so that a selector means the same text under every split.
package instruction

import (
	"bytes"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
)

// Loading describes which files a harness reads.
type Loading struct {
	// Roots are read from the top of the workspace.
	Roots []string
	// Fallbacks are read if no root file has content. Only the first fallback with content is read.
	Fallbacks []string
	// AllFallbacks means that one fallback does not shadow the next.
	AllFallbacks bool
	// SkipsCopies means that a root file is not sent while an earlier one in its folder has the same text.
	// Both files still count as instructions, since an edit to either has both sent.
	SkipsCopies bool
	// Overrides are read in place of the Roots, where one has content.
	Overrides []string
	// Nested means that root files and fallbacks in a subfolder are sent once the agent works there.
	Nested bool
	// Rules is a folder whose .md files are all read, or "".
	Rules string
	// Globs match further files that every request carries.
	Globs []string
	// Passages are the places in the harness's settings files that hold text for the model.
	Passages []Passage
	// Skills are the folders that hold a folder for each skill.
	Skills []string
	// DeepSkills means that a skill's folder may lie at any depth below the folders in Skills.
	DeepSkills bool
	// NestedSkills means that the folders in Skills are looked for in subfolders too.
	NestedSkills bool
	// Catalogs are the folders of the harness's subagents, commands and output styles.
	Catalogs []Catalog
	// Plugins means that the harness loads Claude Code plugins.
	Plugins bool
	// ImportHops is how far @path imports are followed; 0 for not at all.
	ImportHops int
	// ImportPunctuation holds the characters that may follow an import without being part of its path.
	ImportPunctuation string
	// Confined means that a rule or an import whose link leaves the workspace is skipped.
	Confined bool
	// MaxBytes caps what is sent of a root file; 0 for no cap.
	MaxBytes int
	// Strips means that front matter and block comments are not sent.
	Strips bool
	// Eager means that every file the harness can read is assumed to be sent with the first request.
	Eager bool
	// Configure, if set, returns these rules as a repository's settings change them.
	Configure func(Loading, Repository) Loading
	// Refine, if set, corrects the reach that the other rules give a file.
	Refine func(Found, Reach) Reach
	// List, if set, replaces DefaultListing.
	List func(Found) Listing
}

// hasContent reports whether anything of a file would be sent.
func (l Loading) hasContent(data []byte) bool {
	if l.Strips {
		data = Stripped(data)
	}
	return len(bytes.TrimSpace(data)) > 0
}

// A Loader is a harness, reduced to its name and its rules for loading files.
type Loader struct {
	Name string
	Loading
}

// A Delivery says when text reaches the model.
type Delivery string

// The deliveries.
const (
	Always   Delivery = "always"
	OnDemand Delivery = "on-demand"
	Never    Delivery = "never"
)

// Better reports whether d arrives more surely than other.
func (d Delivery) Better(other Delivery) bool {
	order := []Delivery{"", Never, OnDemand, Always}
	return slices.Index(order, d) > slices.Index(order, other)
}

// A Reach says how a file gets to one harness's model.
type Reach struct {
	Delivery Delivery
	// Reason explains the delivery. It is empty for Always.
	Reason string
	// Paths are where the harness reads the file.
	Paths []string
	// ShadowedBy is the file that keeps a fallback from being read, if that is the reason.
	ShadowedBy string
	// ListedLater means that the first request does not list the file.
	ListedLater bool
}

// A Kind says why a file is an instruction.
type Kind string

// The kinds of file.
const (
	Root     Kind = "root"
	Nested   Kind = "nested"
	Rule     Kind = "rule"
	Imported Kind = "import"
	Skill    Kind = "skill"
	Agent    Kind = "subagent"
	Command  Kind = "command"
	Style    Kind = "style"    // an output style
	Settings Kind = "settings" // a settings file, of which only the Passages are units
	Part     Kind = "part"     // a plugin's agent, command, hooks or servers
	Included Kind = "included" // named in the configuration only
)

// A File is one instruction file, however many links lead to it.
type File struct {
	// Path is where a harness finds the file, and starts the ids of its units.
	Path string
	// Names are all of its paths in the repository, Path first.
	Names []string
	// Source is the file's path on disk, with links resolved. Target is Source
	// relative to the repository, or "" if the file lies outside.
	Source, Target string
	Kind           Kind
	Data           []byte
	Executable     bool
	// Support holds a skill's other files, relative to its folder.
	Support spec.Tree
	// Subject is the folder of the plugin that the file belongs to. For a skill under test outside
	// any plugin, it is the folder that holds that skill and its siblings.
	Subject string
	// Shared means that the file comes from one of Options.Mounts. Target is then its place in the repository.
	Shared bool
	// Borrowed marks an imported file that has another purpose too, such as package.json or a README.
	// The file is one unit, and removing that unit removes only the import.
	Borrowed bool
	// Stays marks a file that every arm has: a plugin's manifest or a settings file.
	// Only its hooks, servers or passages can be removed.
	Stays bool
	// Reach maps the name of a harness to how the file gets to that harness's model.
	Reach map[string]Reach

	root    bool   // see IsRoot
	lo, hi  int    // the file's pieces are Set.pieces[lo:hi]
	spans   []span // in the order of the text
	byPiece []span // the spans again, sorted by their first piece

	anchors    map[string]pieceRange // by the name after "#" in a selector
	blocks     []division            // the units under ByBlock, in the order of the text
	paragraphs []division            // the units under ByParagraph
	headings   []heading
	enclosures []enclosure
	imports    []*importRef
	importedBy []*importRef // the imports through which the file is loaded

	// declares is set for a plugin's JSON file. Each span in removable is then a JSON value
	// that is removed when none of its pieces is kept. Outer values come first.
	declares  declaration
	removable []span

	passages []Passage // of a settings file, one for each piece
}

// Delivered reports whether the file can reach the model of any harness.
func (f *File) Delivered() bool {
	for _, r := range f.Reach {
		if r.Delivery != Never {
			return true
		}
	}
	return false
}

// A Split says how finely files are divided into units.
type Split string

// The splits.
const (
	ByFile      Split = "file"
	BySection   Split = "section"
	ByBlock     Split = "block"
	ByParagraph Split = "paragraph"
	ByItem      Split = "item"
)

// Splits lists the names of the splits.
func Splits() []string {
	return []string{string(ByFile), string(BySection), string(ByBlock), string(ByParagraph), string(ByItem)}
}

// A Unit is the smallest instruction that gets a verdict.
type Unit struct {
	ID   string
	File *File
	extent
}

// Whole reports whether u is all of its file.
func (u Unit) Whole() bool { return u.lo == u.File.lo && u.hi == u.File.hi }

// Text returns the bytes that belong to u. Each byte of a file belongs to one unit. Front matter, or
// a heading that several units share, belongs to the first of those units.
func (u Unit) Text() []byte {
	var text []byte
	for _, s := range u.ownSpans() {
		text = append(text, u.File.Data[s.start:s.end]...)
	}
	return text
}

// A Set is all the instructions of a repository.
type Set struct {
	Files []*File
	Units []Unit

	loaders []Loader
	pieces  []piece
}

// Loading returns the rules of the named harness.
func (s *Set) Loading(harness string) Loading {
	for _, l := range s.loaders {
		if l.Name == harness {
			return l.Loading
		}
	}
	return Loading{}
}

// ShadowsFallback reports whether the harness finds a root file with content, so
// that it ignores its fallbacks.
func (s *Set) ShadowsFallback(harness string) bool {
	l := s.Loading(harness)
	return slices.ContainsFunc(s.Files, func(f *File) bool {
		return slices.ContainsFunc(f.Reach[harness].Paths, func(p string) bool { return slices.Contains(l.Roots, p) }) && l.hasContent(f.Data)
	})
}

// Paths returns every path that the set occupies in its repository. A workspace
// made from the repository leaves them out, and gets only what its arm keeps.
func (s *Set) Paths() []string {
	var paths []string
	for _, f := range s.Files {
		if f.Borrowed {
			continue
		}
		for _, name := range f.Names {
			paths = append(paths, name)
			for p := range f.Support {
				paths = append(paths, sibling(name, p))
			}
		}
	}
	return paths
}
