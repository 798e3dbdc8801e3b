package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/registry"
)

// pathWithout returns PATH without some programs. A folder that holds one is replaced
// by a folder, under scratch, of links to its other programs.
func pathWithout(scratch string, programs []string) (string, error) {
	folders := filepath.SplitList(os.Getenv("PATH"))
	for i, folder := range folders {
		holds := func(program string) bool {
			_, err := os.Lstat(filepath.Join(folder, program))
			return err == nil
		}
		if !slices.ContainsFunc(programs, holds) {
			continue
		}
		entries, err := os.ReadDir(folder)
		if err != nil {
			return "", err
		}
		folders[i], err = os.MkdirTemp(scratch, "bin")
		if err != nil {
			return "", err
		}
		for _, entry := range entries {
			if slices.Contains(programs, entry.Name()) {
				continue
			}
			if err := os.Symlink(filepath.Join(folder, entry.Name()), filepath.Join(folders[i], entry.Name())); err != nil {
				return "", err
			}
		}
	}
	return strings.Join(folders, string(filepath.ListSeparator)), nil
}

func agentPrograms() (programs []string) {
	for _, h := range registry.CLIs() {
		programs = append(programs, h.Program)
	}
	return programs
}

// withoutAgents returns a PATH in which no agent CLI is found, so that a test does the same on every machine.
func withoutAgents(t testing.TB) string {
	path, err := pathWithout(t.TempDir(), agentPrograms())
	testkit.Check(t, err)
	return path
}

// isolatedTests runs the tests. Without the integration tag, it first takes the contributor's own agent CLIs out of PATH.
type isolatedTests struct{ *testing.M }

func (m isolatedTests) Run() int {
	if testkit.IsIntegration {
		return m.M.Run()
	}
	scratch, err := os.MkdirTemp("", "keepcut-path")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	path, err := pathWithout(scratch, append(agentPrograms(), "nu"))
	if err != nil {
		panic(err)
	}
	if err := os.Setenv("PATH", path); err != nil {
		panic(err)
	}
	return m.M.Run()
}
