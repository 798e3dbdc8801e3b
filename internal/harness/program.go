package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/process"
)

// A ProgramError says why a harness's program cannot be started, and what to do about it.
type ProgramError struct{ Problem, Fix string }

func (e *ProgramError) Error() string { return e.Problem + "; " + e.Fix }

// Path returns the absolute path of the harness's program.
func (h *Harness) Path() (string, error) {
	path, err := exec.LookPath(h.Program)
	switch {
	case err == nil:
		return filepath.Abs(path)
	case h.Install != "":
		return "", &ProgramError{Problem: h.Program + " is not in PATH", Fix: "install it with: " + h.Install}
	}
	if _, statErr := os.Stat(h.Program); statErr == nil {
		return "", &ProgramError{Problem: fmt.Sprintf("harness %s: %s is not executable", h.Name, h.Program), Fix: "run chmod +x on it"}
	}
	problem := fmt.Sprintf("harness %s: %s was not found", h.Name, h.Program)
	return "", &ProgramError{Problem: problem, Fix: "correct its command in keepcut.yaml"}
}

// AskVersion runs a program with --version, in an empty home, and returns the number that it prints.
func AskVersion(ctx context.Context, path string) (string, error) {
	return AskVersionWith(ctx, path)
}

// AskVersionWith is AskVersion, and also sets each of homeVariables to the empty home.
func AskVersionWith(ctx context.Context, path string, homeVariables ...string) (string, error) {
	home, err := os.MkdirTemp("", "kc-version-")
	if err != nil {
		return "", err
	}
	defer process.RemoveAll(home) //nolint:errcheck // nothing of value is left there
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, "--version")
	cmd.Dir = home
	cmd.WaitDelay = time.Second
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + home}
	for _, name := range homeVariables {
		cmd.Env = append(cmd.Env, name+"="+home)
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s --version: %w: %.300s; reinstall it", path, err, strings.TrimSpace(string(out)))
	}
	if version := regexp.MustCompile(`\d+\.\d+\.\d+(-[\w.]+)?`).Find(out); version != nil {
		return string(version), nil
	}
	return "unknown", nil
}

// Older reports whether a version is known to be older than another.
func Older(version, than string) bool {
	var a, b [3]int
	_, errA := fmt.Sscanf(version, "%d.%d.%d", &a[0], &a[1], &a[2])
	_, errB := fmt.Sscanf(than, "%d.%d.%d", &b[0], &b[1], &b[2])
	return errA == nil && errB == nil && slices.Compare(a[:], b[:]) < 0
}

// Network lists the variables that any CLI may need to get out of a company's network.
func Network() []string {
	return []string{
		"HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "all_proxy", "no_proxy",
		"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR",
	}
}
