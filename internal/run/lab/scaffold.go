package lab

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/project"
)

// scaffoldAccess returns the paths that a scaffold script may read and the agent may not: the cases, the plugins,
// and the project's files that git does not ignore. The result is empty if no case has a scaffold.
func scaffoldAccess(p *project.Project) (sandbox.Policy, error) {
	var scripts, cases []string
	for _, c := range p.Suite {
		if len(c.Fixture) > 0 && c.Fixture[0].Script != "" {
			scripts = append(scripts, c.Fixture[0].Script)
			cases = append(cases, c.Path, filepath.Dir(c.Fixture[0].Script))
		}
	}
	if len(scripts) == 0 || p.Unconfined() != "" {
		return sandbox.Policy{}, nil
	}
	around, err := p.Surroundings()
	if err != nil {
		return sandbox.Policy{}, err
	}
	sources := []string{cmp.Or(around.Unpacked, around.Top)}
	for _, plug := range p.Plugins {
		sources = append(sources, plug.Dir)
	}
	homes := p.Homes()
	holdsHome := func(dir string) bool {
		return slices.ContainsFunc(homes, func(home string) bool { return sandbox.Within(home, dir) })
	}
	sources = slices.DeleteFunc(sandbox.Normal(sources...), holdsHome)
	opened := &sandbox.Toolchains{}
	for _, dir := range sandbox.Outermost(sources) {
		if err := openSource(opened, dir); err != nil {
			return sandbox.Policy{}, err
		}
	}
	// A folder of cases is opened whole, since a scaffold may copy a made-up .env from there.
	cases = slices.DeleteFunc(sandbox.Normal(slices.Concat(cases, p.Config.Cases, p.Options.Paths)...), func(dir string) bool {
		return holdsHome(dir) || sandbox.Within(p.Config.Dir, dir)
	})
	hidden := slices.DeleteFunc(opened.Hidden, func(path string) bool { return sandbox.WithinAny(path, cases) })
	readable := slices.Concat(opened.Readable, cases, sandbox.Normal(scripts...))
	for _, path := range p.Withheld() {
		if sandbox.WithinAny(path, sources) && !slices.Contains(hidden, path) {
			readable = append(readable, path)
		}
	}
	return sandbox.Policy{Hidden: hidden, Readable: readable}, nil
}
