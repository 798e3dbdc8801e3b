package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/tool/starter"
)

func (a *app) initCommand() *cobra.Command {
	o := project.Options{CasesOptional: true}
	var skill bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a configuration, and starter cases that fit your rules",
		Long: `Writes keepcut.yaml, and a starter case for each common rule that it finds in your
instructions. It calls no model and overwrites nothing, so it is safe to run again.`,
		Example: `  keepcut init
  keepcut init --skill   # also teach your agent to write cases`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := locate(&o); err != nil {
				return err
			}
			return a.initialise(o, skill)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	harnessFlags(flags, &o)
	flags.BoolVar(&skill, "skill", false, "install a skill with which your agent writes cases")
	return cmd
}

func (a *app) initialise(o project.Options, skill bool) error {
	cfg, err := config.Load(o.Dir)
	if err != nil {
		return err
	}
	next := []string{"keepcut", "check"}
	if cfg.Found && len(o.Harnesses) > 0 {
		next = append(next, "--harness", strings.Join(o.Harnesses, ","))
	} else if !cfg.Found && len(o.Harnesses) == 0 {
		o.Harnesses = []string{starter.Detect(o.Dir, registry.CLIs()).Name}
	}
	p, err := a.load(o)
	if err != nil {
		return err
	}
	byItem := o
	byItem.Split = instruction.ByItem
	items, err := a.load(byItem)
	if err != nil {
		return err
	}
	var skillPath string
	if h := p.InUse[0]; len(h.Loading.Skills) > 0 {
		skillPath = filepath.Join(o.Dir, h.Loading.Skills[0], starter.SkillName, "SKILL.md")
	} else if skill {
		return fmt.Errorf("%s loads no skills; drop --skill, or choose another --harness", h.Name)
	}
	if len(cfg.Cases) == 0 {
		return errors.New("cases in " + config.FileName + " is empty; name a folder there")
	}

	a.sayFound(p)
	if _, err := a.create(cfg.Path(config.FileName), starter.Config(p.InUse, registry.CLIs())); err != nil {
		return err
	}
	if skill {
		if _, err := a.create(skillPath, starter.Skill()); err != nil {
			return err
		}
	}
	if err := a.addStarters(p, starter.Fit(items)); err != nil {
		return err
	}
	if p, err = a.load(o); err != nil {
		return err
	}
	a.sayWanting(p, skillPath)
	a.sayInit("")
	a.sayInit("Next: %s", shell.Quote(next...))
	return nil
}

// sayInit prints one line, in which no control character acts.
func (a *app) sayInit(format string, args ...any) {
	fmt.Fprintln(a.stdout, term.Plain(fmt.Sprintf(format, args...)))
}

func (a *app) sayFound(p *project.Project) {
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
	a.sayInit("Instructions for %s: %s", strings.Join(harnesses, ", "), found)
	a.sayInit("")
}

// create writes a file unless it exists, and says which it was.
func (a *app) create(path, content string) (wrote bool, err error) {
	wrote, err = starter.Create(path, content)
	if wrote {
		a.sayInit("wrote    %s", input.Display(path))
	} else if err == nil {
		a.sayInit("skipped  %s, which exists", input.Display(path))
	}
	return wrote, err
}

func (a *app) addStarters(p *project.Project, cases []starter.Case) error {
	fitted := len(cases) > 0
	if !fitted && len(p.Suite) == 0 {
		cases = starter.General()
	}
	for _, c := range cases {
		// A second case of the same name, wherever it is, would make the suite invalid.
		if i := slices.IndexFunc(p.Suite, func(known spec.Case) bool { return known.Name == c.Name }); i >= 0 {
			a.sayInit("skipped  %s, which exists", input.Display(p.Suite[i].Path))
			continue
		}
		dir := filepath.Join(p.Config.Cases[0], c.Name)
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			a.sayInit("skipped  %s, which exists", input.Display(dir))
			continue
		}
		switch wrote, err := a.create(filepath.Join(dir, "case.yaml"), c.YAML()); {
		case err != nil:
			return err
		case wrote && c.Broad:
			a.sayInit("           tests a part of %s, so it guards nothing", c.Unit)
		case wrote && fitted:
			a.sayInit("           guards %s", c.Covers)
		}
	}
	if !fitted {
		a.sayInit("")
		a.sayInit("No starter fits a rule that is always sent.")
		if len(cases) > 0 {
			a.sayInit("These are general ones, which guard nothing and pass every rehearsal.")
		}
	}
	return nil
}

// sayWanting prints prompts for the largest units without a case. skillPath is ""
// if the harness loads no skills.
func (a *app) sayWanting(p *project.Project, skillPath string) {
	const shown = 3
	units := starter.Wanting(p)
	if len(units) == 0 {
		return
	}
	ask := "ask your agent:"
	prompt := "Use the " + starter.SkillName + " skill to write a case for %s."
	if skillPath == "" {
		prompt = "Write a keepcut case for %s, and mend it until keepcut check passes."
	} else if _, err := os.Stat(skillPath); err != nil {
		ask = "run keepcut init --skill, then ask your agent:"
	}
	a.sayInit("")
	a.sayInit("Most rules need a case of their own. For the largest, %s", ask)
	for _, u := range units[:min(shown, len(units))] {
		a.sayInit("  "+prompt, plainjson.String(u.ID))
	}
}
