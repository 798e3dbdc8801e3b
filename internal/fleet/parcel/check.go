package parcel

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/run/needs"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// checkPackagesCarried refuses to send a plugin to other machines without its packages, since its hooks would fail open.
func checkPackagesCarried(p *plan.Plan, carried []string) error {
	for _, folder := range needs.Of(p).PackageFolders() {
		if !slices.Contains(carried, folder) {
			return fmt.Errorf(
				"a plugin has packages installed in %s, which the workers would lack; name that folder with --carry",
				input.Display(folder),
			)
		}
	}
	return nil
}

// checkUntracked refuses the files that cannot or must not be sent, and warns of those that git ignores.
// carried lists the paths that the user has named with --carry.
func checkUntracked(p *plan.Plan, c *collector, carried []string) (err error) {
	tracked, _ := p.Project.Tracked() // there may be no repository
	listed := p.Project.ListFiles()
	isInstruction := map[string]bool{}
	slices.Sort(listed)
	for _, f := range p.Project.Instructions.Files {
		isInstruction[f.Source] = true
	}
	var ignored []string
	for _, path := range slices.Sorted(maps.Keys(c.files)) {
		name, inside := strings.CutPrefix(path, p.Project.Config.Dir+"/")
		_, isTracked := slices.BinarySearch(tracked, name)
		_, isListed := slices.BinarySearch(listed, name)
		switch {
		case !utf8.ValidString(path + c.files[path].Link):
			err = errors.Join(err, fmt.Errorf("the name %q is not UTF-8, so it cannot be sent to the workers; rename it", input.Display(path)))
		case isTracked || isInstruction[path] || slices.Contains(carried, path):
		case isEnvFile(path):
			err = errors.Join(
				err,
				fmt.Errorf(
					"%s may hold secrets, and would be sent to the workers with its folder; move it out, or name it with --carry",
					input.Display(path),
				),
			)
		case inside && !isListed:
			ignored = append(ignored, name)
		}
	}
	if n := len(ignored); n > 0 {
		if n > 5 {
			ignored = append(ignored[:5], fmt.Sprintf("and %d more", n-5))
		}
		p.Warnf("the workers get files that git ignores, since the plan uses them or their folder: %s", strings.Join(ignored, ", "))
	}
	return err
}

// checkPortable refuses a plan that would not be safe or meaningful on other machines.
func checkPortable(p *plan.Plan) error {
	if p.Project.Shared != nil && p.Project.Shared.Global {
		return errors.New("your global instructions belong to this machine; test them with keepcut itself")
	}
	if i := slices.IndexFunc(p.Project.Suite, func(c spec.Case) bool { return c.Cleanup != nil }); i >= 0 {
		return fmt.Errorf(
			"the case %s has a cleanup, which could cancel what another worker's trial is using; run that suite with keepcut itself",
			p.Project.Suite[i].Name,
		)
	}
	return nil
}

func checkSecrets(p *plan.Plan, c *collector, earlier spec.Tree) (err error) {
	exact := redact.New(p.Project.Secrets()...).Exact()
	for _, files := range []spec.Tree{c.files, earlier} {
		for _, path := range files.Paths() {
			if data := files[path].Data; !bytes.Equal(exact.Bytes(data), data) {
				err = errors.Join(
					err,
					fmt.Errorf(
						"%s holds a secret, and would be sent to the workers; take it out, set it on each worker, and name its variable in pass_env",
						input.Display(path),
					),
				)
			}
		}
	}
	return err
}

func (parcel *Parcel) prove(ctx context.Context, host workspace.Env) error {
	dir, err := os.MkdirTemp("", "keepcut-parcel-")
	if err != nil {
		return err
	}
	defer process.RemoveAll(dir) //nolint:errcheck // a leftover folder is private and harmless
	source := newSource(parcel, dir, nil)
	o := source.options(host)
	o.Remote = true // this machine need not have the logins
	_, _, err = parcel.open(ctx, source, o)
	if err != nil && !errors.Is(err, errAbsolute) {
		return fmt.Errorf("the files that workers would get do not give this plan: %w\nName what they lack with --carry", err)
	}
	return err
}

var errAbsolute = errors.New("it is named by an absolute path; give its path from the project")

// checkInside refuses a project that uses files outside root.
// A file at an absolute path may exist on this machine, and be missing on a worker.
func checkInside(p *project.Project, root string) (err error) {
	paths := slices.Clone(p.Config.Files)
	for _, arm := range p.Config.Arms {
		paths = append(append(paths, arm.Overlay), arm.Plugins...)
	}
	for _, f := range p.Instructions.Files {
		if f.Delivered() {
			paths = append(paths, f.Source)
		}
	}
	if len(p.Options.Paths) == 0 {
		paths = append(paths, p.Config.Cases...)
	}
	for _, path := range lists.Distinct(paths) {
		if path != "" && !sandbox.Within(sandbox.Normal(path)[0], root) {
			err = errors.Join(err, fmt.Errorf("the workers would not find %s, since %w", path, errAbsolute))
		}
	}
	return err
}
