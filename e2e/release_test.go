package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/cmd/gendocs/manual"
	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/cli"
)

// goCaches lets a project's go command build from what this test's has, with no network.
func goCaches(t *testing.T) []string {
	t.Helper()
	out, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	build, modules, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	return []string{"GOCACHE=" + build, "GOMODCACHE=" + modules, "GOPROXY=off", "CGO_ENABLED=0"}
}

func contentOf(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// TestRelease packages a tagged copy of the source. To take seconds, it builds for this machine
// alone, and without -trimpath, which would compile every library again.
func TestRelease(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the package is for Linux")
	}
	for _, program := range []string{"goreleaser", "dpkg-deb", "man"} {
		testkit.Need(t, program)
	}
	t.Parallel()
	config := contentOf(t, "../.goreleaser.yaml")
	for whole, quick := range map[string]string{
		"[linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]": "[linux_" + runtime.GOARCH + "]",
		"[-trimpath]": "[]",
	} {
		if !strings.Contains(config, whole) {
			t.Fatalf(".goreleaser.yaml has no %s", whole)
		}
		config = strings.ReplaceAll(config, whole, quick)
	}
	source, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	p := newProject(t, map[string]string{".goreleaser.yaml": config})
	p.env = goCaches(t)
	p.exec(0, "sh", "-c", `tar -c -C "$0" --exclude testdata .gitignore LICENSE README.md go.mod go.sum cmd docs internal | tar -x`, source)
	p.commit()
	p.exec(0, "git", "tag", "v1.2.3")
	p.exec(0, "git", "remote", "add", "origin", "file://"+p.dir)
	p.exec(0, "goreleaser", "release", "--skip=publish")

	name := "keepcut_1.2.3_linux_" + runtime.GOARCH
	sums := contentOf(t, p.dir, "dist/checksums.txt")
	for _, file := range []string{name + ".deb", name + ".tar.gz"} {
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(contentOf(t, p.dir, "dist", file))), file); !strings.Contains(sums, line) {
			t.Errorf("checksums.txt lacks %s", line)
		}
	}
	user := newProject(t, nil)
	user.exec(0, "sh", "-c", `dpkg-deb -x "$0.deb" deb && mkdir tar && tar -x -C tar -f "$0.tar.gz"`, filepath.Join(p.dir, "dist", name))
	for _, program := range []string{"deb/usr/bin/keepcut", "tar/keepcut"} {
		program = filepath.Join(user.dir, program)
		if got, _ := user.exec(0, program, "--version"); got != "keepcut 1.2.3\n" {
			t.Errorf("%s --version: %q", program, got)
		}
		got, _ := user.exec(0, program, "demo")
		if lines := strings.Split(strings.TrimSpace(got), "\n"); !strings.Contains(contentOf(t, lines[len(lines)-1]), "<html") {
			t.Errorf("%s demo wrote no page:\n%s", program, got)
		}
		write(t, user.dir, map[string]string{"CLAUDE.md": "Be brief.\n"})
		if got, _ := user.exec(0, program, "audit"); !strings.Contains(got, "add about 3 tokens") {
			t.Errorf("%s audit:\n%s", program, got)
		}
	}
	if got, _ := user.exec(0, filepath.Join(user.dir, "deb/usr/bin/keepcut-fleet"), "--version"); got != "keepcut-fleet 1.2.3\n" {
		t.Errorf("keepcut-fleet --version: %q", got)
	}
	for _, file := range []string{
		"deb/usr/share/bash-completion/completions/keepcut-fleet",
		"deb/usr/share/bash-completion/completions/keepcut", "deb/usr/share/zsh/vendor-completions/_keepcut",
		"deb/usr/share/fish/vendor_completions.d/keepcut.fish", "deb/usr/share/doc/keepcut/copyright",
		"tar/completions/bash/keepcut", "tar/completions/zsh/_keepcut", "tar/completions/fish/keepcut.fish", "tar/docs/reference.md",
	} {
		if !strings.Contains(contentOf(t, user.dir, file), "keepcut") {
			t.Errorf("%s is not about keepcut", file)
		}
	}
	user.env = []string{"LANG=C.UTF-8", "MANWIDTH=200"}
	for _, cmd := range manual.Described(cli.Commands()) {
		file := strings.ReplaceAll(cmd.CommandPath(), " ", "-") + ".1.gz"
		if contentOf(t, user.dir, "tar/man", file) != contentOf(t, user.dir, "deb/usr/share/man/man1", file) {
			t.Errorf("the archive and the package differ in %s", file)
		}
		page, warnings := user.exec(0, "man", "--warnings", "-l", "tar/man/"+file)
		for _, want := range append(strings.Split(cmd.Example, "\n"), "keepcut 1.2.3", cmd.Short) {
			if !strings.Contains(page, strings.TrimSpace(want)) || warnings != "" {
				t.Errorf("%s should have %q, and no warning:\n%s%s", file, want, warnings, page)
			}
		}
	}

	// The go command finds the version by itself.
	p.env = append(p.env, "GOBIN="+user.dir)
	p.exec(0, "go", "install", "-ldflags=-s", "./cmd/keepcut")
	if got, _ := user.exec(0, filepath.Join(user.dir, "keepcut"), "--version"); got != "keepcut 1.2.3\n" {
		t.Errorf("after go install, --version: %q", got)
	}
}
