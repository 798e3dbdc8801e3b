// Package needs works out what a plan's trials need from the machine that runs them: programs, packages and files.
// A local run lets its sandbox read them. A run on other machines sends them to the workers.
package needs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A List holds everything that a machine must know in order to run some trials, or to ask a judge.
type List struct {
	Project *project.Project
	Seed    uint64
	// Rehearsed means that a script plays the models.
	Rehearsed bool
	Judges    []spec.Judge
	// Repo holds the files that cases with "workspace: repo" start from. Base is their hash, or "" if there is no such case.
	Repo workspace.Base
	Base spec.Digest
	// Commits holds the files of the cases that start at a commit, by their hash.
	Commits map[spec.Digest]workspace.Base
	// Started holds the configuration's commands that trials start. Unused holds the commands of the other custom harnesses.
	Started, Unused [][]string
	// AbsolutePaths lists the absolute paths in the arms' arguments and in the repository's hooks.
	// Relative paths there lead into the workspace, and need nothing.
	AbsolutePaths []string
	// SearchPaths lists every value of PATH that a trial may have.
	SearchPaths []string
	// RouteFiles lists the files that the CLIs must read in order to connect.
	RouteFiles []string
	Packages   []Packages
}

// Of returns the needs of a plan's trials.
func Of(p *plan.Plan) List {
	l := newList(p.Project, p.Resolved, p.Judges())
	l.Seed = p.Stored.Seed
	l.Rehearsed = p.Stored.Rehearsed
	l.Repo = p.Repo
	l.Base = p.Stored.Base
	l.Commits = map[spec.Digest]workspace.Base{}
	for commit, base := range p.Commits {
		l.Commits[p.BaseOf(spec.Case{Commit: commit})] = base
	}
	l.RouteFiles = p.RouteFiles()
	l.Packages = pluginPackages(p)
	return l
}

// OfJudge returns the needs of a judge that is asked outside any trial.
func OfJudge(p *project.Project, judge spec.Judge) List {
	l := newList(p, nil, []spec.Judge{judge})
	l.Seed = p.Options.Seed
	l.Rehearsed = p.Rehearsed()
	if !l.Rehearsed {
		l.RouteFiles = p.RouteFiles(p.Connected(l.Judges))
	}
	return l
}

func newList(p *project.Project, arms []plan.Arm, judges []spec.Judge) List {
	l := List{Project: p, Judges: judges, AbsolutePaths: absolutePaths(p, arms), SearchPaths: searchPaths(p, arms)}
	for _, custom := range p.Config.Custom {
		isAgent := slices.ContainsFunc(p.InUse, func(h *harness.Harness) bool { return h.Name == custom.Name })
		isJudge := slices.ContainsFunc(judges, func(j spec.Judge) bool { return j.Via == custom.Name })
		if isAgent || isJudge || p.Config.Judge.Via == custom.Name {
			l.Started = append(l.Started, custom.Command)
		} else {
			l.Unused = append(l.Unused, custom.Command)
		}
	}
	if guard := p.Config.Shell.Guard; guard != nil {
		l.Started = append(l.Started, guard.Checker)
	}
	for _, arm := range arms {
		for _, server := range plan.AgentOf(p, arm).MCP {
			l.Started = append(l.Started, append([]string{server.Command}, server.Args...))
		}
	}
	return l
}

func absolutePaths(p *project.Project, arms []plan.Arm) []string {
	var words []string
	for _, arm := range arms {
		words = append(words, arm.Args...)
	}
	if p.HooksOn() {
		endsWord := func(r rune) bool { return strings.ContainsRune(" \t\n\"';", r) }
		for _, hook := range p.Automation.Hooks {
			words = append(words, strings.FieldsFunc(hook, endsWord)...)
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return !filepath.IsAbs(word) })
}

func searchPaths(p *project.Project, arms []plan.Arm) []string {
	values := []string{p.Options.Host["PATH"], p.Config.Env["PATH"]}
	for _, arm := range arms {
		values = append(values, arm.Env["PATH"])
	}
	for _, c := range p.Suite {
		values = append(values, c.Env["PATH"])
	}
	return lists.Distinct(values)
}

// NamedFiles returns the files that some commands name: first those named by a path from the project's folder,
// and then those named by an absolute path.
func (l List) NamedFiles(commands [][]string) (relative, absolute []string) {
	for _, command := range commands {
		for i, word := range process.Resolve(l.Project.Config.Dir, command) {
			info, err := os.Stat(word)
			switch {
			case err != nil || info.IsDir():
			case word != command[i]: // Resolve made the word absolute
				relative = append(relative, word)
			case filepath.IsAbs(word) && filepath.Ext(word) != ".md":
				absolute = append(absolute, word)
			}
		}
	}
	return relative, absolute
}
