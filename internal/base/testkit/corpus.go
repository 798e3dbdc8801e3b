// Package testkit holds what the tests of several packages share.
package testkit

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Corpus returns the folder of real instruction sets and cases that lies beside
// the checkout, in ../shared/corpus. It skips the test if there is none.
func Corpus(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	Check(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	corpus := filepath.Join(filepath.Dir(dir), "shared", "corpus")
	if _, err := os.Stat(filepath.Join(corpus, "instructions")); err != nil {
		t.Skip("there is no corpus of other people's rules and cases at ../shared/corpus")
	}
	return corpus
}

// StageCorpus copies an instruction set, such as "dahlia__optique", to a
// temporary folder, with the names and links that it had in its repository.
// The folder's path has no links in it.
func StageCorpus(t testing.TB, set string) (dir string) {
	t.Helper()
	corpus := Corpus(t)
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	place := func(rel string) string {
		to := filepath.Join(dir, rel)
		Check(t, os.MkdirAll(filepath.Dir(to), 0o755))
		return to
	}
	stored := os.DirFS(filepath.Join(corpus, "instructions", set))
	Check(t, fs.WalkDir(stored, ".", func(p string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := fs.ReadFile(stored, p)
		if err != nil {
			return err
		}
		return os.WriteFile(place(strings.ReplaceAll("/"+strings.TrimSuffix(p, ".txt"), "/dot-", "/.")), data, 0o644)
	}))
	omitted, err := os.ReadFile(filepath.Join(corpus, "OMITTED.tsv"))
	Check(t, err)
	for line := range strings.Lines(string(omitted)) {
		row := strings.Split(line, "\t") // repository, path, note
		if len(row) < 3 || strings.ReplaceAll(row[0], "/", "__") != set {
			continue
		}
		if note, ok := strings.CutPrefix(row[2], "symlink to "); ok {
			Check(t, os.Symlink(strings.Fields(note)[0], place(row[1])))
		}
	}
	return dir
}

// Check ends the test at an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
