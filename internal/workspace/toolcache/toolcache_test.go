package toolcache

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestGoCacheWritesOnlyItsFirstFolder(t *testing.T) {
	own, shared := t.TempDir(), t.TempDir()
	old, fresh := []byte{1, 2}, []byte{3, 4}
	goCache{shared}.put(goRequest{ActionID: old, OutputID: []byte{5}}, []byte("old"))
	layered := goCache{own, shared}
	layered.put(goRequest{ActionID: fresh, OutputID: []byte{6}}, []byte("fresh"))

	hit := layered.get(old)
	if data, _ := os.ReadFile(hit.DiskPath); string(data) != "old" || layered.get(fresh).Miss {
		t.Errorf("an entry is not served: %+v", hit)
	}
	if !(goCache{shared}).get(fresh).Miss {
		t.Error("a trial's entry reached the shared cache")
	}
	if err := os.Truncate(hit.DiskPath, 1); err != nil {
		t.Fatal(err)
	}
	if !layered.get(old).Miss {
		t.Error("a part of an output is served")
	}
}

func TestCargoSourcesHoldNoLogin(t *testing.T) {
	file := filepath.Join(t.TempDir(), "config.toml")
	const config = `
registry.token = "SECRET"
source.crates-io.replace-with = "closed"
source.closed.registry = "sparse+https://me:SECRET@closed.example/"
registries.open = {index = "sparse+https://open.example/", token = "SECRET"}
`
	if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	got := string(cargoSources(file))
	if strings.Contains(got, "SECRET") || strings.Contains(got, "closed") || !strings.Contains(got, "open.example") {
		t.Errorf("the trial's settings are:\n%s", got)
	}
}

func TestOutermost(t *testing.T) {
	paths := []string{"a/b/go.mod", "a/go.mod", "ab/go.mod", "c/testdata/go.mod"}
	if got := outermost(paths, "go.mod"); !slices.Equal(got, []string{"a", "ab"}) {
		t.Errorf("got %q", got)
	}
	if got := outermost(append(paths, "go.mod"), "go.mod"); !slices.Equal(got, []string{"."}) {
		t.Errorf("with a module at the top, got %q", got)
	}
}
