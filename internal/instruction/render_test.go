package instruction

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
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

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, overrides both
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func TestRender(t *testing.T) {
	for _, c := range []struct {
		name    string
		content files
		drop    string
		want    files
	}{
		{"item", files{"CLAUDE.md": "# A\nDo:\n- x\n- y\n\n# B\nb\n"}, "CLAUDE.md#a/y", files{"CLAUDE.md": "# A\nDo:\n- x\n\n# B\nb\n"}},
		{"last subsection", files{"CLAUDE.md": "# A\n## B\nb\n# C\nc\n"}, "CLAUDE.md#b", files{"CLAUDE.md": "# C\nc\n"}},
		{"front matter stays", files{"CLAUDE.md": "---\na: b\n---\n# A\na\n# B\nb"}, "CLAUDE.md#a", files{"CLAUDE.md": "---\na: b\n---\n# B\nb"}},
		{"no front matter appears", files{"CLAUDE.md": "a\n\n---\n\nb\n\n---\n"}, "CLAUDE.md#a", files{"CLAUDE.md": "b\n\n---\n"}},
		{"no fallback steps in", files{"CLAUDE.md": "a", "AGENTS.md": "b"}, "CLAUDE.md", files{}},
		{"import on its line", files{"CLAUDE.md": "a\n@i.md\nb\n", "i.md": "i"}, "i.md", files{"CLAUDE.md": "a\nb\n"}},
		{"import in a sentence", files{"CLAUDE.md": "see @i.md now\n", "i.md": "i"}, "i.md", files{"CLAUDE.md": "see now\n"}},
		{"import of a kept file", files{"CLAUDE.md": "see @i.md now\n", "i.md": "i"}, "CLAUDE.md", files{"CLAUDE.md": "@i.md\n\n", "i.md": "i"}},
		{
			"a link with imports stays a link",
			files{"CLAUDE.md": "-> d/a.md", "d/a.md": "@i.md", "d/i.md": "i", ".claude/rules/r.md": "r"}, "r.md",
			files{"CLAUDE.md": "-> d/a.md", "d/a.md": "@i.md", "d/i.md": "i"},
		},
		{
			"a skill comes without its cases",
			files{"CLAUDE.md": "a", ".claude/skills/s/SKILL.md": "s", ".claude/skills/s/x/run.sh": "r", ".claude/skills/s/evals/key.md": "k"},
			"CLAUDE.md",
			files{".claude/skills/s/SKILL.md": "s", ".claude/skills/s/x/run.sh": "r"},
		},
	} {
		set := find(t, c.content, ByItem)
		dropped, err := set.Select(spec.Selector{Text: c.drop})
		testkit.Check(t, err)
		sub, got := set.All(), files{}
		sub.MarkAll(dropped, false)
		for p, f := range set.Render(sub, "agent") {
			got[p] = string(f.Data)
			if f.Link != "" {
				got[p] = "-> " + f.Link
			}
		}
		same(t, c.name, c.want, got)
	}
}

func TestSent(t *testing.T) {
	set := find(t, files{
		"CLAUDE.md": "---\na: front\n---\none\n\n<!-- hidden -->\n\ntwo <!-- inline -->\n", "x/CLAUDE.md": "nested",
		".claude/skills/s/SKILL.md": "---\ndescription: listed\n---\nbody",
	}, ByFile)
	sent := set.Sent(set.Render(set.All(), "agent"), "agent")
	same(t, "sent", "one two <!-- inline --> s: listed", strings.Join(strings.Fields(string(sent)), " "))
}

type failer interface{ Fatalf(string, ...any) }

func isSubsequence(part, whole []byte) bool {
	for _, b := range whole {
		if len(part) > 0 && part[0] == b {
			part = part[1:]
		}
	}
	return len(part) == 0
}

// checkWhole checks that units partition their files, and that keeping all changes nothing.
func checkWhole(t failer, set *Set) {
	texts := set.Texts(set.All())
	seen := map[string]bool{}
	parts := map[*File][]byte{}
	for _, u := range set.Units {
		sub, err := set.Select(spec.Selector{Text: u.ID})
		if seen[u.ID] || err != nil || !sub.Covers(u) {
			t.Fatalf("%s is not unique, or does not select its unit: %v", u.ID, err)
		}
		seen[u.ID] = true
		parts[u.File] = append(parts[u.File], u.Text()...)
	}
	for _, f := range set.Files {
		if !bytes.Equal(texts[f], f.Data) {
			t.Fatalf("%s with all kept is %q, want %q", f.Path, texts[f], f.Data)
		}
		// A unit's text need not be contiguous: prose may surround a list.
		if !slices.Equal(slices.Sorted(slices.Values(parts[f])), slices.Sorted(slices.Values(f.Data))) {
			t.Fatalf("the units of %s hold %q, want %q", f.Path, parts[f], f.Data)
		}
	}
}

