package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/spec"
)

// StepTimeout limits a fixture's shell step that sets no limit of its own.
const StepTimeout = 2 * time.Minute

// A Layout is what a workspace starts with, in the order in which it is put there.
type Layout struct {
	// Base is a folder to copy, or "".
	Base string
	// Source holds files to copy straight from a project, uncommitted, where there is no Base.
	Source  Base
	Files   spec.Tree
	Fixture []spec.Step
	// Git means that the workspace must end up as a repository.
	Git bool
	// Project is what the path of a fixture's script is relative to.
	Project string
	// Env is for the fixture's shell steps.
	Env Env
}

// A StepError is a shell step that failed.
type StepError struct {
	Step   string
	Result ShellResult
	Limit  time.Duration
}

// Error ends with the step's output, which is not yet redacted.
func (e *StepError) Error() string {
	how := fmt.Sprintf("exited with code %d", e.Result.Code)
	if e.Result.TimedOut {
		how = fmt.Sprintf("took longer than %s", e.Limit)
	}
	if strings.Contains(e.Result.Output, "nothing to commit") {
		how += " (instruction files are never committed: write a file first, or use --allow-empty)"
	}
	return strings.TrimSuffix(fmt.Sprintf("%s %s: %s", e.Step, how, strings.TrimSpace(e.Result.Output)), ": ")
}

// Build wipes the slot and makes a new workspace in it.
func (s *Slot) Build(ctx context.Context, l Layout) error {
	if err := s.Wipe(); err != nil {
		return err
	}
	if err := os.WriteFile(s.gitConfig(), []byte(gitSettings), 0o644); err != nil {
		return err
	}
	s.hasRepo = l.Base != ""
	if s.hasRepo {
		if err := Clone(l.Base, s.Work); err != nil {
			return err
		}
	}
	if err := l.Source.copyTo(s.Work); err != nil {
		return err
	}
	root, err := os.OpenRoot(s.Work)
	if err != nil {
		return err
	}
	defer root.Close()
	var ignored []byte
	if s.hasRepo || len(l.Source.Paths) > 0 {
		l.Files = throughLinks(root, l.Files)
	}
	if s.hasRepo {
		if ignored, err = s.adoptBase(root, l.Base); err != nil {
			return err
		}
	}
	if err := writeTree(root, l.Files); err != nil {
		return err
	}
	env := l.Env.With(fixedDates())
	ignored = append(ignored, excludes(l.Files, l.Fixture)...)
	scripted := slices.ContainsFunc(l.Fixture, func(step spec.Step) bool { return step.Run+step.Script != "" })
	if scripted {
		// Through the template, a repository ignores the instructions whoever creates it.
		if env, err = s.withTemplate(env, ignored); err != nil {
			return err
		}
	}
	if l.Base != "" {
		err = writeExcludes(filepath.Join(s.Work, ".git"), ignored)
	} else if expectsRepository(l.Fixture) {
		err = s.initRepository(ctx, env, ignored)
	}
	for i := 0; err == nil && i < len(l.Fixture); i++ {
		step := l.Fixture[i]
		name := fmt.Sprintf("fixture step %d", i+1)
		data := step.Data
		if data == nil {
			data = []byte(step.Content)
		}
		if step.Script != "" {
			err = s.scaffold(ctx, filepath.Join(l.Project, step.Script), env)
		} else if step.Run != "" {
			err = s.step(ctx, name, step.Run, env, step.Timeout)
		} else if err = WriteFile(root, step.Path, spec.File{Data: data, Executable: step.Executable}); err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}
	if err != nil || !l.Git {
		return err
	}
	if _, err := root.Lstat(".git"); err == nil {
		return nil
	}
	if scripted { // a step may have changed git's settings
		return s.step(ctx, "git init", "git init -q", env, 0)
	}
	return s.initRepository(ctx, env, ignored)
}

