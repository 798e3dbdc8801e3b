package lab

import (
	"context"
	"io/fs"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Build makes a trial's workspace, and copies it to dir.
func (l *Lab) Build(ctx context.Context, s spec.Spec, dir string) error {
	slot, err := l.build(ctx, s)
	if err != nil {
		return err
	}
	if err := workspace.Clone(slot.Work, dir); err != nil {
		return err
	}
	return workspace.Scrub(dir, l.Runner.Redactor.Exact().Bytes)
}

func (l *Lab) build(ctx context.Context, s spec.Spec) (*workspace.Slot, error) {
	slot, err := l.slotFor(0, s)
	if err != nil {
		return nil, err
	}
	return slot, l.Runner.Build(ctx, slot, s)
}

// Visit builds a trial's workspace, and passes its files to look.
func (l *Lab) Visit(ctx context.Context, s spec.Spec, look func(fs.FS)) error {
	slot, err := l.build(ctx, s)
	if err != nil {
		return err
	}
	root, err := slot.Open()
	if err != nil {
		return err
	}
	look(root.FS())
	return root.Close()
}

// Inspect makes a trial's workspace, and returns what a script prints there.
func (l *Lab) Inspect(ctx context.Context, s spec.Spec, script string) (string, error) {
	slot, err := l.build(ctx, s)
	if err != nil {
		return "", err
	}
	ran, err := slot.Shell(ctx, script, slot.Env(l.project.Options.Host), workspace.StepTimeout)
	return ran.Output, err
}
