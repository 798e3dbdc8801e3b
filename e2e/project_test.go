package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
)

// A project is a folder to run keepcut in, with a home and a temporary folder
// of its own. Nothing else of the test's environment but PATH gets in.
type project struct {
	t               testing.TB
	dir, home, temp string
	env             []string
}

func newProject(t testing.TB, files map[string]string) *project {
	return projectIn(t, t.TempDir(), files)
}

func projectIn(t testing.TB, dir string, files map[string]string) *project {
	p := &project{t: t, dir: dir, home: t.TempDir(), temp: t.TempDir()}
	write(t, dir, files)
	return p
}

func write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

func (p *project) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = p.dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.home, "TMPDIR=" + p.temp}, p.env...)
	return cmd
}

// exec runs a program, requires its exit code, and returns what it printed.
func (p *project) exec(code int, program string, args ...string) (stdout, stderr string) {
	p.t.Helper()
	cmd := p.command(program, args...)
	var out, log strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &log
	err := cmd.Run()
	if cmd.ProcessState.ExitCode() != code {
		p.t.Fatalf("%s %q: %v, want exit code %d\n%s\n%s", program, args, err, code, &log, &out)
	}
	return out.String(), log.String()
}

// commit makes the project a repository with everything committed.
func (p *project) commit() {
	p.t.Helper()
	p.exec(0, "sh", "-c", "git init -q && git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm start")
}

// json runs keepcut with --json and decodes its document.
func (p *project) json(code int, doc any, args ...string) {
	p.t.Helper()
	stdout, _ := p.exec(code, "keepcut", append(args, "--json")...)
	if err := json.Unmarshal([]byte(stdout), doc); err != nil {
		p.t.Fatalf("%v in:\n%s", err, stdout)
	}
}

func (p *project) result(code int, args ...string) *result.Document {
	p.t.Helper()
	var doc result.Document
	p.json(code, &doc, args...)
	return &doc
}

// A provider is a scripted model that a live run is pointed at. It keeps every request.
type provider struct {
	url      string
	mu       sync.Mutex
	requests []scripted.Request
}

// serve starts a provider. If change is not nil, it may replace each move; calls of it do not overlap.
func serve(t testing.TB, m *scripted.Model, change func(scripted.Request, spec.Move) spec.Move) *provider {
	p := &provider{}
	m.Observe = func(r scripted.Request, move spec.Move) spec.Move {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.requests = append(p.requests, r)
		if change != nil {
			return change(r, move)
		}
		return move
	}
	url, stop, err := scripted.Serve(m)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	p.url = url
	return p
}

// take returns the requests since it was last called.
func (p *provider) take() []scripted.Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := p.requests
	p.requests = nil
	return requests
}

func anyHas(requests []scripted.Request, text string) bool {
	return slices.ContainsFunc(requests, func(r scripted.Request) bool { return strings.Contains(string(r.Body), text) })
}

const dummyKey = "dummy-key-for-tests-0123456789"

// useClaude points the project's Claude Code at a provider.
func (p *project) useClaude(at *provider) {
	p.env = append(p.env, "ANTHROPIC_BASE_URL="+at.url, "ANTHROPIC_API_KEY="+dummyKey)
}

func bash(command string) spec.Move {
	input, _ := json.Marshal(map[string]string{"command": command})
	return spec.Move{Tool: "Bash", Input: input}
}

func cell(t testing.TB, doc *result.Document, name, arm string) result.Cell {
	t.Helper()
	i := slices.IndexFunc(doc.Cells, func(c result.Cell) bool { return c.Case == name && c.Arm == arm })
	if i < 0 {
		t.Fatalf("no cell for %s in %s", name, arm)
	}
	return doc.Cells[i]
}

// sayDone is a case that passes whenever the model ends by saying so.
const sayDone = "execution: {prompt: Say that you are done.}\ngraders: [{type: regex, pattern: Done}]\n"
