package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/workspace/toolcache"
)

// WarmUpTimeout limits a slot's warm-up. What was compiled by then is kept.
const WarmUpTimeout = 10 * time.Minute

// Tools is what the user's toolchains need in a slot. The slots of a run share one.
type Tools struct {
	Caches *toolcache.Caches
	// origin is the user's repository, or "" if no trial starts from it.
	origin string
	// dependencies are the installed dependencies in the base, relative to it.
	dependencies []string
}

// NewTools returns the tools of the user whose environment is host. The base may be the zero value.
func NewTools(host Env, b Base) *Tools {
	caches := toolcache.Find(host, b.Paths)
	if b.Commit != nil {
		caches.Withhold(b.Dir)
	}
	return &Tools{Caches: caches, origin: b.Dir}
}

// Equip makes the tools available in the workspaces that the slot builds from now on.
func (s *Slot) Equip(t *Tools) { s.tools = t }

// warmDir holds the build caches that the warm-up left. Commands can read it, but not write to it.
func (s *Slot) warmDir() string { return filepath.Join(s.Dir, "warm") }

// RepoEnv is Env for a workspace that has the repository's files.
func (s *Slot) RepoEnv(host Env) Env {
	env := s.Env(host)
	if s.tools == nil {
		return env
	}
	// The workspace's virtual environment is activated. A folder of the repository in the user's PATH is preceded by its copy in the
	// workspace.
	var folders []string
	for _, name := range virtualenvNames {
		if slices.Contains(s.tools.dependencies, name) {
			env["VIRTUAL_ENV"] = filepath.Join(s.Work, name)
			folders = append(folders, filepath.Join(s.Work, name, "bin"))
			break
		}
	}
	for _, dir := range filepath.SplitList(env["PATH"]) {
		if sandbox.Within(dir, s.tools.origin) {
			folders = append(folders, filepath.Join(s.Work, strings.TrimPrefix(dir, s.tools.origin)))
		}
		folders = append(folders, dir)
	}
	env["PATH"] = strings.Join(folders, string(filepath.ListSeparator))
	return env.With(s.tools.Caches.RepoEnv(s.Home))
}

// prepareHome gives a new home the user's fetched crates and a copy of Cargo's warm build cache.
func (s *Slot) prepareHome() error {
	if s.tools == nil || !s.hasRepo {
		return nil
	}
	if err := s.tools.Caches.PrepareHome(s.Home); err != nil {
		return err
	}
	warm := filepath.Join(s.warmDir(), toolcache.CargoBuild)
	if _, err := os.Stat(warm); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return Clone(warm, filepath.Join(s.Home, toolcache.CargoBuild))
}

// WarmUp compiles the repository's tests from the folder base, the first time that it is called. Compilers record a source's
// path, so each slot needs its own warm-up. It compiles a fresh copy, which no agent has touched.
func (s *Slot) WarmUp(ctx context.Context, base string, env Env) error {
	if s.tools == nil || s.warm {
		return nil
	}
	script := s.tools.Caches.WarmUp()
	if script == "" {
		return nil
	}
	if err := s.Build(ctx, Layout{Base: base, Env: env}); err != nil {
		return err
	}
	// Code that does not compile may be the very task, so the exit code is of no interest.
	if _, err := s.Shell(ctx, script, env, WarmUpTimeout); err != nil {
		return err
	}
	for _, cache := range []string{toolcache.GoBuild, toolcache.CargoBuild} {
		from := filepath.Join(s.Home, cache)
		to := filepath.Join(s.warmDir(), cache)
		if info, err := os.Lstat(from); err != nil || !info.IsDir() {
			continue
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.Rename(from, to)); err != nil {
			return errors.Join(err, process.RemoveAll(s.warmDir()))
		}
	}
	s.warm = true
	return nil
}

// installTools is the last step of building a base. It copies in the user's installed dependencies, and records in s.tools what
// trials will need.
func (s *Slot) installTools(ctx context.Context, b Base, env Env) error {
	if s.tools == nil {
		return nil
	}
	if err := s.addDependencies(b); err != nil {
		return fmt.Errorf("copy the repository's installed dependencies: %w", err)
	}
	s.tools.dependencies = Base{Dir: s.Work, Paths: b.Paths}.Dependencies()
	s.tools.Caches.ShareGoModules(func(script string, more map[string]string) bool {
		ran, err := s.Shell(ctx, script, env.With(more), StepTimeout)
		return err == nil && ran.Code == 0
	})
	return ctx.Err()
}

// relocateTools makes the dependencies work in a workspace just cloned from the folder base, and prepares the home folder.
// It returns the patterns with which git ignores the dependencies there.
func (s *Slot) relocateTools(root *os.Root, base string) (ignored []byte, err error) {
	if s.tools == nil {
		return nil, nil
	}
	for _, rel := range s.tools.dependencies {
		ignored = append(ignored, excludeLine(rel)...)
	}
	if err := relocate(root, s.tools.dependencies, base, s.tools.origin); err != nil {
		return nil, err
	}
	return ignored, s.prepareHome()
}
