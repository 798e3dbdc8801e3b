package testkit

import (
	"os/exec"
	"testing"
)

// Integration skips a test unless the build tag "integration" is set.
func Integration(t testing.TB) {
	t.Helper()
	if !IsIntegration {
		t.Skip("this test runs with -tags integration; see CONTRIBUTING.md")
	}
}

// Need marks an integration test that needs a program, and returns the program's path.
// A missing program is a failure. Without the build tag the test is skipped, whatever is in PATH.
func Need(t testing.TB, program string) string {
	t.Helper()
	Integration(t)
	path, err := exec.LookPath(program)
	if err != nil {
		t.Fatalf("%s is not in PATH; .ci/run installs it", program)
	}
	return path
}
