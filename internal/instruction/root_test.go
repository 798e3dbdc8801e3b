package instruction

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
)

func TestCoversOnRootFiles(t *testing.T) {
	const two = "# Rules\n\n## A\n\nOne.\n\n## B\n\nTwo.\n"
	const one = "## A\n\nOne.\n"
	type files map[string]string
	for _, tt := range []struct {
		name           string
		files          files
		split          Split
		cover          string
		named, watched string
	}{
		{"whole file", files{"CLAUDE.md": two}, BySection, "CLAUDE.md", "", ""},
		{"whole file as one unit", files{"CLAUDE.md": two}, ByFile, "CLAUDE.md", "", ""},
		{"glob", files{"CLAUDE.md": two}, ByFile, "*.md", "", ""},
		{"title above everything", files{"CLAUDE.md": two}, ByFile, "CLAUDE.md#rules", "", ""},
		{"file of one section", files{"CLAUDE.md": one}, BySection, "CLAUDE.md", "", ""},
		{"only section by name", files{"CLAUDE.md": one}, BySection, "CLAUDE.md#a", "CLAUDE.md#a", "CLAUDE.md#a"},
		{"section", files{"CLAUDE.md": two}, BySection, "CLAUDE.md#b", "CLAUDE.md#b", "CLAUDE.md#b"},
		{"each unit", files{"CLAUDE.md": two}, ByFile, "CLAUDE.md#*", "CLAUDE.md", "CLAUDE.md"},
		{"rule file", files{"rules/a.md": two}, ByFile, "a.md", "rules/a.md", "rules/a.md"},
		{"another harness's root", files{"CLAUDE.md": "@AGENTS.md\n\nBe brief.\n", "AGENTS.md": two}, ByFile, "AGENTS.md", "", ""},
		{"only an import", files{"CLAUDE.md": "# Us\n\nRead this:\n\n@a.md\n", "a.md": two}, ByFile, "a.md", "", ""},
		{"chain of imports", files{"CLAUDE.md": "See @a.md\n", "a.md": "@b.md\n", "b.md": two}, ByFile, "b.md", "", ""},
		{"import beside rules", files{"CLAUDE.md": one + "\n@a.md\n", "a.md": two}, ByFile, "a.md", "a.md", "a.md"},
		{"section that imports", files{"CLAUDE.md": one + "\n@a.md\n", "a.md": two}, ByFile, "CLAUDE.md#a", "CLAUDE.md", "CLAUDE.md a.md"},
		{"section that imports a root", files{"CLAUDE.md": "## A\n\n@a.md\n", "a.md": two}, ByFile, "CLAUDE.md#a", "CLAUDE.md", "CLAUDE.md"},
		{"each unit, through an import", files{"CLAUDE.md": "@a.md\n", "a.md": two}, ByFile, "CLAUDE.md#*", "CLAUDE.md", "CLAUDE.md a.md"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			dir, err := filepath.EvalSymlinks(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			if err := os.Mkdir(filepath.Join(dir, "rules"), 0o755); err != nil {
				t.Fatal(err)
			}
			for name, text := range tt.files {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			set, err := Find(dir, Options{
				Loaders: []Loader{{"claude", Loading{Roots: []string{"CLAUDE.md"}, Rules: "rules", ImportHops: 4}}},
				Others:  []Loading{{Roots: []string{"AGENTS.md"}}},
				Split:   tt.split,
			})
			if err != nil {
				t.Fatal(err)
			}
			cover := spec.Selector{Text: tt.cover}
			if _, err := set.Select(cover); err != nil {
				t.Fatal(err)
			}
			var named, watched []string
			for _, u := range set.Units {
				if Names(cover, set.Claimed(cover), u) {
					named = append(named, u.ID)
				}
				if set.Watched([]spec.Selector{cover}).Touches(u) {
					watched = append(watched, u.ID)
				}
			}
			if got := strings.Join(named, " "); got != tt.named {
				t.Errorf("names %q, want %q", got, tt.named)
			}
			if got := strings.Join(watched, " "); got != tt.watched {
				t.Errorf("covers changes to %q, want %q", got, tt.watched)
			}
		})
	}
}
