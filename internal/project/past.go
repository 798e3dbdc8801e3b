package project

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Past is the project with the instructions and plugins of an earlier commit. Everything else is as it is today.
type Past struct {
	// Project has been read into memory. Its folder no longer exists.
	Project *Project
	Commit  string
	// Ordinary holds the files that instructions import today, but that were not instructions at the commit.
	// An example is a README.md that CLAUDE.md has only now begun to import.
	Ordinary spec.Tree
	Warnings []string

	today *Project
}

// Past reads the project at the ref that --against names.
func (p *Project) Past() (*Past, error) {
	commit, err := p.source.Commit(p.Config.Dir, p.Options.Against)
	if err != nil {
		return nil, err
	}
	var past *Past
	if err := p.visitCommit(commit, func(read *Past) { past = read }); err != nil {
		return nil, fmt.Errorf("--against %s: %w", p.Options.Against, err)
	}
	return past, nil
}

// Committed returns the project with the instructions of HEAD, or nil if they cannot be read, as before a first commit.
func (p *Project) Committed() *Project {
	atHead := *p
	atHead.Options.Against = "HEAD"
	past, err := atHead.Past()
	if err != nil {
		return nil
	}
	past.Project.Rules = p.Rules
	return past.Project
}

// UnrunCovers maps the id of a unit, of the commit or of today, to a case that covers the unit and is not selected.
func (past *Past) UnrunCovers() (map[string]string, error) {
	earlier := *past.today
	earlier.Instructions = past.Project.Instructions
	then, thenErr := earlier.UnrunCovers(earlier.Instructions.Units)
	now, nowErr := past.today.UnrunCovers(past.today.Instructions.Units)
	all := map[string]string{}
	maps.Copy(all, then)
	maps.Copy(all, now)
	return all, cmp.Or(nowErr, thenErr)
}

// Revisit reads the commit again, and calls visit while the files are still on disk.
func (past *Past) Revisit(visit func(*Past)) error { return past.today.visitCommit(past.Commit, visit) }

// visitCommit writes a commit to a temporary folder, reads the project there, calls visit, and removes the folder.
func (p *Project) visitCommit(commit string, visit func(*Past)) error {
	temp, err := os.MkdirTemp("", "keepcut-ref-")
	if err != nil {
		return err
	}
	defer process.RemoveAll(temp) //nolint:errcheck // a leftover folder is private and harmless
	real, err := filepath.EvalSymlinks(temp)
	if err != nil {
		return err
	}
	snapshot, err := p.source.Snapshot(p, commit, real)
	if err != nil {
		return err
	}
	then := p.movedTo(snapshot)
	if err := then.findInstructions(snapshot.Paths); err != nil {
		return err
	}
	past := &Past{Project: then, Commit: commit, Ordinary: p.ordinaryIn(then), Warnings: snapshot.Warnings, today: p}
	for _, f := range then.Instructions.Files {
		if f.Delivered() && !sandbox.Within(f.Source, snapshot.root) {
			warning := input.Display(f.Source) + " is not in this repository's history, so it is today's in both arms"
			past.Warnings = append(past.Warnings, warning)
		}
	}
	visit(past)
	return nil
}

// movedTo returns a project with today's settings and cases, whose paths lead into a snapshot. It has no instructions yet.
func (p *Project) movedTo(s *Snapshot) *Project {
	cfg := *p.Config
	cfg.Dir = s.Locate(p.Config.Dir)
	then := &Project{Options: p.Options, Config: &cfg, InUse: p.InUse, Automation: p.Automation, source: p.source, isPast: true}
	for _, path := range p.Private {
		then.Private = append(then.Private, s.Locate(path))
	}
	for _, c := range p.Suite {
		plugins := c.Plugins
		c.Skill = s.Locate(c.Skill)
		c.Plugins = nil
		for _, plugin := range plugins {
			if _, err := os.Stat(s.Locate(plugin)); err == nil {
				c.Plugins = append(c.Plugins, s.Locate(plugin))
			}
		}
		then.Suite = append(then.Suite, c)
	}
	return then
}

// ordinaryIn returns the files that are imported today, and that an earlier project has as ordinary files.
func (p *Project) ordinaryIn(then *Project) spec.Tree {
	ordinary := spec.Tree{}
	instructionsThen := then.Instructions.Paths()
	for _, f := range p.Instructions.Files {
		if f.Kind != instruction.Imported || f.Target == "" || slices.Contains(instructionsThen, f.Target) {
			continue
		}
		if file, err := instruction.ReadFile(then.Config.Path(f.Target)); err == nil { // otherwise the file is new
			ordinary[f.Target] = file
		}
	}
	return ordinary
}
