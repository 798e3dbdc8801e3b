package prune

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
	"github.com/keepcut/keepcut/internal/spec"
)

// A state is a file's content, or a link's target, with its mode.
type state struct {
	data []byte
	mode fs.FileMode
}

func (s state) isLink() bool { return s.mode&fs.ModeSymlink != 0 }

func (s state) writeTo(name string) error {
	if s.isLink() {
		return os.Symlink(string(s.data), name)
	}
	return atomicfile.Write(name, s.data, s.mode.Perm())
}

func (p *Patch) read(name string) (state, error) {
	name = filepath.Join(p.Dir, name)
	info, err := os.Lstat(name)
	if err != nil {
		return state{}, err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		link, err := os.Readlink(name)
		return state{[]byte(link), info.Mode()}, err
	}
	data, err := os.ReadFile(name)
	return state{data, info.Mode()}, err
}

// A step is a change together with the file that it applies to.
type step struct {
	Change
	before state
	after  []byte
}

// steps applies the changes in memory.
func (p *Patch) steps() ([]step, error) {
	var steps []step
	for _, c := range p.Changes {
		before, err := p.read(c.Path)
		unchanged := err == nil && spec.Hash(before.data) == c.Before
		if c.Before == "" {
			unchanged = errors.Is(err, fs.ErrNotExist)
			before.mode = 0o644
		}
		if !unchanged || !filepath.IsLocal(c.Path) {
			return nil, fmt.Errorf("%s has changed since the patch was made", c.Path)
		}
		s := step{Change: c, before: before}
		if c.Edits != nil {
			var edits []udiff.Edit
			for _, e := range c.Edits {
				edits = append(edits, udiff.Edit{Start: e.Start, End: e.End, New: string(e.New)})
			}
			s.after, err = udiff.ApplyBytes(before.data, edits)
			if err != nil || spec.Hash(s.after) != c.After {
				return nil, fmt.Errorf("the stored edits to %s are damaged", c.Path)
			}
		}
		steps = append(steps, s)
	}
	return steps, nil
}

// Stale returns the instruction files that are not as they were when the patch was made.
func (p *Patch) Stale() []string {
	var stale []string
	check := func(name string, want spec.Digest) {
		if now, err := p.read(name); err != nil || spec.Hash(now.data) != want {
			stale = append(stale, name)
		}
	}
	for name, want := range p.Inputs {
		check(name, want)
	}
	for _, c := range p.Changes {
		check(c.Path, c.Before)
	}
	slices.Sort(stale)
	return slices.Compact(stale)
}
