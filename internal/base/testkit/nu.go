package testkit

import (
	"path/filepath"
	"testing"
)

// NeedNu is Need for Nushell. For npm's package it returns the binary itself, which starts much sooner than its wrapper.
func NeedNu(t testing.TB) string {
	t.Helper()
	nu := Need(t, "nu")
	wrapper, err := filepath.EvalSymlinks(nu)
	Check(t, err)
	if filepath.Ext(wrapper) == ".js" {
		modules := filepath.Dir(filepath.Dir(filepath.Dir(wrapper)))
		if found, _ := filepath.Glob(filepath.Join(modules, "@nushell", "*", "bin", "nu")); len(found) == 1 {
			return found[0]
		}
	}
	return nu
}
