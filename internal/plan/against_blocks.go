package plan

import (
	"slices"

	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// findChangesBesideBlocks adds to ref.Uncovered each unit that has a guarded block or paragraph, and in which text
// that nothing guards has changed. A guard on a block does not answer for the rest of its section.
func (p *Plan) findChangesBesideBlocks(ref *spec.Against) {
	before, hadBlock := unguardedWords(p.Past.Project, p.Project.Rules)
	after, hasBlock := unguardedWords(p.Project, p.Project.Rules)
	withBlock := slices.Concat(hadBlock, hasBlock)
	ref.Uncovered = slices.DeleteFunc(slices.Clone(ref.Changed), func(id string) bool {
		changedBeside := slices.Contains(withBlock, id) && !slices.Equal(before[id], after[id])
		return !changedBeside && !slices.Contains(ref.Uncovered, id)
	})
}

// unguardedWords returns the words of each unit that nothing guards, and the ids of the units that have a guarded block.
func unguardedWords(p *project.Project, rules []spec.Grader) (words map[string][]string, withBlock []string) {
	var guards []spec.Selector
	for _, c := range p.Suite {
		guards = append(guards, c.Covers...)
	}
	for _, rule := range rules {
		guards = append(guards, rule.Covers...)
	}
	set := p.Instructions
	blocks := set.Watched(slices.DeleteFunc(slices.Clone(guards), func(guard spec.Selector) bool { return !set.SelectsBlock(guard) }))
	watched := set.Watched(guards)
	words = map[string][]string{}
	for _, u := range set.Units {
		words[u.ID] = u.WordsOutside(watched)
		if blocks.Touches(u) {
			withBlock = append(withBlock, u.ID)
		}
	}
	return words, withBlock
}
