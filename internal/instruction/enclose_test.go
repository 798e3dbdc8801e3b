package instruction

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/spec"
)

func TestEnclosures(t *testing.T) {
	const twoBlocks = "# R\n\n<when a>\n\n## A\n\na\n\n</when>\n\n<when b>\n\n## B\n\nb\n\n</when>\n"
	for _, c := range []struct{ name, text, drop, want string }{
		{"the first of two blocks", twoBlocks, "a", "# R\n\n<when b>\n\n## B\n\nb\n\n</when>\n"},
		{"the second of two blocks", twoBlocks, "b", "# R\n\n<when a>\n\n## A\n\na\n\n</when>\n\n"},
		{"an item that holds the closing tag", "<r>\n\n- x\n- y\n</r>\n", "y", "<r>\n\n- x\n</r>\n\n"},
		{
			"a summary stays with its details",
			"# A\na\n\n<details>\n<summary>S</summary>\n\n# B\nb\n\n</details>\n", "a",
			"<details>\n<summary>S</summary>\n\n# B\nb\n\n</details>\n",
		},
		{
			"an emptied generated block keeps its markers",
			"# A\na\n<!-- x:start -->\n# B\nb\n<!-- x:end -->\n", "b", "# A\na\n<!-- x:start -->\n<!-- x:end -->\n\n",
		},
		{"a block within one unit goes with it", "# A\n<!-- BEGIN x -->\na\n<!-- END x -->\n# B\nb\n", "a", "# B\nb\n"},
		{"tags in code pair with nothing", "# A\n`<r>`\n```\n<r>\n```\n# B\nb\n\n</r>\n", "a", "# B\nb\n\n</r>\n"},
		{"a mention is no tag", "<r>\n\n# A\nUse <r> tags.\n# B\nb\n\n</r>\n", "a", "<r>\n\n# B\nb\n\n</r>\n"},
		{
			"a fence that Markdown overlooks",
			"<r>\n```sh\nx\n\n# A\ny\n```\n</r>\n", "a", "<r>\n```sh\nx\n\n```\n\n</r>\n\n",
		},
		{
			"a branch stays a branch",
			"{% if x %}\n\n# A\na\n\n{% else %}\n\n# B\nb\n\n{% endif %}\n", "a", "{% if x %}\n\n{% else %}\n\n# B\nb\n\n{% endif %}\n",
		},
	} {
		set := find(t, files{"CLAUDE.md": c.text}, ByItem)
		dropped, err := set.Select(spec.Selector{Text: "CLAUDE.md#" + c.drop})
		testkit.Check(t, err)
		sub := set.All()
		sub.MarkAll(dropped, false)
		same(t, c.name, c.want, string(set.Texts(sub)[set.Files[0]]))
	}
}

func TestAnImportStaysInItsTag(t *testing.T) {
	set := find(t, files{"CLAUDE.md": "<r>\n\nsee @i.md now\n\n</r>\n", "i.md": "i"}, BySection)
	sub := set.All()
	sub.MarkFile(set.Files[0], false)
	same(t, "text", "<r>\n\n@i.md\n\n</r>\n\n", string(set.Texts(sub)[set.Files[0]]))
}

