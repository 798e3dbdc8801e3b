package plan

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// unpacked is a parcel whose files are under root.
type unpacked struct {
	*Parcel
	root   string
	hidden []string
}

func (u *unpacked) paths(relative []string) (all []string) {
	for _, path := range relative {
		all = append(all, filepath.Join(u.root, path))
	}
	return all
}

// Open unpacks the parcel into an empty folder, and makes its plan and, if it has one, its search.
// Trials will not be able to read the hidden paths. The versions of the CLIs are not yet found.
func (c *Parcel) Open(ctx context.Context, host workspace.Env, dir string, hidden ...string) (*Plan, *Ablation, error) {
	return c.open(ctx, Options{Host: host}, dir, hidden)
}

func (c *Parcel) open(ctx context.Context, here Options, dir string, hidden []string) (p *Plan, search *Ablation, err error) {
	u := &unpacked{new(*c), sandbox.Normal(dir)[0], hidden}
	u.Files, u.Earlier = nil, relink(c.Earlier, func(target string) string { return filepath.Join(u.root, target) })
	o := c.Options
	o.Dir = filepath.Join(u.root, o.Dir)
	o.Paths = u.paths(o.Paths)
	o.Host = here.Host
	o.Remote = here.Remote
	o.parcel = u
	if o.SharedDir != "" {
		o.SharedDir = filepath.Join(u.root, o.SharedDir)
	}
	for _, folder := range append(u.paths(c.Folders), o.Dir) {
		err = errors.Join(err, os.MkdirAll(folder, 0o700))
	}
	if err := errors.Join(err, workspace.WriteTree(u.root, c.Files)); err != nil {
		return nil, nil, err
	}
	project, err := Load(o)
	if err == nil {
		err = project.checkInside(u.root)
	}
	if err == nil && c.Question == nil {
		p, err = project.Matrix()
	} else if err == nil {
		search, err = project.Search(*c.Question)
		if err == nil {
			search.MarkIdle(c.IdleCases)
			p = search.Plan
		}
	}
	if err != nil {
		return nil, nil, err
	}
	// The plan that was sent may be a choice of cells, and names the versions that it wants.
	now := p.Stored
	now.Rows = c.Plan.Rows
	now.Harnesses = c.Plan.Harnesses
	now.Cases = slices.DeleteFunc(slices.Clone(now.Cases), func(have spec.PlannedCase) bool {
		return !slices.ContainsFunc(c.Plan.Cases, func(want spec.PlannedCase) bool { return want.Name == have.Name })
	})
	changes := Changes(c.Plan, now)
	if search != nil && spec.HashOf(search.Problem) != c.Problem {
		changes = append(changes, "the units changed")
	}
	if len(changes) > 0 {
		return nil, nil, errors.New(strings.Join(changes, "; "))
	}
	return p, search, ctx.Err()
}
