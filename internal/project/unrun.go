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
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project/suite"
	"github.com/keepcut/keepcut/internal/spec"
)

// UnrunCovers maps the id of a unit to a case that covers the unit and is not selected.
func (p *Project) UnrunCovers(units []instruction.Unit) (map[string]string, error) {
	return p.source.UnrunCovers(p, units)
}

func (gitSource) UnrunCovers(p *Project, units []instruction.Unit) (map[string]string, error) {
	others, err := p.unloadedCases()
	if err != nil {
		return nil, fmt.Errorf(
			"%w\nA case that cannot be read may guard a unit that this run would cut; correct it, or move it out of the cases' folder",
			err,
		)
	}
	unrun := slices.DeleteFunc(slices.Clone(p.loaded), func(c spec.Case) bool {
		return slices.ContainsFunc(p.Suite, func(selected spec.Case) bool { return selected.Name == c.Name })
	})
	unrun = append(unrun, others...)
	p.coverSubjects(unrun)

	coveredBy := map[string]string{}
	for _, c := range unrun {
		covered, _ := p.Select(c.Covers) // a selector that matches nothing covers nothing
		for _, u := range units {
			if covered.Touches(u) && coveredBy[u.ID] == "" {
				coveredBy[u.ID] = c.Name
			}
		}
	}
	return coveredBy, nil
}

// unloadedCases reads the project's cases that lie outside the paths of this run.
func (p *Project) unloadedCases() ([]spec.Case, error) {
	var cases []spec.Case
	var errs []error
	for _, dir := range p.caseFolders() {
		found, err := suite.Load([]string{dir}, p.Options.EvalDir)
		cases = append(cases, found.Cases...)
		errs = append(errs, err)
	}
	for _, file := range p.skillCaseFiles() {
		found, err := suite.Load([]string{file})
		cases = append(cases, found.Cases...)
		// Such a file covers only its own skill, so a fault in it need not stop the run.
		if err != nil {
			cases = append(cases, spec.Case{Name: input.Display(file), Path: file, Format: spec.SkillFormat})
		}
	}
	loaded := map[string]bool{}
	for _, c := range p.loaded {
		loaded[sandbox.Normal(c.Path)[0]] = true
	}
	cases = slices.DeleteFunc(cases, func(c spec.Case) bool { return loaded[sandbox.Normal(c.Path)[0]] })
	return cases, errors.Join(errs...)
}

// caseFolders returns the folders in which the project and the plugins under test keep their cases.
func (p *Project) caseFolders() []string {
	dirs := slices.Concat(p.Config.Cases, p.displacedCases)
	for _, plug := range p.Plugins {
		dirs = append(dirs, suite.EvalDir(plug.Dir, p.Options.EvalDir), suite.EvalDir(plug.Dir, ""))
	}
	return existing(dirs)
}

// skillCaseFiles returns the evals.json files of the project's skills.
func (p *Project) skillCaseFiles() []string {
	var files []string
	for _, f := range p.Instructions.Files {
		if f.Kind == instruction.Skill {
			files = append(files, filepath.Join(filepath.Dir(f.Source), "evals", "evals.json"))
		}
	}
	for _, name := range p.ListFiles() {
		if strings.HasSuffix(name, "/evals/evals.json") {
			files = append(files, p.Config.Path(name))
		}
	}
	return existing(files)
}

func existing(paths []string) []string {
	return slices.DeleteFunc(lists.Distinct(paths), func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, os.ErrNotExist)
	})
}