// unclosedTags counts, by name, how many more opening than closing tags stand on lines of their own.
func unclosedTags(text []byte) map[string]int {
	counts := map[string]int{}
	for _, match := range regexp.MustCompile(`(?m)^<(/?)(details|rule|[A-Z_-]+)>\s*$`).FindAllSubmatch(text, -1) {
		counts[string(match[2])] += 1 - 2*len(match[1])
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
	return counts
}

// pairForms are ways to open and close a block, in which N stands for a number.
var pairForms = [][2]string{
	{"<tN>", "</tN>"},
	{`<tN when="a > b">`, "</tN>"},
	{"<tN\n  a='1'>", "</tN>"},
	{"<规则N>", "</规则N>"},
	{"<T_N>", "</T_N>"},
	{"<!-- BEGIN bN -->", "<!-- END bN -->"},
	{"<!-- bN:start -->", "<!-- bN:end -->"},
	{"<!-- BEGIN_BN_DOCS -->", "<!-- END_BN_DOCS -->"},
	{"<!-- BN:START - do not edit -->", "<!-- BN:END -->"},
	{"<!-- bN -->", "<!-- /bN -->"},
	{"<!-- toc N -->", "<!-- tocstop N -->"},
	{"<!-- #region bN -->", "<!-- #endregion bN -->"},
	{"<!-- BEGIN front-end N -->", "<!-- END front-end N -->"},
	{"<!-- quick-start-N:start -->", "<!-- quick-start-N:end -->"},
	{"<!-- lint-disable N -->", "<!-- lint-enable N -->"},
	{"[//]: # (BEGIN bN)", "[//]: # (END bN)"},
	{"=== BEGIN bN ===", "=== END bN ==="},
	{"# >>> bN >>>", "# <<< bN <<<"},
	{"{% bN x %}", "{% endbN %}"},
	{"{{#bN}}", "{{/bN}}"},
	{"[BN]", "[/BN]"},
}

// A nestedDocument is Markdown with unique words in nested blocks.
type nestedDocument struct {
	text  string
	words []string
	// marks holds the opening and the closing mark of each block.
	marks [][2]string
}

func (d *nestedDocument) draw(t *rapid.T, depth int) {
	blocks := []string{
		"# W",
		"## W",
		"### W",
		"W",
		"W:",
		"- W\n- W",
		"1. W\n   - W\n2. W",
		"```\n<t0>\nW\n```",
		"<!-- W -->",
		"W <br> `</t0>`",
	}
	gap := rapid.SampledFrom([]string{"\n\n", "\n\n", "\n"})
	for range rapid.IntRange(0, 5).Draw(t, "blocks") {
		if depth < 3 && rapid.IntRange(0, 2).Draw(t, "nest") == 0 {
			form := rapid.SampledFrom(pairForms).Draw(t, "form")
			number := fmt.Sprint(100 + len(d.marks))
			for i := range form {
				form[i] = regexp.MustCompile(`([^IE]|^)N`).ReplaceAllString(form[i], "${1}"+number)
			}
			d.marks = append(d.marks, form)
			d.text += form[0] + gap.Draw(t, "gap")
			d.draw(t, depth+1)
			d.text += form[1] + gap.Draw(t, "gap")
			continue
		}
		block := rapid.SampledFrom(blocks).Draw(t, "block")
		for strings.Contains(block, "W") {
			word := fmt.Sprintf("w%03d", len(d.words))
			d.words = append(d.words, word)
			block = strings.Replace(block, "W", word, 1)
		}
		d.text += block + gap.Draw(t, "gap")
	}
}

func TestKeptTextStaysInItsBlocks(t *testing.T) {
	dir := repository(t, files{"CLAUDE.md": ""})
	rapid.Check(t, func(rt *rapid.T) {
		var doc nestedDocument
		doc.draw(rt, 0)
		text := doc.text
		if rapid.Bool().Draw(rt, "CRLF") {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		testkit.Check(t, os.WriteFile(filepath.Join(dir, "CLAUDE.md"), []byte(text), 0o644))
		for _, split := range Splits() {
			set, err := Find(dir, Options{Loaders: agent(), Split: Split(split)})
			testkit.Check(t, err)
			checkWhole(rt, set)
			sub := set.None()
			for _, u := range set.Units {
				sub.Mark(u, rapid.Bool().Draw(rt, u.ID))
			}
			out := strings.ReplaceAll(string(checkSubset(rt, set, sub)[set.Files[0]]), "\r", "")
			for _, pair := range doc.marks {
				if strings.Count(out, pair[0]) != strings.Count(out, pair[1]) {
					rt.Fatalf("%s is unbalanced in %q, from %q", pair, out, text)
				}
				inside := func(text, word string) bool {
					_, after, _ := strings.Cut(text, pair[0])
					within, _, _ := strings.Cut(after, pair[1])
					return strings.Contains(within, word)
				}
				moved := func(word string) bool {
					return strings.Contains(out, word) && inside(out, word) != inside(doc.text, word)
				}
				if i := slices.IndexFunc(doc.words, moved); i >= 0 {
					rt.Fatalf("%s moved into or out of %s in %q, from %q", doc.words[i], pair, out, text)
				}
			}
		}
	})
}
