package testkit

import (
	"os"
	"path/filepath"
	"testing"
)

// Recorded returns a CLI's stream from the testdata folder of the package under test.
func Recorded(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name+".jsonl"))
	Check(t, err)
	return string(data)
}
