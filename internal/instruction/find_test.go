package instruction

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/spec"
)

// files are by path. Content that starts with "-> " is a link.
type files = map[string]string

func agent() []Loader {
	return []Loader{{"agent", Loading{
		Roots: []string{"CLAUDE.md", ".claude/CLAUDE.md"}, Fallbacks: []string{"AGENTS.md"},
		Rules: ".claude/rules", Skills: []string{".claude/skills"},
		Nested: true, ImportHops: 4, Confined: true, Strips: true,
	}}}
}

func repository(t testing.TB, content files) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Check(t, err)
	dir = filepath.Join(dir, "repo")
	for name, text := range content {
		p := filepath.Join(dir, name)
		testkit.Check(t, os.MkdirAll(filepath.Dir(p), 0o755))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			testkit.Check(t, os.Symlink(target, p))
		} else {
			testkit.Check(t, os.WriteFile(p, []byte(text), 0o644))
		}
	}
	return dir
}

func harnessFolders() []string {
	return []string{".claude", ".codex", ".gemini", ".opencode", ".dsh", ".agents"}
}

func find(t testing.TB, content files, split Split, include ...string) *Set {
	t.Helper()
	o := Options{Loaders: agent(), HarnessFolders: harnessFolders(), Listing: slices.Sorted(maps.Keys(content)), Split: split}
	for _, text := range include {
		o.Include = append(o.Include, spec.Selector{Text: text})
	}
	set, err := Find(repository(t, content), o)
	testkit.Check(t, err)
	return set
}

