package plan

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Worktree is the arm that has today's instructions, in a run against a ref.
const Worktree = "worktree"

// against plans today's cases and settings under the instructions of a git ref, and then under today's.
// The plan has no rows if nothing differs or, with Changed, if no case guards what does.
func (p *Project) against() (*Plan, error) {
	if p.shared != nil {
		return nil, errors.New(
			"--against compares this repository's instructions, and these come from elsewhere; run it in the repository that holds them",
		)
	}
	selected, err := p.selectArms()
	if err == nil && len(p.Arms) > 0 && len(selected) > 1 {
		err = errors.New("--against makes its own two arms; give --arm at most one, whose settings both will have")
	}
	if err != nil {
		return nil, err
	}
	commit, err := p.commitOf(p.Against)
	if err != nil {
		return nil, err
	}
	if p.earlier, err = p.at(commit); err != nil {
		return nil, fmt.Errorf("--against %s: %w", p.Against, err)
	}
	now, err := p.Resolve(selected[0])
	if err != nil {
		return nil, err
	}
	then, _ := p.earlier.Resolve(selected[0]) // its other faults are those of now, and a selector need not have matched then
	then.Name = p.Against
	then.earlier = true
	now.Name = Worktree
	if then.Name == Worktree {
		then.Name = commit[:12]
	}
	ref := &spec.Against{Ref: p.Against, Commit: commit}
	guarding := p.findChanges(ref, then, now)
	if len(ref.Changed) == 0 || p.Changed {
		p.Suite = slices.DeleteFunc(p.Suite, func(c spec.Case) bool { return !guarding[c.Name] })
	}
	plan, err := p.Plan("run", []Arm{then, now})
	plan.Stored.Against = ref
	plan.Notes = append(
		plan.Notes,
		[2]string{"changed", fmt.Sprintf("since %s (%.12s): %s", ref.Ref, commit, strings.Join(ref.Changed, ", "))},
	)
	if len(ref.Uncovered) > 0 {
		plan.Notes = append(
			plan.Notes,
			[2]string{"unguarded", strings.Join(ref.Uncovered, ", ") + ": no case guards these, so the run may miss what their change does"},
		)
	}
	return plan, err
}

// at returns the project with the instructions and plugins of a commit, and all else as it is today.
func (p *Project) at(commit string) (*Project, error) {
	temp, err := os.MkdirTemp("", "keepcut-ref-")
	if err != nil {
		return nil, err
	}
	defer process.RemoveAll(temp) //nolint:errcheck // all that is needed of it has been read by then
	real, err := filepath.EvalSymlinks(temp)
	if err != nil {
		return nil, err
	}
	s, err := p.newSnapshot(commit, real)
	if err != nil {
		return nil, err
	}
	dir := s.move(p.Config.Dir)
	paths := s.projectFiles()
	if p.parcel != nil {
		paths = p.parcel.Earlier.Paths()
		err = workspace.WriteTree(dir, p.parcel.Earlier)
	} else {
		err = s.fill()
	}
	if err != nil {
		return nil, err
	}
	cfg := *p.Config
	cfg.Dir = dir
	then := &Project{Options: p.Options, Config: &cfg, InUse: p.InUse, Automation: p.Automation, past: true}
	for _, path := range p.private {
		then.private = append(then.private, s.move(path))
	}
	for _, c := range p.Suite {
		plugins := c.Plugins
		c.Skill = s.move(c.Skill)
		c.Plugins = nil
		for _, plugin := range plugins {
			if _, err := os.Stat(s.move(plugin)); err == nil {
				c.Plugins = append(c.Plugins, s.move(plugin))
			}
		}
		then.Suite = append(then.Suite, c)
	}
	if err := then.findInstructions(paths); err != nil {
		return nil, err
	}
	for _, f := range then.Instructions.Files {
		if f.Delivered() && !sandbox.Within(f.Source, s.root) {
			p.Warnf("%s is not in this repository's history, so it is today's in both arms", input.Display(f.Source))
		}
	}
	then.plain = p.plainIn(then)
	if p.Remote {
		c := then.collector()
		then.collectInstructions(c)
		for name := range then.plain {
			c.add(cfg.Path(name))
		}
		then.pastFiles = c.below(dir)
		err = c.err
	}
	return then, err
}

