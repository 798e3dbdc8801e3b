package starter

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/tool/check"
)

// A Case is a starter, one of the library's ready-made cases, together with the project's rule that it tests.
type Case struct {
	Name string
	// Unit is where its rule was found, and Rule is the rule's sentence,
	// joined into one line. Both are "" for a general starter.
	Unit, Rule string
	// Broad means that the unit says more than the case tests.
	Broad bool
	// Covers selects the unit. It is "" unless the case tests the whole unit.
	Covers string
}

// longPiece is the size in bytes above which a unit is too long for one case to cover.
const longPiece = 600

// General returns the starters to write when none of the project's rules matches a starter.
func General() []Case {
	var cases []Case
	for _, s := range library() {
		if s.general {
			cases = append(cases, Case{Name: s.name})
		}
	}
	return cases
}

// Fit returns a case for each starter whose rule is always sent and not pinned.
// items is the project, loaded so that each list item of its instructions is a separate unit.
func Fit(items *project.Project) []Case {
	type piece struct {
		instruction.Unit
		sentences []string
	}
	var pieces []piece
	pinned, _ := items.Select(items.Config.Pin) // check reports a pin that matches nothing
	for _, u := range items.Instructions.Units {
		_, reach := items.BestReach(u)
		if reach.Delivery == instruction.Always && u.File.Kind != instruction.Skill && !pinned.Touches(u) {
			pieces = append(pieces, piece{u, sentences(string(instruction.Stripped(u.Body())))})
		}
	}
	// If several units state a rule, prefer a unit that says nothing else, and then the shortest unit.
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(len(a.Text()), len(b.Text())) })
	var cases []Case
	all := library()
	for _, s := range all {
		var best Case
		for _, u := range pieces {
			i := slices.IndexFunc(u.sentences, s.matches)
			if i < 0 {
				continue
			}
			// A unit that also states another starter's rule says more than this case tests.
			shared := slices.ContainsFunc(all, func(other starter) bool {
				return other.name != s.name && slices.ContainsFunc(u.sentences, other.matches)
			})
			broad := shared || saysMore(u.Unit, u.sentences[i]) || !selectsAlone(items, u.Unit)
			if best.Name == "" || best.Broad && !broad {
				best = Case{Name: s.name, Unit: u.ID, Rule: u.sentences[i], Broad: broad}
				if !broad {
					best.Covers = selectorOf(u.Unit)
				}
			}
		}
		if best.Name != "" {
			cases = append(cases, best)
		}
	}
	return cases
}

var (
	heading     = pattern.Lazy(`(?m)^#{1,6} .*$`)
	blockStart  = pattern.Lazy(`^(?:[-*+] (?:\[.\] )?|\d+[.)] |\|)`)
	sentenceEnd = pattern.Lazy(`[^ ][.!?]\** |。`)
	aside       = pattern.Lazy(`\([^()]{0,40}\)`)
	conjunction = pattern.Lazy(`(?i)[,;，；]| (?:and|or|und|oder) `)
)

// sentences returns the prose of some Markdown, without headings, code blocks and
// quotations, which mention a habit more often than they ask for it.
func sentences(text string) []string {
	var blocks []string
	fenced := false // inside a code block
	open := false   // the last paragraph or list item may continue on the next line
	for line := range strings.Lines(text) {
		line = strings.Join(strings.Fields(line), " ")
		fence := strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")
		fenced = fenced != fence
		switch {
		case fence || fenced || line == "" || line[0] == '>' || heading().MatchString(line):
			open = false
		case open && !blockStart().MatchString(line):
			blocks[len(blocks)-1] += " " + line
		default:
			blocks = append(blocks, blockStart().ReplaceAllString(line, ""))
			open = true
		}
	}
	var all []string
	for _, block := range blocks {
		at := 0
		for _, end := range sentenceEnd().FindAllStringIndex(block+" ", -1) {
			all = append(all, strings.TrimSpace(block[at:min(end[1], len(block))]))
			at = end[1]
		}
		if at < len(block) {
			all = append(all, strings.TrimSpace(block[at:]))
		}
	}
	return all
}

// saysMore reports whether a unit is long, has more text than the rule, or
// states the rule as one of several things.
func saysMore(u instruction.Unit, rule string) bool {
	const markers = 8 // room for a bullet or a number
	body := strings.Join(strings.Fields(heading().ReplaceAllString(string(instruction.Stripped(u.Body())), "")), " ")
	return len(body) > longPiece || len(body) > len(rule)+markers || conjunction().MatchString(aside().ReplaceAllString(rule, ""))
}

// selectsAlone reports whether u's id selects nothing else. The id of a section's
// prose also selects its lists.
func selectsAlone(items *project.Project, u instruction.Unit) bool {
	selected, err := items.Instructions.Select(spec.Selector{Text: u.ID})
	selected.Mark(u, false)
	return err == nil && !slices.Contains(selected, true)
}

// selectorOf returns the selector that names u. The id of a root file without headings is its path, which names nothing.
func selectorOf(u instruction.Unit) string {
	if u.ID == u.File.Path && u.File.IsRoot() {
		return u.ID + "#*"
	}
	return u.ID
}

// YAML returns the case's case.yaml.
func (c Case) YAML() string {
	head := "# A starter from keepcut init. Edit it freely: init never overwrites it.\n"
	// The stored case's script has the line "when: RULE". It becomes a test of whether the request holds the rule's text.
	branch := "when: " + plainjson.String(literal(c.Rule))
	switch {
	case c.Unit == "":
		head += "# No rule was found for it, so it guards nothing, and its rehearsal always passes.\n"
		branch = "chance: 1"
	case c.Broad:
		head += "# Its rule is in " + plainjson.String(c.Unit) + ",\n"
		head += "# which says more than this case tests. A guard would let ablate cut all of it, so there is none.\n"
	}
	if c.Covers != "" {
		head += "guards: [" + plainjson.String(c.Covers) + "]\n"
	}
	return head + "tags: [starter]\n" + strings.Replace(stored(c.Name+".yaml"), "when: RULE", branch, 1)
}

// literal returns the longest part of a rule that holds no @import, since some
// harnesses replace an import with the imported text.
func literal(rule string) string {
	stretches := regexp.MustCompile(`(?:^| )@\S+`).Split(strings.ToValidUTF8(rule, " @? "), -1)
	return strings.TrimSpace(slices.MaxFunc(stretches, func(a, b string) int { return len(a) - len(b) }))
}

// Wanting returns the units that are always sent and have no case of their own,
// largest first. A case that covers a whole file does not count, unless the file is a single unit that the case names.
func Wanting(p *project.Project) []check.Unit {
	narrowed := *p
	narrowed.Rules = nil
	narrowed.Suite = slices.Clone(p.Suite)
	for i, c := range narrowed.Suite {
		narrowed.Suite[i].Covers = slices.DeleteFunc(slices.Clone(c.Covers), func(g spec.Selector) bool {
			_, names := p.Covering(spec.Case{Covers: []spec.Selector{g}}, p.Instructions.Units)
			return !strings.Contains(g.Text, "#") && len(names) == 0
		})
	}
	always := map[string]bool{}
	for _, u := range p.Instructions.Units {
		_, reach := p.BestReach(u)
		always[u.ID] = reach.Delivery == instruction.Always && u.File.Kind != instruction.Skill
	}
	return slices.DeleteFunc(check.Cover(&narrowed, nil, nil).Uncovered, func(u check.Unit) bool { return !always[u.ID] })
}
