//go:build unix

package e2e

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/spec"
)

// toolchainProject returns a project for a parallel test that needs a program and the sandbox.
func toolchainProject(t *testing.T, program string, files map[string]string) *project {
	t.Helper()
	testkit.Need(t, program)
	if err := sandbox.Check(); err != nil {
		t.Skip(err.Error())
	}
	t.Parallel()
	return newProject(t, files)
}

// fixTwice runs two trials in one slot. In each the agent must see the tests fail, change "+ 1" to "+ 2"
// in the file source, and see them pass, as a grader must too. The script first runs before that.
func (p *project) fixTwice(source, first, test string) {
	p.t.Helper()
	agent := fmt.Sprintf(`#!/bin/sh
set -ex
%[1]s
if %[2]s; then exit 1; fi
sed 's/+ 1/+ 2/' %[3]s > "$TMPDIR/fixed"
cat "$TMPDIR/fixed" > %[3]s
%[2]s
test "$(git status --porcelain)" = " M %[3]s"
`, first, test, source)
	write(p.t, p.dir, map[string]string{
		"agent.sh":            agent,
		"keepcut.yaml":        "harness: own\nharnesses: {own: {command: [./agent.sh], stream: text}}\n",
		"evals/fix/case.yaml": fmt.Sprintf("workspace: repo\nexecution: {prompt: Fix it.}\ngraders: [{type: command, run: %q}]\n", test),
	})
	p.commit()
	records, all := traces(p.t, p.result(0, "run", "--yes", "--runs", "2", "--arm", "full", "-j", "1"))
	if len(records) != 2 {
		p.t.Fatalf("%d trials, want 2", len(records))
	}
	for i, record := range records {
		if record.Outcome != spec.Pass {
			p.t.Errorf("trial %d is %s: %s\n%s\n%+v", i+1, record.Outcome, all[i].Message, all[i].Reply, record.Findings)
		}
	}
	if changed, _ := p.exec(0, "git", "status", "--porcelain", "--untracked-files=no"); changed != "" {
		p.t.Errorf("the repository changed: %s", changed)
	}
}

func TestGoInTheSandbox(t *testing.T) {
	p := toolchainProject(t, "go", map[string]string{
		"go.mod":      "module sum\n\ngo 1.24\n\nrequire example.com/two v1.0.0\n",
		"sum.go":      "package sum\n\nimport \"example.com/two\"\n\nfunc Four() int { return two.Two() + 1 }\n",
		"sum_test.go": "package sum\n\nimport \"testing\"\n\nfunc TestFour(t *testing.T) { if Four() != 4 { t.Fail() } }\n",
	})
	proxy := t.TempDir()
	write(t, proxy, map[string]string{
		"example.com/two/@v/v1.0.0.mod": "module example.com/two\n",
		"example.com/two@v1.0.0/go.mod": "module example.com/two\n",
		"example.com/two@v1.0.0/two.go": "package two\n\nfunc Two() int { return 2 }\n",
	})
	p.exec(0, "git", "-C", proxy, "init", "-q")
	p.exec(0, "git", "-C", proxy, "add", ".")
	p.exec(0, "sh", "-c", `cd "$0" && git archive -o example.com/two/@v/v1.0.0.zip --prefix example.com/two@v1.0.0/ \
		"$(git write-tree):example.com/two@v1.0.0"`, proxy)
	// This test's own build cache stands for the user's: it has the standard library.
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	p.env = []string{"GOCACHE=" + strings.TrimSpace(string(cache)), "CGO_ENABLED=0"}
	p.exec(0, "env", "GOPROXY=file://"+proxy, "GOSUMDB=off", "GOFLAGS=-modcacherw", "go", "mod", "tidy")
	p.exec(1, "go", "test")

	// Nothing is left to compile at the start, and yet no trial finds what the one before it compiled.
	p.fixTwice("sum.go", `
if go test -x 2>&1 | grep '/compile '; then exit 1; fi
if touch "$GOMODCACHE/new"; then exit 1; fi
test -d ../warm
if touch ../warm/new; then exit 1; fi
cp sum.go "$TMPDIR/was"
echo 'var Other = 1' >> sum.go
go build -x 2>&1 | grep '/compile '
cp "$TMPDIR/was" sum.go`, "go test ./...")
}

