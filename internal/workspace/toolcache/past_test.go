package toolcache

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestWithholdKeepsOnlyAModuleCacheWithoutTheRepository(t *testing.T) {
	for cached, isKept := range map[string]bool{"example.com/other@v1.0.0": true, "example.com/!shop@v2.0.0": false} {
		repository, modules := t.TempDir(), t.TempDir()
		if err := os.WriteFile(filepath.Join(repository, "go.mod"), []byte("module example.com/Shop\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		if err := os.MkdirAll(filepath.Join(modules, cached), 0o755); err != nil {
			t.Fatal(err)
		}
		caches := Find(map[string]string{"HOME": t.TempDir(), "GOMODCACHE": modules, "GOCACHE": t.TempDir()}, []string{"go.mod"})
		caches.Withhold(repository)
		var want []string
		if isKept {
			want = []string{modules}
		}
		if got := caches.Readable(); !slices.Equal(got, want) {
			t.Errorf("with %s in the cache, trials can read %q, want %q", cached, got, want)
		}
	}
}
