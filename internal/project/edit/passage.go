package edit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// A passage is a fragment of one version of the instructions, with what became of it.
type passage struct {
	instruction.Fragment
	version *version
	// setting hashes what the fragment shares with its file: the front matter, a skill's other files, and the delivery.
	setting spec.Digest
	// partner is the same passage in the other version, or nil.
	partner *passage
	// unchanged means that the partner has the same text in the same place.
	unchanged bool
}

// A version is the instructions before or after the edit.
type version struct {
	*project.Project
	after    bool
	passages []*passage
	guards   []guard
}

// A guard is one selector of a case or of a rule grader.
type guard struct {
	// Either caseName or rule is set.
	caseName, rule string
	selector       spec.Selector
	// The guard runs if watched text changes, and may vouch only for claimed text.
	claimed, watched instruction.Subset
}

// newVersion reads the project p, which is either today's or the earlier one.
func newVersion(p, today *project.Project) *version {
	v := &version{Project: p, after: p == today}
	set := p.Instructions
	addGuards := func(g guard, selectors []spec.Selector) {
		for _, selector := range selectors {
			g.selector = selector
			g.selector.Removed = false // a removed guard is what tests the removal of its text
			g.claimed = set.Claimed(selector)
			if isStale(selector, today.Instructions) {
				g.claimed = set.None()
			}
			g.watched = set.Watched([]spec.Selector{selector})
			v.guards = append(v.guards, g)
		}
	}
	for _, c := range p.Suite {
		addGuards(guard{caseName: c.Name}, c.Covers)
	}
	for _, rule := range today.Rules {
		addGuards(guard{rule: rule.Name}, rule.Covers)
	}
	for _, f := range set.Files {
		if f.Delivered() {
			v.addPassages(f)
		}
	}
	return v
}

// isStale reports whether a guard is listed as removed, and yet matches. Other text has then taken its id.
func isStale(selector spec.Selector, today *instruction.Set) bool {
	if !selector.Removed {
		return false
	}
	selected, _ := today.Select(selector) // a removed selector gives no error
	return slices.Contains(selected, true)
}

func (v *version) addPassages(f *instruction.File) {
	front, _ := input.FrontMatter(f.Data)
	support := map[string]spec.Digest{}
	for name, file := range f.Support {
		support[name] = spec.Hash(input.Clean(file.Data))
	}
	for _, fragment := range v.Instructions.Fragments(f) {
		if onlyImports(fragment.Text) { // the imported file's own passages show what such a line does
			continue
		}
		p := &passage{Fragment: fragment, version: v}
		var deliveries []instruction.Delivery
		for _, h := range v.InUse {
			deliveries = append(deliveries, p.reach(h.Name).Delivery)
		}
		p.setting = spec.HashOf([]any{input.Clean(front), support, deliveries})
		v.passages = append(v.passages, p)
	}
}

func onlyImports(text string) bool {
	return !slices.ContainsFunc(strings.Fields(text), func(word string) bool { return word[0] != '@' || !strings.HasSuffix(word, ".md") })
}

func (p *passage) reach(harness string) instruction.Reach {
	return p.version.ReachIn(p.Unit, harness, p.version.Suite...)
}

// awaited returns what a trial must be seen to reach before it says anything of the passage. It is "" if every trial has the passage.
func (p *passage) awaited(harness string) string {
	if len(p.Unit.Hooks()) > 0 || len(p.version.Instructions.Servers(p.Unit)) > 0 {
		return p.Unit.ID
	}
	reach := p.reach(harness)
	if reach.Delivery != instruction.OnDemand {
		return ""
	}
	return cmp.Or(append(slices.Clone(reach.Paths), p.Unit.File.Path)...)
}

// vouches reports whether a guard claims to test a passage. A guard of a file that has several units says too little about each.
func (g guard) vouches(p *passage) bool {
	return g.claimed.Holds(p.Fragment) && (strings.Contains(g.selector.Text, "#") || instruction.Names(g.selector, g.claimed, p.Unit))
}

// namesWhole reports whether a guard is of a whole unit, and not of an item or a block that happens to be all of the unit.
func (g guard) namesWhole(u instruction.Unit) bool {
	_, name, _ := strings.Cut(g.selector.Text, "#")
	return instruction.Names(g.selector, g.claimed, u) && (g.selector.Text == u.ID || !strings.Contains(name, "/"))
}

// keywords returns the distinct longer words of a text, in lower case.
func keywords(text string) []string {
	var words []string
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		word = strings.Trim(word, "`*_.,:;!?()[]\"'#")
		if len(word) > 3 {
			words = append(words, word)
		}
	}
	return lists.Distinct(words)
}