// checkSubset checks what holds of any rendering, and returns it.
func checkSubset(t failer, set *Set, sub Subset) map[*File][]byte {
	texts := set.Texts(sub)
	for f, text := range texts {
		// An import or a mark that is kept without its paragraph gets line ends of its own.
		bare := text
		if len(f.imports) > 0 || len(f.enclosures) > 0 {
			bare = bytes.Join(bytes.Fields(text), nil)
		}
		if !isSubsequence(bare, f.Data) {
			t.Fatalf("%s became %q, which is not part of %q", f.Path, text, f.Data)
		}
		importRefs := parseMarkdown(text).importRefs()
		for _, ref := range f.imports {
			if ref.to == nil || f.Borrowed {
				continue
			}
			_, there := texts[ref.to]
			imported := slices.ContainsFunc(importRefs, func(l *importRef) bool { return l.path == ref.path })
			if imported && !there || there && !imported && slices.Contains(ref.to.importedBy, ref) {
				t.Fatalf("%s is present: %t, imported: %t, by %q", ref.path, there, imported, text)
			}
		}
	}
	for _, u := range set.Units {
		if sub.Covers(u) && len(u.File.imports) == 0 && !isSubsequence(withoutTagLines(u), texts[u.File]) {
			t.Fatalf("%s is kept, but missing from %q", u.ID, texts[u.File])
		}
	}
	return texts
}

// withoutTagLines returns the text of u, less the tags that go when what they enclose does.
func withoutTagLines(u Unit) []byte {
	d := draft{data: u.File.Data, kept: make([]bool, len(u.File.Data))}
	for _, sp := range u.File.spans {
		d.set(u.has(sp.lo), byteRange{sp.start, sp.end})
	}
	for _, e := range u.File.enclosures {
		for _, mark := range e.marks {
			if e.removeIfEmpty {
				d.removeLines(mark)
			}
		}
	}
	return d.text()
}

// document draws Markdown in which each word wN and each heading hN is unique.
// above gives the headings over each of them.
func document(t *rapid.T) (text string, above map[string][]string) {
	blocks := []string{
		"# H", "## H", "### H ###", "H\n===", "H\n---", "W W\nW", "Do this:", "Do this:\n- W\n- W", "***",
		"- W\n- W\n  - W\n  - W\n- W", "1. W\n\n   W\n\n2. W", "* W\n  ```\n  # W\n  ```\n*\n* W", "+ # W\n+ W",
		"```sh\n# W\n\n- W\n```", "~~~\nW\n~~~", "```\n```", "> # W\n> W", "W\n\n    W",
		"| W | W |\n|---|---|\n| W | W |", "W\n| W |\n|---|", "[W]: /url", "[W]: /url\nW", "<div>\n# W\n</div>", "<!--\nW\n\n# W\n-->",
		"@a.md", "W @b.md W", "- @a.md\n- W",
		"**W** W", "**Why:** W", "**Do:**\n- W\n- W", "**W**\n\n- W", "W:\n\n> W", "W\n> W", "W\n- W", "- W\n```\nW\n```", "```\nW\n```\n**W** W",
		"W\n\n---",
	}
	levels := map[string]int{"# H": 1, "## H": 2, "### H ###": 3, "H\n===": 1, "H\n---": 2}
	above = map[string][]string{}
	var open [3]string
	name := func(prefix string) string {
		word := fmt.Sprintf("%s%03d", prefix, len(above))
		above[word] = slices.Clone(open[:])
		return word
	}
	text = rapid.SampledFrom([]string{"", "\n", "---\nname: x\n---\n"}).Draw(t, "start")
	for _, b := range rapid.SliceOfN(rapid.SampledFrom(blocks), 0, 12).Draw(t, "blocks") {
		if level := levels[b]; level > 0 {
			clear(open[level-1:])
			open[level-1] = name("h")
			b = strings.Replace(b, "H", open[level-1], 1)
		}
		for strings.Contains(b, "W") {
			b = strings.Replace(b, "W", name("w"), 1)
		}
		text += b + "\n\n"
	}
	if rapid.Bool().Draw(t, "no final newline") {
		text = strings.TrimRight(text, "\n")
	}
	if rapid.Bool().Draw(t, "CRLF") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if rapid.Bool().Draw(t, "BOM") {
		text = "\ufeff" + text
	}
	return text, above
}

