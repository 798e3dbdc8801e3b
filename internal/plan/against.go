package plan

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

// against plans today's cases and settings in two arms: with the instructions of a git ref, and with today's.
// The plan has no rows if nothing differs or, with --changed, if no case covers a unit that differs.
func against(today *project.Project) (*Plan, error) {
	selected, err := selectArms(today)
	if err != nil {
		return nil, err
	}
	if len(today.Options.Arms) > 0 && len(selected) > 1 {
		return nil, errors.New("--against makes its own two arms; give --arm at most one, whose settings both will have")
	}
	p, arms, err := armsAgainst(today, selected[0])
	if err != nil {
		return nil, err
	}
	ref := &spec.Against{Ref: today.Options.Against, Commit: p.Past.Commit}
	coversChange := p.findChanges(ref, arms[0], arms[1])
	p.findRuleGuards(ref, coversChange)
	if len(ref.Changed) == 0 || today.Options.Changed {
		p.Project = today.WithCases(func(c spec.Case) bool { return coversChange[c.Name] })
	}
	err = p.fill("run", arms)
	p.findChangesBesideBlocks(ref)
	p.Stored.Against = ref
	p.Note("changed", fmt.Sprintf("since %s (%.12s): %s", ref.Ref, ref.Commit, strings.Join(ref.Changed, ", ")))
	if len(ref.Uncovered) > 0 {
		p.Note("unguarded", strings.Join(ref.Uncovered, ", ")+": no case guards these, so the run may miss what their change does")
	}
	return p, err
}

// armsAgainst returns an empty plan that has read the ref, and a configured arm as it was then and as it is now.
func armsAgainst(today *project.Project, configured config.Arm) (*Plan, []Arm, error) {
	if today.Shared != nil {
		return nil, nil, errors.New("--against compares this repository's instructions, and these come from elsewhere; " +
			"run it in the repository that holds them")
	}
	past, err := today.Past()
	if err != nil {
		return nil, nil, err
	}
	p := newEmpty(today)
	p.Past = past
	p.Warn(past.Warnings...)
	now, err := Resolve(today, configured)
	now.Name = Worktree
	// A selector need not have matched at the ref, and any other fault has just been found for today.
	then, _ := Resolve(past.Project, configured)
	then.Name = today.Options.Against
	then.earlier = true
	if then.Name == Worktree {
		then.Name = past.Commit[:12]
	}
	return p, []Arm{then, now}, err
}

// projectOf returns the project that an arm's instructions come from.
func (p *Plan) projectOf(arm Arm) *project.Project {
	if arm.earlier {
		return p.Past.Project
	}
	return p.Project
}

// withOrdinaryFiles returns an arm's files for a repository workspace. The earlier arm also gets
// the files that the workspace lacks only because they have since become instructions.
func (p *Plan) withOrdinaryFiles(arm Arm, files spec.Tree) spec.Tree {
	if !arm.earlier || len(p.Past.Ordinary) == 0 {
		return files
	}
	all := maps.Clone(p.Past.Ordinary)
	maps.Copy(all, files)
	return all
}

// otherFilesID stands in the list of changed units for the files of a plugin that are not units.
func otherFilesID(plug project.Plugin) string { return "the other files of the plugin " + plug.Name }

// Worktree is the arm that has today's instructions, in a run against a ref.
const Worktree = "worktree"

// findChanges records in ref the units that differ between two arms. It returns the names of the cases that cover any of those units.
func (p *Plan) findChanges(ref *spec.Against, then, now Arm) map[string]bool {
	before := unitStates(p.Past.Project, then)
	after := unitStates(p.Project, now)
	markMoved(before, after, p.Past.Project.Instructions.Units, p.Project.Instructions.Units)
	coversChange := map[string]bool{}
	isCovered := map[string]bool{}
	compare := func(id string, cases []spec.Case, covers func(spec.Case) bool) {
		if before[id] == after[id] {
			return
		}
		ref.Changed = append(ref.Changed, id)
		for _, c := range cases {
			if covers(c) {
				coversChange[c.Name] = true
				isCovered[id] = true
			}
		}
	}
	for _, version := range []*project.Project{p.Project, p.Past.Project} {
		watched := map[string]instruction.Subset{}
		for _, c := range version.Suite {
			watched[c.Name] = version.Instructions.Watched(c.Covers)
		}
		for _, u := range version.Instructions.Units {
			compare(u.ID, version.Suite, func(c spec.Case) bool {
				testsSkill := c.Skill == filepath.Dir(u.File.Source)
				testsWholePlugin := len(c.Covers) == 0 && slices.Contains(c.Plugins, u.File.Subject)
				return testsSkill || testsWholePlugin || watched[c.Name].Touches(u)
			})
		}
		for _, plug := range version.Plugins {
			compare(otherFilesID(plug), version.Suite, func(c spec.Case) bool { return slices.Contains(c.Plugins, plug.Dir) })
		}
	}
	ref.Changed = lists.Distinct(ref.Changed)
	ref.Uncovered = slices.DeleteFunc(slices.Clone(ref.Changed), func(id string) bool { return isCovered[id] })
	return coversChange
}

// markMoved makes a unit count as changed if it has moved within its file.
// Only the units that exist in both versions count towards a unit's position.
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

// unitStates returns a hash for each unit of an arm, by id. The hash covers the unit's text, without line endings and
// surrounding blanks, and what the unit shares with its file: the front matter, a skill's other files, and the delivery.
func unitStates(p *project.Project, arm Arm) map[string]spec.Digest {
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
	for _, plug := range p.Plugins {
		if !arm.NoSubject {
			states[otherFilesID(plug)] = cleanHash(plug.Rest)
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
