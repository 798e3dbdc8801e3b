package lab

import (
	"os"
	"slices"

	"github.com/keepcut/keepcut/internal/base/sandbox"
)

// newPolicy returns the part of the sandbox that is the same in every slot, or nil if there is no sandbox.
// It returns an error if something that must be hidden cannot be hidden.
func (l *Lab) newPolicy() (*sandbox.Policy, error) {
	p := l.project
	if p.Unconfined() != "" {
		return nil, nil
	}
	around, err := p.Surroundings()
	if err != nil {
		return nil, err
	}
	// private lists the user's own folders. answers lists the paths that would tell the agent how to pass.
	private := slices.Concat(p.Homes(), around.Checkouts)
	answers := slices.Concat(around.WithCopies(p.Withheld()), around.Hidden)
	hidden := slices.Concat(private, answers)
	for _, dir := range slices.Concat(private, []string{p.Config.Dir}, p.Config.Readable) {
		// Credentials are hidden by name even in a private folder, since a credential may be a link that leads out of the folder.
		hidden = append(hidden, sandbox.Credentials(dir)...)
	}

	tools := sandbox.NewToolchains(private, p.Options.Host)
	for _, list := range l.needs.SearchPaths {
		tools.AddPath(list)
	}
	named, err := l.openCommands(tools, private, around)
	if err != nil {
		return nil, err
	}
	hidden = append(hidden, tools.Hidden...)
	readable := slices.DeleteFunc(tools.Readable, func(path string) bool { return sandbox.WithinAny(path, answers) })

	// A path that the user names is readable wherever it is, even among the cases.
	readable = slices.Concat(readable, named, p.Config.Readable, l.needs.PackageFolders(), l.needs.RouteFiles)
	if self, err := os.Executable(); err == nil { // keepcut's own binary is the guard's hook
		readable = append(readable, self)
	}
	readable = append(readable, around.Readable...)
	return &sandbox.Policy{
		Hidden:   sandbox.Normal(hidden...),
		Readable: sandbox.Normal(readable...),
		Writable: sandbox.Normal(p.Config.Writable...),
	}, nil
}