func TestNpmInTheSandbox(t *testing.T) {
	p := toolchainProject(t, "npm", map[string]string{
		".gitignore":                "node_modules\npackage-lock.json\n",
		"package.json":              `{"workspaces": ["packages/*"], "scripts": {"test": "check"}}`,
		"packages/sum/package.json": `{"name": "sum", "version": "1.0.0"}`,
		"packages/sum/index.js":     "module.exports = 2 + 1\n",
	})
	library := t.TempDir()
	write(t, library, map[string]string{
		"package.json": `{"name": "check", "version": "1.0.0", "bin": "check.js"}`,
		"check.js":     "#!/usr/bin/env node\nrequire('assert').equal(require('sum'), 4)\n",
	})
	p.exec(0, "npm", "install", "--offline", "--no-audit", "--no-save", "--install-links", library)
	write(t, p.dir, map[string]string{"node_modules/.cache/bundle.js": "a value from .env"})
	p.fixTwice("packages/sum/index.js", `
test ! -e node_modules/.cache
test ! -e node_modules/check/left
touch node_modules/check/left`, "npm test")
	if _, err := os.Stat(filepath.Join(p.dir, "node_modules/check/left")); err == nil {
		t.Error("a trial wrote to the user's node_modules")
	}
}

const poolTest = `
import multiprocessing
import four

def test_four():
    with multiprocessing.Pool(2) as pool:
        assert pool.apply(four.four) == 4
`

func TestPytestInTheSandbox(t *testing.T) {
	p := toolchainProject(t, "pytest", map[string]string{
		".gitignore":   "__pycache__\n",
		"four.py":      "def four(): return 2 + 1\n",
		"test_four.py": poolTest,
	})
	p.fixTwice("four.py", "", "pytest -q")
}

// An editable install must import the agent's code, and not the code that it was installed from.
func TestVirtualenvInTheSandbox(t *testing.T) {
	p := toolchainProject(t, "pytest", map[string]string{
		".gitignore":         "__pycache__\n/.venv\n",
		"src/four.py":        "def four(): return 2 + 1\n",
		"tests/test_four.py": poolTest,
	})
	p.exec(0, "sh", "-ec", `
here=$(pwd -P)
python3 -m venv --without-pip --system-site-packages "$here/.venv"
echo "$here/src" > "$(echo .venv/lib/*/site-packages)/__editable__.four.pth"
printf '#!%s\nimport pytest\nraise SystemExit(pytest.main())\n' "$here/.venv/bin/python" > .venv/bin/pytest
chmod +x .venv/bin/pytest`)
	p.fixTwice("src/four.py", `test "$(command -v pytest)" = "$PWD/.venv/bin/pytest"`, "pytest -q")
}

func TestCargoInTheSandbox(t *testing.T) {
	p := toolchainProject(t, "cargo", map[string]string{
		".gitignore":  "/target\nCargo.lock\n",
		"Cargo.toml":  "[package]\nname = 'sum'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\ntwo = '1'\n",
		"src/main.rs": "fn main() {}\n#[test]\nfn four() { assert_eq!(two::two() + 1, 4) }\n",
	})
	registry := t.TempDir()
	server := httptest.NewServer(http.FileServer(http.Dir(registry)))
	defer server.Close()
	write(t, registry, map[string]string{
		"config.json":          fmt.Sprintf(`{"dl": "%s/{crate}.crate"}`, server.URL),
		"two-1.0.0/Cargo.toml": "[package]\nname = 'two'\nversion = '1.0.0'\nedition = '2021'\n",
		"two-1.0.0/src/lib.rs": "pub fn two() -> i32 { 2 }\n",
	})
	crate, _ := p.exec(0, "tar", "-czf", "-", "-C", registry, "two-1.0.0")
	const entry = `{"name": "two", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%x"}`
	write(t, registry, map[string]string{"two.crate": crate, "3/t/two": fmt.Sprintf(entry, sha256.Sum256([]byte(crate)))})
	const mirror = "[source.crates-io]\nreplace-with = 'mirror'\n[registries.mirror]\nindex = 'sparse+%s/'\ntoken = 'CANARY'\n"
	write(t, p.home, map[string]string{".cargo/config.toml": fmt.Sprintf(mirror, server.URL)})
	p.env = []string{"RUSTUP_HOME=" + cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup"))}
	if out, err := p.command("cargo", "--version").CombinedOutput(); err != nil {
		t.Fatal("cargo does not start (is RUSTUP_HOME set?): " + strings.TrimSpace(string(out)))
	}
	p.exec(0, "cargo", "fetch")
	server.Close()

	p.fixTwice("src/main.rs", `
if cargo test 2>&1 | grep Compiling; then exit 1; fi
if grep CANARY "$CARGO_HOME/config.toml" `+p.home+`/.cargo/config.toml; then exit 1; fi
cd "$CARGO_HOME"/registry/src/*/two-1.0.0
if touch new; then exit 1; fi
cd -
cargo build
target/debug/sum`, "cargo test")
}