// throughLinks moves files to where the linked folders of root lead. Git knows
// them only by those paths, and such a link dangles until they are written.
func throughLinks(root *os.Root, files spec.Tree) spec.Tree {
	moved := make(spec.Tree, len(files))
	for _, p := range files.Paths() {
		f, to := files[p], realPath(root, p)
		if f.Link != "" {
			target := realPath(root, path.Join(path.Dir(p), f.Link))
			if target == to {
				continue // a linked folder already leads there
			}
			if rel, err := filepath.Rel(path.Dir(to), target); err == nil {
				f.Link = filepath.ToSlash(rel)
			}
		}
		moved[to] = f
	}
	return moved
}

// realPath follows the relative links among the folders of p, existing targets or not.
func realPath(root *os.Root, p string) string {
	const maxLinks = 40
	done, rest := ".", p
	for links := 0; links < maxLinks && !path.IsAbs(p); {
		name, after, isFolder := strings.Cut(rest, "/")
		if !isFolder {
			return path.Join(done, name)
		}
		if link, err := root.Readlink(path.Join(done, name)); err == nil && !path.IsAbs(link) {
			rest, links = link+"/"+after, links+1
		} else {
			done = path.Join(done, name)
			rest = after
		}
	}
	return p // writing it reports what is wrong
}

// scaffold runs a script where it is kept. It is the case's author's, not the
// agent's, so it may also read the cases.
func (s *Slot) scaffold(ctx context.Context, script string, env Env) error {
	if confined := s.sandbox; confined != nil {
		wider := *confined
		wider.Hidden = slices.Concat(confined.Hidden, s.forScaffolds.Hidden)
		wider.Readable = slices.Concat(confined.Readable, s.forScaffolds.Readable)
		s.sandbox = &wider
		defer func() { s.sandbox = confined }()
	}
	env = env.With()
	maps.DeleteFunc(env, func(name, _ string) bool { return strings.HasPrefix(name, "EVAL_") })
	return s.step(ctx, "the scaffold "+filepath.Base(script), "exec bash "+shell.Quote(script), env, 0)
}

func (s *Slot) step(ctx context.Context, name, script string, env Env, limit time.Duration) error {
	limit = cmp.Or(limit, StepTimeout)
	result, err := s.Shell(ctx, script, env, limit)
	if err == nil && (result.Code != 0 || result.TimedOut) {
		err = &StepError{name, result, limit}
	}
	return err
}

// WriteTree writes files below dir, creating it if need be.
func WriteTree(dir string, files spec.Tree) error {
	if len(files) == 0 {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	return errors.Join(writeTree(root, files), root.Close())
}

func writeTree(root *os.Root, files spec.Tree) error {
	for _, p := range files.Paths() {
		if err := WriteFile(root, p, files[p]); err != nil {
			return err
		}
	}
	return nil
}

// WriteFile writes one file with its folders. No link can lead it out of root.
func WriteFile(root *os.Root, name string, f spec.File) error {
	if dir := path.Dir(name); dir != "." {
		if err := root.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	if f.Link != "" {
		_ = root.Remove(name) // if something stays in the way, Symlink says so
		return root.Symlink(f.Link, name)
	}
	if info, err := root.Stat(name); err == nil && !info.Mode().IsRegular() {
		return &fs.PathError{Op: "write", Path: name, Err: errors.New("not a regular file")} // opening a pipe would block
	}
	if err := root.WriteFile(name, f.Data, 0o644); err != nil || !f.Executable {
		return err
	}
	return root.Chmod(name, 0o755)
}

// Open opens the workspace as it is now. If the agent removed it or put a link
// in its place, that is an empty workspace.
func (s *Slot) Open() (*os.Root, error) {
	if info, err := os.Lstat(s.Work); err != nil || !info.IsDir() {
		if err := errors.Join(os.RemoveAll(s.Work), os.MkdirAll(s.Work, 0o755)); err != nil {
			return nil, err
		}
	}
	return os.OpenRoot(s.Work)
}