// checkStructure checks that removing text left each word in the same kind of node, and joined no two paragraphs.
func checkStructure(t failer, before, after string) {
	was := places(before)
	for word, place := range places(after) {
		if place != was[word] {
			t.Fatalf("%s moved from %q to %q in %q, from %q", word, was[word], place, after, before)
		}
	}
}

// places describes the top-level node that holds each word of a document: its kind and, but for a list, its words.
func places(text string) map[string]string {
	doc := parseMarkdown([]byte(text))
	places := map[string]string{}
	for n := range doc.root.Children() {
		end := len(text)
		if n.NextSibling() != nil {
			end = doc.lineOf(n.NextSibling())
		}
		words := numberedWord.FindAllString(text[doc.lineOf(n):end], -1)
		place := n.Kind().String()
		if !isList(n) {
			place += fmt.Sprint(words)
		}
		for _, word := range words {
			places[word] = place
		}
	}
	return places
}

var numberedWord = regexp.MustCompile(`w\d{3}`)

func TestAnySubsetOfAnyDocument(t *testing.T) {
	dir := repository(t, files{"a.md": "# A\na\n# B\n@b.md\n", "b.md": "b\n"})
	rapid.Check(t, func(rt *rapid.T) {
		text, above := document(rt)
		testkit.Check(t, os.WriteFile(filepath.Join(dir, "CLAUDE.md"), []byte(text), 0o644))
		for _, split := range Splits() {
			set, err := Find(dir, Options{Loaders: agent(), Split: Split(split)})
			testkit.Check(t, err)
			checkWhole(rt, set)
			sub := set.None()
			for _, u := range set.Units {
				sub.Mark(u, rapid.Bool().Draw(rt, u.ID))
			}
			out := string(checkSubset(rt, set, sub)[set.Files[0]])
			if Split(split) == ByBlock || Split(split) == ByParagraph {
				checkStructure(rt, text, out)
			}
			for _, u := range set.Units {
				for _, word := range numberedWord.FindAllString(string(u.Text()), -1) {
					if strings.Contains(out, word) != sub.Covers(u) {
						rt.Fatalf("%s of %s (kept: %t) in %q, from %q", word, u.ID, sub.Covers(u), out, text)
					}
					for _, heading := range above[word] {
						if sub.Covers(u) && !strings.Contains(out, heading) {
							rt.Fatalf("%s lost its heading %s in %q, from %q", word, heading, out, text)
						}
					}
				}
			}
		}
	})
}

func TestCorpus(t *testing.T) {
	sets, err := os.ReadDir(filepath.Join(testkit.Corpus(t), "instructions"))
	testkit.Check(t, err)
	loaders := append(
		agent(),
		Loader{"other", Loading{Roots: []string{"GEMINI.md", "AGENTS.md"}, Rules: ".cursor/rules", Nested: true, ImportHops: 5}},
	)
	for _, entry := range sets {
		t.Run(entry.Name(), func(t *testing.T) {
			dir := testkit.StageCorpus(t, entry.Name())
			var listing []string
			testkit.Check(t, fs.WalkDir(os.DirFS(dir), ".", func(p string, _ fs.DirEntry, err error) error {
				listing = append(listing, p)
				return err
			}))
			rng := rand.New(rand.NewPCG(1, 2))
			for _, split := range Splits() {
				set, err := Find(dir, Options{Loaders: loaders, HarnessFolders: harnessFolders(), Listing: listing, Split: Split(split)})
				if err != nil || len(set.Units) == 0 {
					t.Fatalf("%d units, error %v", len(set.Units), err)
				}
				checkWhole(t, set)
				for range 5 {
					sub := set.None()
					for _, u := range set.Units {
						sub.Mark(u, rng.IntN(2) == 0)
					}
					texts := checkSubset(t, set, sub)
					for f, text := range texts {
						if was, is := unclosedTags(f.Data), unclosedTags(text); !maps.Equal(was, is) {
							t.Errorf("%s has the unclosed tags %v, and had %v", f.Path, is, was)
						}
					}
					for _, u := range set.Units {
						// Its last line may be a shared heading or rule; a long one that occurs once is its own.
						text := bytes.TrimSpace(u.Text())
						line := text[bytes.LastIndexByte(text, '\n')+1:]
						if !sub.Covers(u) && len(line) > 30 && !bytes.ContainsAny(line[:1], "#-=@") && !u.File.Borrowed &&
							bytes.Count(u.File.Data, line) == 1 && bytes.Contains(texts[u.File], line) {
							t.Errorf("%s is dropped, but %q remains", u.ID, line)
						}
					}
				}
			}
		})
	}
}
