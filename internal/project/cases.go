package project

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/project/suite"
	"github.com/keepcut/keepcut/internal/spec"
)

// Case returns the selected case that has a name.
func (p *Project) Case(name string) spec.Case {
	i := slices.IndexFunc(p.Suite, func(c spec.Case) bool { return c.Name == name })
	if i < 0 {
		panic(fmt.Sprintf("plan: no case %q", name))
	}
	return p.Suite[i]
}

func (p *Project) loadCases() ([]spec.Case, error) {
	paths := p.Options.Paths
	if len(paths) == 0 {
		paths = slices.DeleteFunc(slices.Clone(p.Config.Cases), func(dir string) bool {
			_, err := os.Stat(dir)
			return err != nil && (len(p.Config.Cases) == 1 || p.Options.CasesOptional)
		})
	}
	if len(paths) == 0 && !p.Config.CasesSet && !p.Options.NoCases { // the project's only cases may be those of its skills
		for _, name := range p.ListFiles() {
			if strings.HasSuffix(name, "/evals/evals.json") {
				paths = append(paths, p.Config.Path(filepath.Dir(name)))
			}
		}
	}
	s, err := suite.Load(paths, p.Options.EvalDir)
	p.Warnings = append(p.Warnings, s.Warnings...)
	for _, c := range s.Cases {
		p.Config.MarkRemoved(c.Covers)
	}
	if err == nil && len(s.Cases) == 0 && !p.Options.CasesOptional {
		var shown []string
		for _, path := range lists.FirstNonEmpty(p.Options.Paths, p.Config.Cases) {
			shown = append(shown, input.Display(path))
		}
		err = fmt.Errorf("there are no cases in %s; write some with keepcut init, or name their folder", strings.Join(shown, ", "))
		if _, statErr := os.Stat(p.Config.Path("eval/cases.json")); statErr == nil && len(p.Options.Paths) == 0 {
			err = errors.New(
				"to run eval/cases.json, name it, and give its arms and its guard in keepcut.yaml: see cases.json in docs/teaching.md of the manual",
			)
		}
	}
	return s.Cases, err
}

func (p *Project) selectCases(all []spec.Case) error {
	var names, tags []string
	for _, c := range all {
		names = append(names, c.Name)
		tags = append(tags, c.Tags...)
	}
	slices.Sort(tags)
	names, nameErr := Choose("--case", "case", p.Options.Cases, names)
	tags, tagErr := Choose("--tag", "tag", p.Options.Tags, slices.Compact(tags))
	if err := errors.Join(nameErr, tagErr); err != nil {
		return err
	}
	for _, c := range all {
		tagged := slices.ContainsFunc(c.Tags, func(tag string) bool { return slices.Contains(tags, tag) })
		if (len(p.Options.Cases) == 0 || slices.Contains(names, c.Name)) && (len(p.Options.Tags) == 0 || tagged) {
			p.Suite = append(p.Suite, c)
		}
	}
	if len(p.Suite) == 0 && len(all) > 0 {
		return errors.New("no case matches both --case and --tag; drop one of them")
	}
	return nil
}
