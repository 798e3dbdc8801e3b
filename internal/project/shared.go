package project

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project/baseline"
)

// The values of --rules-source.
const (
	FromRepo     = "repo"
	FromBaseline = "baseline"
	FromGlobal   = "global" // the user's own instructions for the harness
)

// Shared describes a folder outside the project whose instructions replace the project's own.
type Shared struct {
	// Dir is a path without links. Source says how the folder was chosen.
	Dir, Source string
	// Mounts says where the folder's files go in a workspace; see instruction.Options.
	Mounts map[string]string
	Global bool
	// OwnBytes is the size of the project's files that the shared files replace.
	OwnBytes int
}

// findShared resolves --instructions and --rules-source.
func (p *Project) findShared() error {
	dir := p.Options.SharedDir
	source := "--instructions"
	switch {
	case dir != "" && p.Options.RulesSource != "" && p.Options.RulesSource != FromRepo:
		return errors.New("--instructions and --rules-source both say where the rules come from; give one")
	case p.Options.RulesSource == FromGlobal:
		dir = p.InUse[0].UserDir
		source = "--rules-source global"
		if dir == "" {
			return fmt.Errorf("%s has no global instructions; name a folder with --instructions", p.InUse[0].Name)
		}
		dir = filepath.Join(p.Options.Host["HOME"], dir)
	case p.Options.RulesSource == FromBaseline:
		cwd, _ := os.Getwd() // without a working directory, no entry matches
		found, err := baseline.Resolve(p.Options.Host, cwd)
		p.Warnings = append(p.Warnings, found.Warnings...)
		if err != nil {
			return err
		}
		dir, source = found.Dir, found.Source
		if baseline.Rules(dir) == "" {
			return fmt.Errorf("the baseline %s, from %s, has neither .claude/rules nor rules; correct the path", dir, source)
		}
	case dir == "":
		return nil
	}
	real, err := filepath.Abs(dir)
	if err == nil {
		real, err = filepath.EvalSymlinks(real)
	}
	if err != nil {
		return fmt.Errorf("%s: there is no folder %s", source, dir)
	}
	s := &Shared{Dir: real, Source: source, Mounts: map[string]string{}}
	for _, h := range registry.CLIs() {
		if home, _ := filepath.EvalSymlinks(filepath.Join(p.Options.Host["HOME"], h.UserDir)); home == real {
			for at, name := range h.UserFiles {
				s.Mounts[at] = filepath.Join(real, name)
				s.Global = true
			}
		}
	}
	if !s.Global {
		rules := baseline.Rules(real)
		loose, _ := filepath.Glob(filepath.Join(real, "*.md")) // a malformed pattern matches nothing
		if rules == "" && len(loose) == 0 {
			return fmt.Errorf("%s: %s has no .claude/rules, no rules and no .md files; give the folder that holds the rules", source, dir)
		}
		if rules == "" {
			rules = real
		}
		s.Mounts[registry.CLIs()[0].Loading.Rules] = rules
	}
	p.Shared = s
	return nil
}

// mount finds the instructions again, with the shared ones in place of the project's.
func (p *Project) mount(o instruction.Options) (err error) {
	everything := o
	everything.Include = nil
	own, _ := instruction.Find(p.Config.Dir, everything) // used only to work out which files are replaced
	o.Mounts = p.Shared.Mounts
	if p.Instructions, err = instruction.Find(p.Config.Dir, o); err != nil {
		return err
	}
	for _, f := range own.Files {
		isKept := func(g *instruction.File) bool { return g.Source == f.Source && !g.Shared }
		if f.Delivered() && !slices.ContainsFunc(p.Instructions.Files, isKept) {
			p.Shared.OwnBytes += len(f.Data)
			for _, name := range f.Names {
				p.Private = append(p.Private, p.Config.Path(name))
			}
		}
	}
	p.Private = append(p.Private, slices.Collect(maps.Values(o.Mounts))...)
	return nil
}

// PatchDir returns the folder that holds the instructions under test.
func (p *Project) PatchDir() string {
	if p.Shared != nil {
		return p.Shared.Dir
	}
	return p.Config.Dir
}
