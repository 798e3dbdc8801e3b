package starter

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// Run with -v to see the fits.
func TestStartersInTheCorpusGuardOnlyWhatTheyTestWhole(t *testing.T) {
	sets, err := os.ReadDir(filepath.Join(testkit.Corpus(t), "instructions"))
	if err != nil {
		t.Fatal(err)
	}
	for _, set := range sets {
		t.Run(set.Name(), func(t *testing.T) {
			dir := testkit.StageCorpus(t, set.Name())
			load := func(split instruction.Split) *project.Project {
				selection := project.Selection{Split: split, Harnesses: []string{Detect(dir, registry.CLIs()).Name}}
				p, err := project.Load(project.Options{Dir: dir, CasesOptional: true, Selection: selection})
				if err != nil {
					t.Fatal(err)
				}
				return p
			}
			items := load(instruction.ByItem)
			for _, c := range Fit(items) {
				t.Logf("%+v", c)
				if c.Broad {
					if c.Covers != "" {
						t.Errorf("%s tests a part of %s, and guards %s", c.Name, c.Unit, c.Covers)
					}
					continue
				}
				steers, names := items.Covering(spec.Case{Covers: []spec.Selector{{Text: c.Covers}}}, items.Instructions.Units)
				if len(steers) != 1 || len(names) != 1 {
					t.Errorf("%s touches %d items and names %d", c.Covers, len(steers), len(names))
				}
			}
		})
	}
}

func TestDetect(t *testing.T) {
	clis := []*harness.Harness{
		{Name: "first", Loading: instruction.Loading{Roots: []string{"A.md"}, Fallbacks: []string{"B.md"}}},
		{Name: "second", Loading: instruction.Loading{Roots: []string{"B.md", "C.md"}}},
		{Name: "installed", Program: "sh", Loading: instruction.Loading{Roots: []string{"C.md"}}},
	}
	for file, want := range map[string]string{"A.md": "first", "B.md": "second", "C.md": "installed", "other": "installed"} {
		dir := t.TempDir()
		if _, err := Create(filepath.Join(dir, file), "A rule."); err != nil {
			t.Fatal(err)
		}
		if got := Detect(dir, clis).Name; got != want {
			t.Errorf("with %s: %s, want %s", file, got, want)
		}
	}
	if got := Detect(t.TempDir(), clis[:2]).Name; got != "first" {
		t.Errorf("with nothing to go on: %s", got)
	}
}