// plainIn returns the files that are imported today, and that an earlier project has as ordinary files.
func (p *Project) plainIn(then *Project) spec.Tree {
	plain := spec.Tree{}
	taken := then.Instructions.Paths()
	for _, f := range p.Instructions.Files {
		if f.Kind != instruction.Imported || f.Target == "" || slices.Contains(taken, f.Target) {
			continue
		}
		if file, err := instruction.ReadFile(then.Config.Path(f.Target)); err == nil { // or it is new
			plain[f.Target] = file
		}
	}
	return plain
}

// withPlain adds to an arm's files what a workspace lacks only because it is an instruction today.
func (p *Project) withPlain(files spec.Tree) spec.Tree {
	if len(p.plain) == 0 {
		return files
	}
	all := maps.Clone(p.plain)
	maps.Copy(all, files)
	return all
}

// findChanges notes the units in which two arms differ, and returns the cases that guard any of them.
func (p *Project) findChanges(ref *spec.Against, then, now Arm) (guarding map[string]bool) {
	before := p.earlier.states(then)
	after := p.states(now)
	markMoved(before, after, p.earlier.Instructions.Units, p.Instructions.Units)
	guarding = map[string]bool{}
	guarded := map[string]bool{}
	note := func(id string, project *Project, guards func(spec.Case) bool) {
		if before[id] == after[id] {
			return
		}
		ref.Changed = append(ref.Changed, id)
		for _, c := range project.Suite {
			if guards(c) {
				guarding[c.Name] = true
				guarded[id] = true
			}
		}
	}
	for _, project := range []*Project{p, p.earlier} {
		watched := map[string]instruction.Subset{}
		for _, c := range project.Suite {
			watched[c.Name] = project.Instructions.Watched(c.Covers)
		}
		for _, u := range project.Instructions.Units {
			note(u.ID, project, func(c spec.Case) bool {
				own := c.Skill == filepath.Dir(u.File.Source) || len(c.Covers) == 0 && slices.Contains(c.Plugins, u.File.Subject)
				return own || watched[c.Name].Touches(u)
			})
		}
		for _, plug := range project.plugins {
			note(plug.id(), project, func(c spec.Case) bool { return slices.Contains(c.Plugins, plug.dir) })
		}
	}
	ref.Changed = distinct(ref.Changed)
	ref.Uncovered = slices.DeleteFunc(slices.Clone(ref.Changed), func(id string) bool { return guarded[id] })
	return guarding
}

// markMoved makes the states of a unit differ if it has another place among the units that its file had and still has.
func markMoved(before, after map[string]spec.Digest, then, now []instruction.Unit) {
	lasting := func(units []instruction.Unit) map[string][]string {
		byFile := map[string][]string{}
		for _, u := range units {
			if before[u.ID] != "" && after[u.ID] != "" {
				byFile[u.File.Path] = append(byFile[u.File.Path], u.ID)
			}
		}
		return byFile
	}
	was := lasting(then)
	for file, ids := range lasting(now) {
		for i, id := range ids {
			if slices.Index(was[file], id) != i {
				before[id] = "elsewhere"
			}
		}
	}
}

// id stands among the changed units for a plugin's other files.
func (p plugin) id() string { return "the other files of the plugin " + p.name }

// states identifies what each unit of an arm does, by its id: its text, but for blank edges and line endings, and
// what it shares with the rest of its file: the front matter, a skill's other files, and how it is delivered.
func (p *Project) states(arm Arm) map[string]spec.Digest {
	states := map[string]spec.Digest{}
	for _, u := range p.Instructions.Units {
		if !u.File.Delivered() || !arm.Subset.Touches(u) {
			continue
		}
		front, _ := input.FrontMatter(u.File.Data)
		delivery := map[string]instruction.Delivery{}
		for _, h := range p.InUse {
			delivery[h.Name] = p.Instructions.ReachOf(u, h.Name).Delivery
		}
		states[u.ID] = spec.HashOf([]any{bytes.TrimSpace(input.Clean(u.Text())), input.Clean(front), cleanHash(u.File.Support), delivery})
	}
	for _, plug := range p.plugins {
		if !arm.NoSubject {
			states[plug.id()] = cleanHash(plug.rest)
		}
	}
	return states
}

func cleanHash(files spec.Tree) spec.Digest {
	clean := spec.Tree{}
	for name, f := range files {
		f.Data = input.Clean(f.Data)
		clean[name] = f
	}
	return clean.Hash()
}

// source returns the project that an arm's instructions come from.
func (p *Project) source(arm Arm) *Project {
	if arm.earlier {
		return p.earlier
	}
	return p
}