func same(t testing.TB, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestFind(t *testing.T) {
	for _, c := range []struct {
		name    string
		content files
		include []string
		want    files
	}{
		{
			"hidden folders count, and test data does not",
			files{".github/CLAUDE.md": "a", "tests/CLAUDE.md": "b", "tests/fixtures/x/CLAUDE.md": "c", "a/testdata/.claude/rules/r.md": "d"}, nil,
			files{".github/CLAUDE.md": "nested on-demand", "tests/CLAUDE.md": "nested on-demand"},
		},
		{
			"root and nested",
			files{"CLAUDE.md": "a", ".claude/CLAUDE.md": "b", "x/y/CLAUDE.md": "c", "x/.claude/rules/r.md": "d", "README.md": "e"}, nil,
			files{
				"CLAUDE.md": "root always", ".claude/CLAUDE.md": "root always",
				"x/y/CLAUDE.md": "nested on-demand", "x/.claude/rules/r.md": "rule on-demand",
			},
		},
		{
			"rules",
			files{
				".claude/rules/a/b/c.md": "a", ".claude/rules/d.mdc": "d", ".claude/rules/e.png": "e",
				".claude/rules/list.md": "---\npaths:\n  - src/**\n---\na", ".claude/rules/bare.md": "---\npaths: **/*.go\n---\na",
				".claude/rules/none.md": "---\npaths: []\n---\na", ".claude/rules/globs.md": "---\nglobs: src\n---\na",
			}, nil,
			files{
				".claude/rules/a/b/c.md": "rule always", ".claude/rules/d.mdc": "rule never",
				".claude/rules/list.md": "rule on-demand", ".claude/rules/bare.md": "rule on-demand",
				".claude/rules/none.md": "rule always", ".claude/rules/globs.md": "rule always",
			},
		},
		{
			"hop limit",
			files{
				"CLAUDE.md": "@d/1.md", "d/1.md": "@2.md", "d/2.md": "@3.md @../CLAUDE.md",
				"d/3.md": "@4.md", "d/4.md": "@5.md", "d/5.md": "@6.md", "d/6.md": "a",
			},
			nil,
			files{
				"CLAUDE.md": "root always", "d/1.md": "import always",
				"d/2.md": "import always", "d/3.md": "import always", "d/4.md": "import always", "d/5.md": "import never",
			},
		},
		{
			"what is an import",
			files{
				"CLAUDE.md": "`@no.md` me@no.md @../out.md @gone.md\n\n```\n@no.md\n```\n\n<!-- @no.md -->\n\n" +
					"- see @a_b_c.md#top\n- @d\\ e.md\n- @p.json",
				"no.md": "a", "../out.md": "a", "a_b_c.md": "a", "d e.md": "a", "p.json": `{"a": "see @yes.md here"}`, "yes.md": "a",
			}, nil,
			files{
				"CLAUDE.md": "root always", "a_b_c.md": "import always",
				"d e.md": "import always", "p.json": "import always", "yes.md": "import always",
			},
		},
		{
			"skill",
			files{".claude/skills/s/SKILL.md": "a", ".claude/skills/s/CLAUDE.md": "b"}, nil,
			files{".claude/skills/s/SKILL.md": "skill on-demand"},
		},
		{"fallback", files{"AGENTS.md": "a", "x/AGENTS.md": "b"}, nil, files{"AGENTS.md": "root always", "x/AGENTS.md": "nested on-demand"}},
		{
			"shadowed fallback",
			files{"CLAUDE.md": "a", "AGENTS.md": "b", "x/AGENTS.md": "c"}, nil,
			files{"CLAUDE.md": "root always", "AGENTS.md": "root never", "x/AGENTS.md": "nested never"},
		},
		{
			"imported fallback", files{"CLAUDE.md": "@AGENTS.md", "AGENTS.md": "b"}, nil,
			files{"CLAUDE.md": "root always", "AGENTS.md": "import always"},
		},
		{
			"links",
			files{
				"CLAUDE.md": "-> AGENTS.md", "AGENTS.md": "a", ".claude/rules/in": "-> ../../docs", "docs/r.md": "b", "docs/loop": "-> .",
				".claude/rules/out.md": "-> ../../../out.md", "../out.md": "c", ".claude/rules/gone.md": "-> nowhere",
			}, nil,
			files{"CLAUDE.md": "root always", ".claude/rules/in/r.md": "rule always", ".claude/rules/out.md": "rule never"},
		},
		{
			"include",
			files{"CLAUDE.md": "@a.md", "a.md": "a", ".claude/rules/r.md": "r", "docs/d.md": "d"}, []string{"CLAUDE.md", "docs/*.md"},
			files{"CLAUDE.md": "root always", "a.md": "import always", "docs/d.md": "included on-demand"},
		},
	} {
		got := files{}
		for _, f := range find(t, c.content, ByFile, c.include...).Files {
			got[f.Path] = string(f.Kind) + " " + string(f.Reach["agent"].Delivery)
		}
		same(t, c.name, c.want, got)
	}
}

func TestIncludeMustMatch(t *testing.T) {
	_, err := Find(repository(t, files{"CLAUDE.md": "a"}), Options{Loaders: agent(), Include: []spec.Selector{{Text: "CLAUD.md"}}})
	if err == nil || !strings.Contains(err.Error(), "CLAUDE.md") {
		t.Errorf("got %v, want an error that suggests CLAUDE.md", err)
	}
}

func TestShadowsFallback(t *testing.T) {
	for root, want := range map[string]bool{"text": true, "-> AGENTS.md": true, "\n": false} {
		same(t, root, want, find(t, files{"CLAUDE.md": root, "AGENTS.md": "a"}, ByFile).ShadowsFallback("agent"))
	}
}

func ids(set *Set, keep func(Unit) bool) (list []string) {
	for _, u := range set.Units {
		if keep(u) {
			list = append(list, u.ID)
		}
	}
	return list
}

func TestIDs(t *testing.T) {
	for _, c := range []struct {
		split      Split
		text, want string
	}{
		{BySection, "Hello.\n# 🚀 Run `go test`!\na\n\nSet Up\n---\nb", "preamble run-go-test set-up"},
		{BySection, "# 代码 规范\na\n# ✨\nb", "代码-规范 section"},
		{BySection, "# A\n## Tips\na\n# B\n## Tips\nb\n## Tips\nc", "tips b/tips b/tips-2"},
		{BySection, "a\n# Preamble\nb", "preamble-2 preamble"},
		{
			ByItem, "# A\nText.\n\n- Never push to main without a review\n  - nested\n- Same\n- Same",
			"a/text a/never-push-to-main-without a/same a/same-2",
		},
	} {
		got := strings.Join(ids(find(t, files{"CLAUDE.md": c.text}, c.split), func(Unit) bool { return true }), " ")
		same(t, c.text, c.want, strings.ReplaceAll(got, "CLAUDE.md#", ""))
	}
}

func TestSelect(t *testing.T) {
	set := find(t, files{
		"CLAUDE.md": "# Git Rules\n- one\n- two\n# Bare\n## Sub\nc\n", "x/CLAUDE.md": "a",
		".claude/rules/go/style.md": "a", ".claude/skills/deploy/SKILL.md": "a",
	}, ByItem)
	const git, style = "CLAUDE.md#git-rules/one CLAUDE.md#git-rules/two", ".claude/rules/go/style.md"
	for text, want := range (files{
		"CLAUDE.md": git + " CLAUDE.md#sub", "./CLAUDE.md#*": git + " CLAUDE.md#sub", "CLAUDE.md#Git Rules": git, "CLAUDE.md#git-*": git,
		"CLAUDE.md#git-rules/two": "CLAUDE.md#git-rules/two", "CLAUDE.md#bare": "CLAUDE.md#sub",
		"style.md": style, ".claude/rules/": style, "**/go/*.md": style, "x": "x/CLAUDE.md",
		"deploy": ".claude/skills/deploy/SKILL.md", "nope.md": "", "CLAUDE.md#nope": "",
	}) {
		sub, err := set.Select(spec.Selector{Text: text})
		same(t, text, want, strings.Join(ids(set, sub.Touches), " "))
		same(t, text+" fails", want == "", err != nil)
	}
}
