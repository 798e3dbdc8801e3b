package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
)

// PrepareTimeout limits the making of a base.
const PrepareTimeout = 30 * time.Minute

// A Base lists the repository's files that are copied into the workspace of a case with "workspace: repo".
type Base struct {
	Dir string
	// Paths are relative to Dir. Deleted files, and links that lead out of Dir, are skipped.
	Paths []string
	// Edited replaces some of those files.
	Edited spec.Tree
	// Prepare is a script to run once the files are committed, or "".
	Prepare string
	// Commit, if set, supplies the files in Paths. Dir is then only where git runs.
	Commit *Commit
}

// each visits the base's files and links, with the relative and the full path of each.
func (b Base) each(visit func(rel, from string, info fs.FileInfo) error) error {
	for _, rel := range b.Paths {
		from := filepath.Join(b.Dir, rel)
		info, err := os.Lstat(from)
		if errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() { // deleted, or a submodule
			continue
		}
		if err != nil {
			return err
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			link, _ := os.Readlink(from)
			if leadsOut(rel, link) {
				continue
			}
		}
		if err := visit(rel, from, info); err != nil {
			return err
		}
	}
	return nil
}

// Hash identifies the base's content.
func (b Base) Hash() (spec.Digest, error) {
	if b.Commit != nil {
		return spec.HashOf([]any{b.Prepare, b.Edited.Hash(), b.Commit.hash()}), nil
	}
	h := sha256.New()
	fmt.Fprintf(h, "%q %s\n", b.Prepare, b.Edited.Hash())
	err := b.each(func(rel, from string, info fs.FileInfo) error {
		link, _ := os.Readlink(from)
		fmt.Fprintf(h, "%q %q %t %d\n", rel, link, info.Mode()&0o100 != 0, info.Size())
		if !info.Mode().IsRegular() {
			return nil
		}
		f, err := os.Open(from)
		if err != nil {
			return err
		}
		_, err = io.Copy(h, f)
		return errors.Join(err, f.Close())
	})
	return spec.Digest(hex.EncodeToString(h.Sum(nil))), err
}

// Read returns the files of a base that has no Commit.
func (b Base) Read() (spec.Tree, error) {
	files := spec.Tree{}
	err := b.each(func(rel, from string, info fs.FileInfo) (err error) {
		var file spec.File
		if info.Mode().IsRegular() {
			file.Executable = info.Mode()&0o100 != 0
			file.Data, err = os.ReadFile(from)
		} else {
			file.Link, err = os.Readlink(from)
		}
		files[rel] = file
		return err
	})
	maps.Copy(files, b.Edited)
	return files, err
}

func (b Base) copyTo(dir string) error {
	if b.Commit != nil {
		return errors.Join(b.Commit.copyTo(b.Dir, dir), WriteTree(dir, b.Edited))
	}
	err := b.each(func(rel, from string, _ fs.FileInfo) error {
		if _, replaced := b.Edited[rel]; replaced {
			return nil
		}
		to := filepath.Join(dir, rel)
		if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
			return err
		}
		return cloneEntry(from, to)
	})
	return errors.Join(err, WriteTree(dir, b.Edited))
}

// BuildBase copies b into the slot's workspace as a repository with one commit.
// Trials clone it from there, so later edits to the original change none of them.
func (s *Slot) BuildBase(ctx context.Context, b Base, env Env) error {
	if err := s.Build(ctx, Layout{Git: true, Env: env}); err != nil {
		return err
	}
	if err := b.copyTo(s.Work); err != nil {
		return err
	}
	// bigFileThreshold=1 makes git write all objects into one pack, so a trial copies a few files instead of thousands.
	const commit = "git -c core.compression=1 -c core.bigFileThreshold=1 add -A -f && git commit -q --allow-empty -m 'Initial commit'"
	if err := s.runStep(ctx, "committing the repository's files", commit, env.With(fixedDates()), PrepareTimeout); err != nil {
		return err
	}
	if b.Prepare != "" {
		if err := s.runStep(ctx, "prepare", b.Prepare, env.With(fixedDates()), PrepareTimeout); err != nil {
			return err
		}
	}
	return s.installTools(ctx, b, env)
}
