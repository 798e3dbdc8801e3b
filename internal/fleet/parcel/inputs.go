package parcel

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/run/needs"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// collectInstructions gathers the instructions, and the plugins and skills that cases are about.
func collectInstructions(p *project.Project, c *collector) {
	for _, f := range p.Instructions.Files {
		if f.Kind == instruction.Skill {
			c.cases[filepath.Join(filepath.Dir(f.Source), "evals")] = true
		}
	}
	for _, f := range p.Instructions.Files {
		paths := []string{f.Source}
		for _, name := range f.Names {
			// A shared file's names may lead to the project's own files.
			if real, _ := filepath.EvalSymlinks(p.Config.Path(name)); real == f.Source {
				paths = append(paths, p.Config.Path(name))
			}
		}
		for _, path := range paths {
			if f.Kind == instruction.Skill {
				path = filepath.Dir(path)
			}
			c.add(path)
		}
	}
	for _, selected := range p.Suite {
		c.add(selected.Skill)
	}
	for _, plug := range p.Plugins {
		c.add(plug.Dir)
	}
	if p.Shared != nil {
		for _, source := range p.Shared.Mounts {
			c.addMarkdown(source, map[string]bool{})
		}
	}
}

// collectCases collects the cases, selected or not, and the files that they are made from.
func collectCases(p *plan.Plan, c *collector) {
	var roots []string
	for _, path := range slices.Concat(p.Project.Config.Cases, p.Project.Options.Paths) {
		path, _ = filepath.Abs(path) // without a working directory, the project was not found either
		roots = append(roots, path)
		if sandbox.Within(p.Project.Config.Dir, path) {
			c.folders[c.follow(path)] = true // the folder holds the whole project, so its files are not taken
		} else {
			c.addCases(path)
		}
	}
	for _, path := range p.Project.Private { // these include every case that was found, even behind a link
		isBelowRoot := slices.ContainsFunc(roots, func(root string) bool { return sandbox.Within(path, root) })
		if isBelowRoot && path != p.Project.Options.Out && filepath.Base(path) != store.Folder {
			c.addCases(path)
		}
	}
	isDone := map[string]bool{}
	for _, selected := range p.Project.Suite {
		c.addCases(selected.Path)
		dir := filepath.Dir(selected.Path)
		if file, isFile := c.files[sandbox.Normal(selected.Path)[0]]; isFile && !isDone[selected.Path] {
			// If a case is a single file, only the neighbouring files that it names are collected.
			isDone[selected.Path] = true
			words := strings.FieldsFunc(string(file.Data), func(r rune) bool { return strings.ContainsRune("\"'/,:[]{}\r\n", r) })
			c.addFiltered(c.follow(dir), func(top string) bool {
				return top == "files" && selected.Format == spec.SkillFormat ||
					slices.ContainsFunc(words, func(word string) bool { return strings.Trim(word, " -\t") == top })
			})
		} else if !isFile && (selected.Beside != nil || len(selected.Fixture) > 0 && selected.Fixture[0].Script != "") {
			c.add(selected.Path) // a scaffold may copy any file of its folder
		}
		if len(selected.Fixture) > 0 {
			c.add(selected.Fixture[0].Script)
		}
		for ; len(selected.Mocks) > 0; dir = filepath.Dir(dir) {
			c.addCases(filepath.Join(dir, "mocks"))
			if !strings.Contains(filepath.Dir(dir)+"/", "/"+cmp.Or(p.Project.Options.EvalDir, "evals")+"/") {
				break
			}
		}
	}
}

// collect collects everything that the plan was made from, and the project's own programs.
// It returns the tracked files if any case needs the repository.
func collect(p *plan.Plan, c *collector) (tracked []string) {
	cfg := p.Project.Config
	collectInstructions(p.Project, c)
	list := needs.Of(p)
	programs, _ := list.NamedFiles(slices.Concat(list.Started, list.Unused))
	paths := [][]string{{cfg.Path("keepcut.yaml"), cfg.Path(spec.RulesFile), cfg.Path(instruction.Manifest)}, cfg.Files, programs}
	for _, arm := range cfg.Arms {
		paths = append(paths, arm.Plugins, []string{arm.Overlay})
	}
	collectCases(p, c)
	for name := range p.Project.Automation.HookFiles {
		c.add(cfg.Path(name))
	}
	if cfg.ProjectMCP {
		c.add(cfg.Path(".mcp.json"))
	}
	for _, group := range paths {
		for _, path := range group {
			c.add(path)
		}
	}
	if p.Stored.Base == "" {
		return nil
	}
	tracked, err := p.Project.Tracked()
	c.err = errors.Join(c.err, err)
	for _, name := range tracked {
		// A workspace gets no link that leads out of the repository, so neither does a worker.
		if link, _ := os.Readlink(cfg.Path(name)); !filepath.IsAbs(link) {
			c.addOne(cfg.Path(name))
		}
	}
	return tracked
}
