package e2e

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/spec"
)

// stageSuite copies one repository of a part of the corpus, and returns the paths of its files.
func stageSuite(t *testing.T, part, set string) (p *project, names []string) {
	stored := os.DirFS(filepath.Join(testkit.Corpus(t), part, set))
	p = newProject(t, nil)
	if err := os.CopyFS(p.dir, stored); err != nil {
		t.Fatal(err)
	}
	if err := fs.WalkDir(stored, ".", func(name string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			names = append(names, name)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return p, names
}

func (p *project) listedCases(paths ...string) []spec.PlannedCase {
	p.t.Helper()
	var doc struct{ Cases []spec.PlannedCase }
	p.json(0, &doc, append([]string{"run", "--list"}, paths...)...)
	return doc.Cases
}

func TestPublishedSkillSuitesLoad(t *testing.T) {
	for set, want := range map[string]int{
		"88lin__diataxis-docs-skill": 32, "coreyhaines31__marketingskills": 5, "daymade__claude-code-skills": 17, "fluxcd__agent-skills": 9,
		"homeassistant-ai__skills": 6, "mongodb__agent-skills": 34, "samber__cc-skills-golang": 57,
	} {
		t.Run(set, func(t *testing.T) {
			p, names := stageSuite(t, "skill-evals", set)
			if got := len(p.listedCases(names...)); got != want {
				t.Errorf("without the skills: %d cases, want %d", got, want)
			}
			for _, name := range names {
				dir := strings.Replace(path.Dir(path.Dir(name)), "testing/", "skills/", 1)
				write(t, p.dir, map[string]string{dir + "/SKILL.md": skill("stand-in", "Stands in.")})
			}
			cases := p.listedCases(".")
			if len(cases) != want {
				t.Errorf("%d cases, want %d", len(cases), want)
			}
			for _, c := range cases {
				if c.Imported == nil || c.Imported.Format != spec.SkillFormat || len(c.Covers) != 1 {
					t.Errorf("%s is not a skill's case, or guards %q", c.Name, c.Covers)
				}
			}
		})
	}
}

func TestPublishedPluginSuitesLoad(t *testing.T) {
	omitted, err := os.ReadFile(filepath.Join(testkit.Corpus(t), "OMITTED.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for set, want := range map[string]int{
		"IniZio__groundwork": 1, "Kanevry__session-orchestrator": 1, "VeryGoodOpenSource__vgv-ai-flutter-plugin": 1,
		"adewale__skill-eval-harness": 1, "cirwel__unitares-governance-plugin": 2, "coderabbitai__skills": 3,
		"homeassistant-ai__skills": 3, "sequant-io__sequant": 1, "vipul-goel__prompt-engine": 1,
	} {
		t.Run(set, func(t *testing.T) {
			p, names := stageSuite(t, "plugin-evals", set)
			plugin, _, _ := strings.Cut("./"+names[0], "/evals/")
			standIns := map[string]string{plugin + "/.claude-plugin/plugin.json": `{"name": "stand-in"}`}
			if set == "VeryGoodOpenSource__vgv-ai-flutter-plugin" { // its case names a plugin beside evals/
				standIns = map[string]string{"plugin/.claude-plugin/plugin.json": `{"name": "stand-in"}`}
			}
			for line := range strings.Lines(string(omitted)) {
				row := strings.Split(strings.TrimSpace(line), "\t") // repository, path, note
				if len(row) < 3 || strings.ReplaceAll(row[0], "/", "__") != set {
					continue
				}
				switch row[2] {
				case "left out: scaffold_script":
					standIns[row[1]] = "true\n"
				case "left out: add_dirs":
					standIns[row[1]+"/stand-in.txt"] = "Stands in.\n"
				case "left out: history_file":
					standIns[row[1]] = `{"type":"user","message":{"role":"user","content":"Hello."}}` + "\n"
				}
			}
			write(t, p.dir, standIns)
			if got := len(p.listedCases(plugin)); got != want {
				t.Errorf("%d cases, want %d", got, want)
			}
		})
	}
}
