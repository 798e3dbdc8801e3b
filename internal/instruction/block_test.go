package instruction

import (
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/spec"
)

// The parts of topics, in order.
const (
	title    = "# Rules\n\n## Reviews\n\n"
	opening  = "Read all of this before you start.\n\n"
	paths    = "**Paths:** Ask first.\n\n"
	moves    = "That holds for moves:\n- files\n- folders\n\n"
	browser  = "⚠️ **Browser opening.** Use the helper.\n\n```go\nopen(url)\n```\n\n"
	why      = "**Paths:** Never guess them.\n\n"
	rule     = "---\n\n"
	bareList = "- Be brief.\n- Be kind.\n\n"
	nested   = "### Style\n\nTabs.\n\n#### Go\n\nRun gofmt.\n\n"
	last     = "## Last\n\nThe end.\n"
	topics   = title + opening + paths + moves + browser + why + rule + bareList + nested + last
)

func selected(t *testing.T, set *Set, text string) Subset {
	t.Helper()
	sub, err := set.Select(spec.Selector{Text: text})
	testkit.Check(t, err)
	return sub
}

func TestBlockIDs(t *testing.T) {
	const start = "reviews/read-all-of-this-before "
	const end = " reviews/browser-opening reviews/paths-never-guess-them reviews/be-brief reviews/be-kind style/tabs go/run-gofmt last/the-end"
	for split, want := range map[Split]string{
		BySection:   "reviews style go last",
		ByBlock:     start + "reviews/paths" + end,
		ByParagraph: start + "reviews/paths/lead reviews/that-holds-for-moves-files" + end,
		ByItem:      "reviews/text reviews/files reviews/folders reviews/be-brief reviews/be-kind style go last",
	} {
		var names []string
		for _, u := range find(t, files{"CLAUDE.md": topics}, split).Units {
			names = append(names, strings.TrimPrefix(u.ID, "CLAUDE.md#"))
		}
		same(t, string(split), want, strings.Join(names, " "))
	}
}

func TestDroppingABlock(t *testing.T) {
	for _, split := range Splits() {
		set := find(t, files{"CLAUDE.md": topics}, Split(split))
		for name, removed := range map[string]string{
			"reviews/paths":                      paths + moves,
			"reviews/paths/lead":                 paths,
			"reviews/that-holds-for-moves-files": moves,
			"Reviews/Browser opening":            browser,
			"reviews/paths-never-guess-them":     why,
			"style/...":                          nested,
			"Style/...":                          nested,
			"reviews/...":                        strings.TrimSuffix(strings.TrimPrefix(topics, "# Rules\n\n"), last),
			"style/*":                            "#### Go\n\nRun gofmt.\n\n", // a glob matches no paragraph
		} {
			dropped := selected(t, set, "CLAUDE.md#"+name)
			kept := set.All()
			kept.MarkAll(dropped, false)
			same(t, name, strings.Replace(topics, removed, "", 1), string(set.Texts(kept)[set.Files[0]]))
			if u, ok := set.AsUnit(dropped, name); !ok || string(u.Text()) != removed && name != "reviews/..." {
				t.Errorf("%s is one unit: %t, with the text %q", name, ok, u.Text())
			}
		}
	}
}

func TestAGuardOnABlockNamesNothingLarger(t *testing.T) {
	for _, split := range Splits() {
		set := find(t, files{"CLAUDE.md": topics}, Split(split))
		for _, name := range []string{"reviews/paths", "reviews/...", "rules/..."} {
			guard := spec.Selector{Text: "CLAUDE.md#" + name}
			for _, u := range set.Units {
				if got := Names(guard, set.Claimed(guard), u); got != (u.ID == guard.Text) {
					t.Errorf("split by %s, %s names %s: %t", split, name, u.ID, got)
				}
			}
		}
	}
}

func TestSuggestingABlock(t *testing.T) {
	set := find(t, files{"CLAUDE.md": topics}, BySection)
	for typo, want := range map[string]string{
		"reviews/pahts":   "reviews/paths",
		"browser-opening": "reviews/browser-opening",
		"reveiws/...":     "reviews/...",
		"reveiws":         "reviews",
	} {
		_, err := set.Select(spec.Selector{Text: "CLAUDE.md#" + typo})
		if err == nil || !strings.Contains(err.Error(), `"CLAUDE.md#`+want+`"`) {
			t.Errorf("%s: %v, want a suggestion of %s", typo, err, want)
		}
	}
}
