package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	// Source holds files to copy straight from a project, without committing them. It is used if there is no Base.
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
	if s.hasRepo || len(l.Source.Paths) > 0 {
		l.Files = resolveLinkedFolders(root, l.Files)
	}
	var ignored []byte
	if s.hasRepo {
		ignored, err = s.relocateTools(root, l.Base)
		if err != nil {
			return err
		}
	}
	if err := writeTree(root, l.Files); err != nil {
		return err
	}
	ignored = append(ignored, excludes(l.Files, l.Fixture)...)
	return s.runFixture(ctx, root, l, ignored)
}

// runFixture runs a layout's fixture, and makes the workspace a repository where one is needed.
// ignored holds the patterns that git must ignore.
func (s *Slot) runFixture(ctx context.Context, root *os.Root, l Layout, ignored []byte) (err error) {
	env := l.Env.With(fixedDates())
	scripted := slices.ContainsFunc(l.Fixture, func(step spec.Step) bool { return step.Run != "" || step.Script != "" })
	if scripted {
		// With the template, even a repository that a step creates ignores the instructions.
		env, err = s.withTemplate(env, ignored)
		if err != nil {
			return err
		}
	}
	if l.Base != "" {
		err = writeExcludes(filepath.Join(s.Work, ".git"), ignored)
	} else if expectsRepository(l.Fixture) {
		err = s.initRepository(ctx, env, ignored)
	}
	if err != nil {
		return err
	}
	for i, step := range l.Fixture {
		name := fmt.Sprintf("fixture step %d", i+1)
		switch {
		case step.Script != "":
			err = s.runScaffold(ctx, filepath.Join(l.Project, step.Script), env)
		case step.Run != "":
			err = s.runStep(ctx, name, step.Run, env, step.Timeout)
		default:
			err = writeStep(root, name, step)
		}
		if err != nil {
			return err
		}
	}
	if !l.Git {
		return nil
	}
	if _, err := root.Lstat(".git"); err == nil {
		return nil
	}
	if scripted { // a step may have changed git's settings
		return s.runStep(ctx, "git init", "git init -q", env, 0)
	}
	return s.initRepository(ctx, env, ignored)
}

// writeStep writes the file of a fixture step. The step's name is for the error.
func writeStep(root *os.Root, name string, step spec.Step) error {
	data := step.Data
	if data == nil {
		data = []byte(step.Content)
	}
	if err := WriteFile(root, step.Path, spec.File{Data: data, Executable: step.Executable}); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// resolveLinkedFolders returns files under their real paths, following any folder in root that is a link. Git knows the files
// only by their real paths, and such a link dangles until the files are written.
func resolveLinkedFolders(root *os.Root, files spec.Tree) spec.Tree {
	moved := make(spec.Tree, len(files))
	for _, p := range files.Paths() {
		f := files[p]
		to := realPath(root, p)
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

// realPath follows the relative links among the folders of p, even if their targets do not exist.
func realPath(root *os.Root, p string) string {
	const maxLinks = 40
	// done is the part of p that is already resolved, and rest is the part still to resolve.
	done := "."
	rest := p
	for links := 0; links < maxLinks && !path.IsAbs(p); {
		name, after, isFolder := strings.Cut(rest, "/")
		if !isFolder {
			return path.Join(done, name)
		}
		if link, err := root.Readlink(path.Join(done, name)); err == nil && !path.IsAbs(link) {
			rest = link + "/" + after
			links++
		} else {
			done = path.Join(done, name)
			rest = after
		}
	}
	return p // the write to this path will report what is wrong
}

// runScaffold runs a case's scaffold script from where it is kept. The case's author wrote the script, so unlike the agent it
// may read the cases.
func (s *Slot) runScaffold(ctx context.Context, script string, env Env) error {
	if confined := s.sandbox; confined != nil {
		wider := *confined
		wider.Hidden = slices.Concat(confined.Hidden, s.forScaffolds.Hidden)
		wider.Readable = slices.Concat(confined.Readable, s.forScaffolds.Readable)
		s.sandbox = &wider
		defer func() { s.sandbox = confined }()
	}
	env = maps.Clone(env)
	maps.DeleteFunc(env, func(name, _ string) bool { return strings.HasPrefix(name, "EVAL_") })
	return s.runStep(ctx, "the scaffold "+filepath.Base(script), "exec bash "+shell.Quote(script), env, 0)
}

// runStep runs a script in the workspace, and returns a *StepError if it fails. A limit of 0 means StepTimeout.
func (s *Slot) runStep(ctx context.Context, name, script string, env Env, limit time.Duration) error {
	limit = cmp.Or(limit, StepTimeout)
	result, err := s.Shell(ctx, script, env, limit)
	if err == nil && (result.Code != 0 || result.TimedOut) {
		err = &StepError{Step: name, Result: result, Limit: limit}
	}
	return err
}

// Open opens the workspace as it is now. If the agent removed it or put a link
// in its place, Open makes an empty workspace.
func (s *Slot) Open() (*os.Root, error) {
	if info, err := os.Lstat(s.Work); err != nil || !info.IsDir() {
		if err := errors.Join(os.RemoveAll(s.Work), os.MkdirAll(s.Work, 0o755)); err != nil {
			return nil, err
		}
	}
	return os.OpenRoot(s.Work)
}
