package lab

import (
	"context"
	"slices"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// grantTools adds to the sandbox what the toolchains need of the user's caches.
func (l *Lab) grantTools() {
	if l.policy == nil {
		return
	}
	// Wherever a variable points, no grant may expose the home folder, the project, the slots or a hidden path.
	closed := slices.Concat(l.policy.Hidden, []string{l.root, l.project.Config.Dir}, sandbox.Normal(l.project.Options.Host["HOME"]))
	safe := func(paths ...string) []string {
		var granted []string
		for _, path := range paths {
			for _, real := range sandbox.Normal(path) {
				if !slices.ContainsFunc(closed, func(dir string) bool { return sandbox.Within(dir, real) }) {
					granted = append(granted, real)
				}
			}
		}
		return granted
	}
	l.policy.Readable = append(l.policy.Readable, safe(l.tools.Caches.Readable()...)...)
	l.policy.Readable = append(l.policy.Readable, safe(l.needs.Repo.Interpreters()...)...)
	l.policy.Writable = append(l.policy.Writable, safe(l.tools.Caches.SharedMemory())...)
}

// warmUp fills the slot's build caches before the first trial that may compile the repository.
func (l *Lab) warmUp(ctx context.Context, slot *workspace.Slot, s spec.Spec) error {
	graders := spec.WithConditions(slices.Concat(s.Graders, s.Rules)...)
	hasCommand := slices.ContainsFunc(graders, func(g spec.Grader) bool { return g.Command != nil })
	if s.Base == "" || s.Rehearsed && !hasCommand {
		return nil
	}
	env := l.withConfigured(slot.RepoEnv(l.project.Options.Host))
	return slot.WarmUp(ctx, l.Runner.Bases[s.Base], env)
}
