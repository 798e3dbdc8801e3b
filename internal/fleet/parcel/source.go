package parcel

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A source is the project.Source of a parcel that is unpacked below root. A worker has no git repository, so the source
// answers questions such as "which files are tracked?" with the answers that the sending machine put in the parcel.
type source struct {
	// parcel is a copy without Files, which are on disk. The symbolic links in parcel.Earlier are rewritten to point below root.
	parcel Parcel
	root   string
	// hidden lists the paths on the worker that trials must not read.
	hidden []string
}

func newSource(parcel *Parcel, dir string, hidden []string) *source {
	s := &source{parcel: *parcel, root: sandbox.Normal(dir)[0], hidden: hidden}
	s.parcel.Files = nil
	s.parcel.Earlier = relink(parcel.Earlier, s.absolute)
	return s
}

func (s *source) absolute(path string) string { return filepath.Join(s.root, path) }

func (s *source) absoluteAll(paths []string) []string {
	var all []string
	for _, path := range paths {
		all = append(all, s.absolute(path))
	}
	return all
}

// options returns the parcel's options, with the paths and the environment of this machine.
func (s *source) options(host workspace.Env) project.Options {
	o := s.parcel.Options
	o.Dir = s.absolute(o.Dir)
	o.Paths = s.absoluteAll(o.Paths)
	o.Host = host
	o.Remote = false
	if o.SharedDir != "" {
		o.SharedDir = s.absolute(o.SharedDir)
	}
	return o
}

func (s *source) Tracked(string) ([]string, error) { return slices.Clone(s.parcel.Tracked), nil }

func (s *source) Listing(string) []string { return slices.Clone(s.parcel.Listing) }

// EmptySubmodules returns none, since the sending machine has warned of them.
func (s *source) EmptySubmodules(string) []string { return nil }

func (s *source) Commit(_, _ string) (string, error) { return s.parcel.Plan.Against.Commit, nil }

func (s *source) Snapshot(p *project.Project, _, temp string) (*project.Snapshot, error) {
	snapshot := project.NewSnapshot(p.Config.Dir, temp)
	snapshot.Paths = s.parcel.Earlier.Paths()
	dir := snapshot.Locate(p.Config.Dir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return snapshot, workspace.WriteTree(dir, s.parcel.Earlier)
}

func (s *source) Surroundings(dir string) (project.Surroundings, error) {
	return project.Surroundings{
		Top:      dir,
		Hidden:   sandbox.Normal(s.hidden...),
		Unpacked: s.root,
		Readable: s.absoluteAll(s.parcel.Carried),
	}, nil
}

// UnrunCovers returns the sending machine's answer, since a worker does not get all of the project's cases.
func (s *source) UnrunCovers(*project.Project, []instruction.Unit) (map[string]string, error) {
	return s.parcel.UnrunCovers, nil
}

// Secrets returns every likely secret, since a worker also has the keys of its server and its storage.
func (s *source) Secrets(host workspace.Env) []string { return redact.Likely(host) }
