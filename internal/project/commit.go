package project

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/git"
	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// CommitBases returns what the selected cases with a commit start from, by that commit. today is the result of Base.
func (p *Project) CommitBases(today workspace.Base) (map[string]workspace.Base, error) {
	bases := map[string]workspace.Base{}
	for _, c := range p.Suite {
		if _, isKnown := bases[c.Commit]; isKnown || c.Commit == "" {
			continue
		}
		if p.Options.Remote {
			return nil, fmt.Errorf("%s starts at a commit, and workers are sent no history; "+
				"run it with keepcut on this machine, or select other cases", input.Display(c.Path))
		}
		base, err := p.BaseAt(c.Commit, today)
		if err != nil {
			return nil, fmt.Errorf("%s: commit %s: %w", input.Display(c.Path), c.Commit, err)
		}
		bases[c.Commit] = base
	}
	return bases, nil
}

// BaseAt returns a commit's files without its instructions, and with the agents' settings of today, the result of Base.
func (p *Project) BaseAt(id string, today workspace.Base) (workspace.Base, error) {
	base := workspace.Base{Dir: today.Dir, Prepare: today.Prepare, Commit: &workspace.Commit{ID: id}}
	commit, err := git.Commit(p.Config.Dir, id)
	if errors.Is(err, git.ErrUnknownCommit) {
		return base, errors.New("git knows no such commit; check its spelling, or fetch it (in a shallow clone, run git fetch --unshallow)")
	}
	if err != nil {
		return base, err
	}
	entries, err := p.entriesAt(commit)
	if err != nil {
		return base, err
	}
	isInstruction, err := p.instructionsNowAndAt(commit)
	if err != nil {
		return base, err
	}
	base.Edited, err = p.settingsOfToday(today)
	if err != nil {
		return base, err
	}
	visible := p.outside(slices.Sorted(maps.Keys(entries)), slices.Concat(p.Private, p.omittedFromBase()))
	settings := p.SettingsPlaces()
	for _, name := range visible {
		_, isReplaced := base.Edited[name]
		if isReplaced || isInstruction[name] || isForeignRule(name) || sandbox.WithinAny(name, settings) {
			continue
		}
		base.Paths = append(base.Paths, name)
		base.Commit.Entries = append(base.Commit.Entries, entries[name])
	}
	return base, nil
}

// entriesAt returns a commit's files in the project, by their paths from the project's folder. Submodules are left out.
func (p *Project) entriesAt(commit string) (map[string]git.Entry, error) {
	top, err := git.Top(p.Config.Dir)
	if err != nil {
		return nil, err
	}
	all, err := git.Entries(top, commit)
	entries := map[string]git.Entry{}
	for _, e := range all {
		name, isInside := strings.CutPrefix(filepath.Join(top, e.Path), p.Config.Dir+"/")
		if isInside && !e.IsSubmodule() {
			e.Path = name
			entries[name] = e
		}
	}
	return entries, err
}

// unlimited returns a copy of the project that has no cases, and no include to limit its instructions.
func (p *Project) unlimited() *Project {
	cfg := *p.Config
	cfg.Include = nil
	whole := *p
	whole.Config = &cfg
	whole.Suite = nil
	whole.Plugins = nil
	return &whole
}

// instructionsNowAndAt returns the paths that are instructions today or were at a commit, and the folders above them,
// since a folder may be a link.
func (p *Project) instructionsNowAndAt(commit string) (map[string]bool, error) {
	paths := p.Instructions.Paths()
	whole := p.unlimited()
	whole.Options.Against = commit
	err := whole.visitCommit(commit, func(past *Past) {
		then := past.Project.Instructions
		old := then.Paths()
		for _, f := range then.Files {
			// A file such as package.json belongs to the code, even if an instruction once imported it.
			isProse := slices.Contains([]string{".md", ".mdx", ".markdown", ".txt", ".rst", ""}, path.Ext(f.Path))
			if f.Kind == instruction.Imported && !isProse {
				old = slices.DeleteFunc(old, func(name string) bool { return name == f.Path })
			}
		}
		paths = slices.Concat(paths, old)
	})
	return withFolders(paths), err
}

// SettingsPlaces returns the files and folders that configure an agent CLI, relative to the project.
func (p *Project) SettingsPlaces() []string {
	places := slices.Concat(registry.OwnFolders(), []string{".mcp.json"}, p.Automation.HookFiles.Paths())
	for _, h := range slices.Concat(registry.CLIs(), p.InUse) {
		for _, f := range h.SettingsFiles {
			places = append(places, f.Path)
		}
	}
	return places
}

// settingsOfToday returns the files of today's base that configure an agent: its settings, and the instructions that
// include leaves out of the test.
func (p *Project) settingsOfToday(today workspace.Base) (spec.Tree, error) {
	places := p.SettingsPlaces()
	if len(p.Config.Include) > 0 {
		whole := p.unlimited()
		if err := whole.findInstructions(p.ListFiles()); err != nil {
			return nil, err
		}
		places = append(places, whole.Instructions.Paths()...)
	}
	today.Paths = slices.DeleteFunc(slices.Clone(today.Paths), func(name string) bool { return !sandbox.WithinAny(name, places) })
	return today.Read()
}
