package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Need returns the path of a program. Without one in PATH, the test is Missing it.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(t, program+" is not in PATH")
	}
	return path
}

// Missing skips a test for lack of something that .ci/run installs, or fails it if KEEPCUT_TEST_NEED_CLIS is set.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("KEEPCUT_TEST_NEED_CLIS") != "" {
		t.Fatal(reason)
	}
	Skip(t, reason+"; .ci/run installs it")
}

// Skip skips a test, and notes that for .ci/test, since go test itself says nothing.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if notes, err := os.OpenFile(os.Getenv("KEEPCUT_TEST_SKIPS"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		test, _, _ := strings.Cut(t.Name(), "/")
		fmt.Fprintf(notes, "%s\t%s\n", reason, test)
		_ = notes.Close() // it is only a note
	}
	t.Skip(reason)
}
