package dsh

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
)

// trialHome returns the profile to start, and the files of a trial's home. The home is always fresh, with links to
// the user's settings and to the files of the user's profile. The user's AGENTS.md, skills and sessions
// are not linked, so no patch can make dsh load them.
func (s *setup) trialHome(l harness.Launch) (profile string, links spec.Tree, err error) {
	if s.home == "" {
		return stockProfile, nil, nil
	}
	links = spec.Tree{}
	shared := []string{patchFile}
	if l.Rehearsal == "" {
		shared = append(shared, dotenvFile)
	}
	for _, name := range shared {
		target := filepath.Join(s.home, name)
		if _, err := os.Stat(target); err == nil {
			links[path.Join(userDir, name)] = spec.File{Link: target}
		}
	}
	if !s.hasProfile() {
		if s.pkg != "" {
			return "", nil, fmt.Errorf("the dsh profile %s does not exist yet; keepcut check, with the same flags, creates it", s.profile)
		}
		// prepare has not run, as under weigh. A new profile would be a copy of the stock profile, so use that.
		return stockProfile, links, nil
	}

	profile = s.profile
	if l.Agent.Judge {
		profile = stockProfile
	}
	for _, name := range profileEntries(os.DirFS(s.profileDir())) {
		// The manifest switches the installed plugins on. Where there is none, dsh writes the stock one.
		if name == manifestFile && l.Agent.Judge {
			continue
		}
		links[path.Join(userDir, "profiles", profile, name)] = spec.File{Link: filepath.Join(s.profileDir(), name)}
	}
	return profile, links, nil
}

// profileEntries lists what a trial needs of a profile's folder. Packages are listed one
// by one, since dsh shares its own modules only with a package that has a link of its own.
func profileEntries(profile fs.FS) []string {
	var entries []string
	for _, pattern := range []string{"*", "node_modules/[^@]*", "node_modules/@*/*"} {
		names, _ := fs.Glob(profile, pattern) // the patterns are valid
		for _, name := range names {
			// dsh writes cordis.yml anew at each start.
			if name != "cordis.yml" && name != "node_modules" && !strings.HasPrefix(path.Base(name), ".") {
				entries = append(entries, name)
			}
		}
	}
	return entries
}
