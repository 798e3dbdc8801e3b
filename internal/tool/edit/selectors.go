package edit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/instruction/prune"
	"github.com/keepcut/keepcut/internal/spec"
)

// A renamer finds what selectors must say after a move, in order to select the same text.
type renamer struct {
	*mover
	// kept is the text that stays. remaining holds that text as it will be, and arrived holds the new file.
	kept               instruction.Subset
	remaining, arrived *instruction.Set
	path               string
}

// updateSelectors adds to the patch an edit of each guard, pin and arm that would otherwise select other text.
func (m *mover) updateSelectors(patch *prune.Patch, kept instruction.Subset, to destination) error {
	p := m.project
	file := &instruction.File{Path: to.path, Names: []string{to.path}, Kind: instruction.Rule}
	r := renamer{
		mover:     m,
		kept:      kept,
		remaining: p.Instructions.After(kept),
		arrived:   instruction.Version(file, m.text, p.Split()),
		path:      to.path,
	}
	var rewrites []rewrite
	for _, selector := range p.Selectors() {
		texts, warning, err := r.rename(selector)
		if err != nil {
			return err
		}
		if warning != "" {
			patch.Warnings = append(patch.Warnings, warning)
		}
		if !slices.Equal(texts, []string{selector.Text}) {
			rewrites = append(rewrites, rewrite{selector: selector, texts: texts})
		}
	}
	return applyRewrites(patch, rewrites)
}

// rename returns the selectors that take the place of one.
func (r renamer) rename(selector spec.Selector) (texts []string, warning string, err error) {
	cfg, set := r.project.Config, r.project.Instructions
	if slices.Contains(cfg.Include, selector) {
		return r.renameInclude(selector), "", nil
	}
	selected, _ := set.Select(selector) // check reports a selector that matches nothing
	if selector.Removed || !slices.Contains(selected, true) {
		return []string{selector.Text}, "", nil
	}
	staying := without(selected, r.moved)
	leaving := without(selected, r.kept)
	stays := slices.Contains(staying, true)
	if stays {
		name, err := r.find(r.remaining, staying, selector, selector.Text)
		if err != nil {
			return nil, "", err
		}
		texts = append(texts, name)
	}
	if !slices.Contains(leaving, true) {
		return texts, "", nil
	}
	isGuard := !slices.Contains(r.project.ConfiguredSelectors(), selector)
	namesEachUnit := strings.HasSuffix(selector.Text, "#*")
	if isGuard && stays && !namesEachUnit {
		// A guard of the new file alone would let the text be cut, which the wider guard did not.
		const format = "%s: %q guards more than the moved text; add %s there if that text is tested"
		return texts, fmt.Sprintf(format, selector.Where, selector.Text, r.path), nil
	}
	preferred := r.path
	if at := strings.LastIndexByte(selector.Text, '#'); at >= 0 {
		preferred += selector.Text[at:]
	}
	name, err := r.find(r.arrived, leaving, selector, preferred)
	return append(texts, name), "", err
}

// renameInclude keeps the new file among the instructions. The first entry of include gains it.
func (r renamer) renameInclude(selector spec.Selector) []string {
	var texts []string
	if _, err := r.remaining.Select(selector); err == nil {
		texts = append(texts, selector.Text)
	}
	if selector == r.project.Config.Include[0] || len(texts) == 0 {
		texts = append(texts, r.path)
	}
	return texts
}

// find returns a selector of the set after that selects the same words as wanted does today. It tries preferred first.
func (r renamer) find(after *instruction.Set, wanted instruction.Subset, old spec.Selector, preferred string) (string, error) {
	words := bodyLines(r.project.Instructions.Text(wanted))
	for _, name := range append([]string{preferred}, after.Selectors()...) {
		selected, err := after.Select(spec.Selector{Text: name})
		if err == nil && slices.Equal(bodyLines(after.Text(selected)), words) {
			return name, nil
		}
	}
	return "", fmt.Errorf("not moved: %s: no selector would name the same text as %q does now; move a whole section, or move the text by hand",
		old.Where, old.Text)
}

// bodyLines returns the lines of a text without its front matter, blank lines, headings and lone tags.
// A move can repeat those, or give them to another unit.
func bodyLines(text []byte) []string {
	var lines []string
	for line := range strings.Lines(string(instruction.Stripped(text))) {
		line = strings.Trim(line, " \t\r\n\ufeff")
		isTag := strings.HasPrefix(line, "<") && strings.IndexByte(line, '>') == len(line)-1
		if line != "" && !strings.HasPrefix(line, "#") && !isTag {
			lines = append(lines, line)
		}
	}
	return lines
}

func without(sub, other instruction.Subset) instruction.Subset {
	rest := slices.Clone(sub)
	rest.MarkAll(other, false)
	return rest
}
