package edit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/instruction"
)

// matchUnchanged pairs the passages that have kept their text, their place and their order.
func matchUnchanged(before, after []*passage) {
	byFile := func(passages []*passage) map[string][]*passage {
		files := map[string][]*passage{}
		for _, p := range passages {
			files[p.Unit.File.Path] = append(files[p.Unit.File.Path], p)
		}
		return files
	}
	now := byFile(after)
	for path, was := range byFile(before) {
		matchInOrder(was, now[path])
	}
}

// matchInOrder pairs the longest common subsequence of two versions of a file.
func matchInOrder(was, now []*passage) {
	same := func(i, j int) bool {
		return was[i].Text == now[j].Text && was[i].Heading == now[j].Heading && was[i].setting == now[j].setting
	}
	longest := make([][]int32, len(was)+1) // of was[i:] and now[j:]
	longest[len(was)] = make([]int32, len(now)+1)
	for i := range slices.Backward(was) {
		longest[i] = make([]int32, len(now)+1)
		for j := range slices.Backward(now) {
			longest[i][j] = max(longest[i+1][j], longest[i][j+1])
			if same(i, j) {
				longest[i][j] = longest[i+1][j+1] + 1
			}
		}
	}
	for i, j := 0, 0; i < len(was) && j < len(now); {
		switch {
		case same(i, j):
			link(was[i], now[j])
			was[i].unchanged = true
			now[j].unchanged = true
			i++
			j++
		case longest[i+1][j] >= longest[i][j+1]:
			i++
		default:
			j++
		}
	}
}

func link(a, b *passage) {
	a.partner = b
	b.partner = a
}

func unmatched(passages []*passage) []*passage {
	return slices.DeleteFunc(slices.Clone(passages), func(p *passage) bool { return p.partner != nil })
}

// matchMoved pairs the passages that have kept only their text.
func matchMoved(before, after []*passage) {
	candidates := unmatched(after)
	for _, old := range unmatched(before) {
		i := slices.IndexFunc(candidates, func(p *passage) bool { return p.partner == nil && p.Text == old.Text })
		if i >= 0 {
			link(old, candidates[i])
		}
	}
}

// isDuplicate reports whether a removed passage is still sent, word for word, with every request that could have had it.
// A short passage takes its meaning from its heading, which must then be the same too.
func isDuplicate(old *passage, after []*passage) bool {
	const selfContained = 8 // words
	long := len(strings.Fields(old.Text)) >= selfContained
	return slices.ContainsFunc(after, func(p *passage) bool {
		if !p.unchanged || p.Text != old.Text || p.Heading != old.Heading && !long {
			return false
		}
		for _, h := range p.version.InUse {
			alwaysSent := p.reach(h.Name).Delivery == instruction.Always && p.awaited(h.Name) == ""
			if old.reach(h.Name).Delivery != instruction.Never && !alwaysSent {
				return false
			}
		}
		return old.Unit.File.Kind != instruction.Settings && !old.Unit.File.Kind.Listable() && old.Unit.File.Kind != instruction.Part
	})
}

// pairAlike calls pair for the texts of two lists that share at least half of the shorter one's keywords, the most alike first.
// Each text is paired at most once.
func pairAlike(was, now []string, pair func(i, j int)) {
	type match struct {
		i, j     int
		likeness float64
	}
	var nowWords [][]string
	for _, text := range now {
		nowWords = append(nowWords, keywords(text))
	}
	var matches []match
	for i, text := range was {
		words := map[string]bool{}
		for _, word := range keywords(text) {
			words[word] = true
		}
		for j, others := range nowWords {
			shared := 0
			for _, word := range others {
				if words[word] {
					shared++
				}
			}
			likeness := 2 * float64(shared) / float64(max(len(words)+len(others), 1))
			const least = 4 // fewer words can be shared by chance
			if likeness >= 0.5 || shared >= least && 2*shared >= min(len(words), len(others)) {
				matches = append(matches, match{i, j, likeness})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.likeness, a.likeness) })
	tookWas := map[int]bool{}
	tookNow := map[int]bool{}
	for _, m := range matches {
		if !tookWas[m.i] && !tookNow[m.j] {
			tookWas[m.i] = true
			tookNow[m.j] = true
			pair(m.i, m.j)
		}
	}
}

func texts(passages []*passage) []string {
	var all []string
	for _, p := range passages {
		all = append(all, p.Text)
	}
	return all
}

// followUnits maps the id of each unit that is gone to the new unit that it has become, if there is one.
func followUnits(before, after *version) map[string]instruction.Unit {
	only := func(v, other *version) (units []instruction.Unit, texts []string) {
		for _, u := range v.Instructions.Units {
			_, lasts := other.unit(u.ID)
			if u.File.Delivered() && !lasts {
				units = append(units, u)
				texts = append(texts, string(u.Text()))
			}
		}
		return units, texts
	}
	gone, goneTexts := only(before, after)
	fresh, freshTexts := only(after, before)
	became := map[string]instruction.Unit{}
	pairAlike(goneTexts, freshTexts, func(i, j int) { became[gone[i].ID] = fresh[j] })
	return became
}

// unit returns the unit that has an id, if it can reach a model.
func (v *version) unit(id string) (instruction.Unit, bool) {
	i := slices.IndexFunc(v.Instructions.Units, func(u instruction.Unit) bool { return u.ID == id && u.File.Delivered() })
	if i < 0 {
		return instruction.Unit{}, false
	}
	return v.Instructions.Units[i], true
}
