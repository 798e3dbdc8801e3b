package starter

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

// Init serves keepcut init. It writes a configuration, starter cases and, if skill is set, the skill that writes cases.
// It overwrites nothing, and reports each file on out. load reads the project.
func Init(out io.Writer, load func(project.Options) (*project.Project, error), o project.Options, skill bool) error {
	cfg, err := config.Load(o.Dir)
	if err != nil {
		return err
	}
	next := []string{"keepcut", "check"}
	if cfg.Found && len(o.Harnesses) > 0 {
		next = append(next, "--harness", strings.Join(o.Harnesses, ","))
	} else if !cfg.Found && len(o.Harnesses) == 0 {
		o.Harnesses = []string{Detect(o.Dir, registry.CLIs()).Name}
	}
	p, err := load(o)
	if err != nil {
		return err
	}
	// Starter cases are matched to single list items, whatever the configured split is.
	byItem := o
	byItem.Split = instruction.ByItem
	items, err := load(byItem)
	if err != nil {
		return err
	}
	var skillPath string
	if h := p.InUse[0]; len(h.Loading.Skills) > 0 {
		skillPath = filepath.Join(o.Dir, h.Loading.Skills[0], SkillName, "SKILL.md")
	} else if skill {
		return fmt.Errorf("%s loads no skills; drop --skill, or choose another --harness", h.Name)
	}
	if len(cfg.Cases) == 0 {
		return errors.New("cases in " + config.FileName + " is empty; name a folder there")
	}

	w := fileWriter{out}
	w.sayFound(p)
	if _, err := w.create(cfg.Path(config.FileName), Config(p.InUse, registry.CLIs())); err != nil {
		return err
	}
	if skill {
		if _, err := w.create(skillPath, Skill()); err != nil {
			return err
		}
	}
	if err := w.addStarters(p, Fit(items)); err != nil {
		return err
	}
	p, err = load(o) // now with the new cases
	if err != nil {
		return err
	}
	w.suggestCases(p, skillPath)
	w.say("")
	w.say("Next: %s", shell.Quote(next...))
	return nil
}

// A fileWriter creates files, and tells the user what it did.
type fileWriter struct{ out io.Writer }

// say prints one line, with control characters escaped.
func (w fileWriter) say(format string, args ...any) {
	fmt.Fprintln(w.out, term.Plain(fmt.Sprintf(format, args...)))
}

// sayFound names the harnesses and the first few instruction files.
func (w fileWriter) sayFound(p *project.Project) {
	const shown = 3
	var harnesses, files []string
	for _, h := range p.InUse {
		harnesses = append(harnesses, h.Name)
	}
	for _, f := range p.Instructions.Files {
		if f.Delivered() {
			files = append(files, f.Path)
		}
	}
	found := strings.Join(files[:min(shown, len(files))], ", ")
	if len(files) == 0 {
		found = "none"
	} else if len(files) > shown {
		found += fmt.Sprintf(" and %d more", len(files)-shown)
	}
	w.say("Instructions for %s: %s", strings.Join(harnesses, ", "), found)
	w.say("")
}

// create writes a file unless it exists, and says whether the file was written or skipped.
func (w fileWriter) create(path, content string) (wrote bool, err error) {
	wrote, err = Create(path, content)
	if wrote {
		w.say("wrote    %s", input.Display(path))
	} else if err == nil {
		w.say("skipped  %s, which exists", input.Display(path))
	}
	return wrote, err
}

// addStarters writes the cases that fit the project's rules. If none fits and the project has no cases, it writes the general ones.
func (w fileWriter) addStarters(p *project.Project, cases []Case) error {
	fitted := len(cases) > 0
	if !fitted && len(p.Suite) == 0 {
		cases = General()
	}
	for _, c := range cases {
		// A second case of the same name, wherever it is, would make the suite invalid.
		if i := slices.IndexFunc(p.Suite, func(known spec.Case) bool { return known.Name == c.Name }); i >= 0 {
			w.say("skipped  %s, which exists", input.Display(p.Suite[i].Path))
			continue
		}
		dir := filepath.Join(p.Config.Cases[0], c.Name)
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			w.say("skipped  %s, which exists", input.Display(dir))
			continue
		}
		wrote, err := w.create(filepath.Join(dir, "case.yaml"), c.YAML())
		switch {
		case err != nil:
			return err
		case wrote && c.Broad:
			w.say("           tests a part of %s, so it guards nothing", c.Unit)
		case wrote && fitted:
			w.say("           guards %s", c.Covers)
		}
	}
	if !fitted {
		w.say("")
		w.say("No starter fits a rule that is always sent.")
		if len(cases) > 0 {
			w.say("These are general ones, which guard nothing and pass every rehearsal.")
		}
	}
	return nil
}

// suggestCases prints prompts for the largest units without a case. skillPath is ""
// if the harness loads no skills.
func (w fileWriter) suggestCases(p *project.Project, skillPath string) {
	const shown = 3
	units := Wanting(p)
	if len(units) == 0 {
		return
	}
	ask := "ask your agent:"
	prompt := "Use the " + SkillName + " skill to write a case for %s."
	if skillPath == "" {
		prompt = "Write a keepcut case for %s, and mend it until keepcut check passes."
	} else if _, err := os.Stat(skillPath); err != nil {
		ask = "run keepcut init --skill, then ask your agent:"
	}
	w.say("")
	w.say("Most rules need a case of their own. For the largest, %s", ask)
	for _, u := range units[:min(shown, len(units))] {
		w.say("  "+prompt, plainjson.String(u.ID))
	}
}
