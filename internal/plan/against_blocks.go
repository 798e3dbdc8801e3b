package plan

import (
	"slices"

	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// changedBesideBlocks returns the ids of the units in which a guard names a block or a paragraph, and in which text
// that nothing guards has changed. A guard on a block does not answer for the rest of its section.
func changedBesideBlocks(then, now *project.Project) map[string]bool {
	before, hadBlock := unguardedWords(then)
	after, hasBlock := unguardedWords(now)
	changed := map[string]bool{}
	for _, id := range slices.Concat(hadBlock, hasBlock) {
		changed[id] = !slices.Equal(before[id], after[id])
	}
	return changed
}

// unguardedWords returns the words of each unit that nothing guards, and the ids of the units that have a guarded block.
func unguardedWords(p *project.Project) (words map[string][]string, withBlock []string) {
	var guards []spec.Selector
	for _, c := range p.Suite {
		guards = append(guards, c.Covers...)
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
