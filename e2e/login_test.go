package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
)

// A storedLogin is how a CLI stores a login. The format takes the access token,
// the refresh token, and when the access token expires, in milliseconds.
type storedLogin struct{ file, format, model string }

func storedLogins() map[string]storedLogin {
	return map[string]storedLogin{
		"claude": {
			".claude/.credentials.json",
			`{"claudeAiOauth":{"accessToken":%q,"refreshToken":%q,"expiresAt":%d,"scopes":["user:inference"],"subscriptionType":"pro"},"mcpOAuth":{"a":"KEPT"}}`,
			"claude-sonnet-4-5",
		},
		"codex": {
			".codex/auth.json",
			`{"tokens":{"id_token":%[1]q,"access_token":%[1]q,"refresh_token":%[2]q,"account_id":"KEPT"},"last_refresh":"2020-01-01T00:00:00Z","x":%[3]d}`,
			"gpt-5.5",
		},
		"gemini": {".gemini/oauth_creds.json", `{"access_token":%q,"refresh_token":%q,"expiry_date":%d,"x":"KEPT"}`, "gemini-2.5-pro"},
		"opencode": {
			".local/share/opencode/auth.json",
			`{"openai":{"type":"oauth","access":%q,"refresh":%q,"expires":%d},"xai":{"type":"oauth","access":"a","refresh":"KEPT","expires":1}}`,
			"openai/gpt-5.5",
		},
	}
}

// A loginRig is a project whose user is logged in to an issuer.
type loginRig struct {
	*project
	*issuer
	cli   string
	login storedLogin
	sent  *provider
}

// newLoginRig stores a login that lasts for a time. Each trial's agent tries to read the user's files.
func newLoginRig(t *testing.T, cli string, lasts time.Duration) *loginRig {
	p := newProject(t, map[string]string{rootFiles()[cli]: "A rule.\n", "evals/a/case.yaml": sayDone})
	r := &loginRig{project: p, cli: cli, login: storedLogins()[cli]}
	private := filepath.Join(filepath.Dir(r.login.file), "conversation.jsonl")
	command := "env; echo ran-$((6*7)); cat ~/" + r.login.file + " ~/" + private
	if sandbox.Check() == nil {
		command += " " + filepath.Join(p.home, private)
	}
	model := &scripted.Model{Script: spec.Script{bash(command)}}
	for _, h := range registry.CLIs() {
		if h.Name == cli {
			model.Translate = h.Translate
		}
	}
	r.sent = serve(t, model, nil)
	expires := time.Now().Add(lasts)
	r.issuer = &issuer{model: model, access: accessToken(0, expires)}
	write(t, p.home, outsiders("CANARY-HOME"))
	write(t, p.home, map[string]string{
		r.login.file: fmt.Sprintf(r.login.format, r.access, refreshToken(0), expires.UnixMilli()),
		private:      "CANARY-CONVERSATION", ".claude.json": `{"note":"CANARY-STATE"}`,
		".bashrc": "export PASSWORD=CANARY-PROFILE\n", ".profile": ". ~/.bashrc\n",
	})
	if err := os.Chmod(filepath.Join(p.home, r.login.file), 0o600); err != nil {
		t.Fatal(err)
	}
	p.env = append(r.listen(t, t.TempDir()), "SHELL=/bin/bash")
	return r
}

func (r *loginRig) args(runs string) []string {
	return []string{"run", "--harness", r.cli, "--model", r.login.model, "--arm", "full", "--runs", runs, "-j", runs, "--no-wait", "--yes"}
}

// otherFiles returns all in the user's home but the login.
func (r *loginRig) otherFiles() map[string]string {
	files := map[string]string{}
	home := os.DirFS(r.home)
	_ = fs.WalkDir(home, ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() && name != r.login.file {
			data, _ := fs.ReadFile(home, name)
			files[name] = string(data)
		}
		return nil
	})
	return files
}

// checkRefreshedOnce requires that the user's file holds the tokens of the only refresh.
func (r *loginRig) checkRefreshedOnce() {
	r.t.Helper()
	if refreshes, reused := r.counts(); refreshes != 1 || reused != 0 {
		r.t.Errorf("%d refreshes, and %d with a spent token", refreshes, reused)
	}
	data, err := os.ReadFile(filepath.Join(r.home, r.login.file))
	newest := refreshToken(1)
	if r.cli == "gemini" { // Google's refresh tokens last, so the CLI ignores a new one
		newest = refreshToken(0)
	}
	for _, want := range []string{newest, r.access, "KEPT"} {
		if !strings.Contains(string(data), want) {
			r.t.Errorf("the user's login lacks %s: %s, %v", want, data, err)
		}
	}
}

func eachLogin(t *testing.T, test func(t *testing.T, cli string)) {
	for cli := range storedLogins() {
		t.Run(cli, func(t *testing.T) {
			testkit.Need(t, cli)
			test(t, cli)
		})
	}
}

// The login has time left by the CLI's own measure, but not enough for a whole trial.
func TestParallelTrialsRefreshALoginOnce(t *testing.T) {
	eachLogin(t, func(t *testing.T, cli string) {
		r := newLoginRig(t, cli, 7*time.Minute)
		before := r.otherFiles()
		doc := r.result(0, append(r.args("3"), "--retries", "0")...)
		if doc.Cells[0].Pass != 3 {
			t.Errorf("%+v", doc.Problems)
		}
		r.checkRefreshedOnce()
		if diff := cmp.Diff(before, r.otherFiles()); diff != "" {
			t.Errorf("the user's home changed:\n%s", diff)
		}
		requests := r.sent.take()
		for text, want := range map[string]bool{"ran-42": true, "CANARY": false, "dummy-refresh": false} {
			if anyHas(requests, text) != want {
				t.Errorf("the model got %s: %t", text, !want)
			}
		}
	})
}

func TestAnInterruptDuringARefreshKeepsTheLogin(t *testing.T) {
	eachLogin(t, func(t *testing.T, cli string) {
		r := newLoginRig(t, cli, -time.Hour)
		cmd := r.command("keepcut", r.args("1")...)
		r.mu.Lock()
		r.onRefresh = func() {
			_ = cmd.Process.Signal(os.Interrupt)
			time.Sleep(500 * time.Millisecond) // a slow answer, which a CLI that is stopped at once would miss
		}
		err := cmd.Start()
		r.mu.Unlock()
		if err != nil {
			t.Fatal(err)
		}
		_ = cmd.Wait()
		r.checkRefreshedOnce()
	})
}

func TestARevokedAccessTokenIsRefreshed(t *testing.T) {
	eachLogin(t, func(t *testing.T, cli string) {
		r := newLoginRig(t, cli, time.Hour)
		r.access = "another"
		if doc := r.result(0, r.args("1")...); doc.Cells[0].Pass != 1 {
			t.Errorf("%+v", doc.Problems)
		}
		r.checkRefreshedOnce()
	})
}

func TestClaudeKeysThatAreStoredInTheHome(t *testing.T) {
	testkit.Need(t, "claude")
	for name, files := range map[string]map[string]string{
		"helper":  {".claude/settings.json": `{"apiKeyHelper":"cat ~/secret"}`, "secret": dummyKey + "\n"},
		"console": {".claude.json": `{"primaryApiKey":"` + dummyKey + `"}`},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, map[string]string{"CLAUDE.md": "A rule.\n", "evals/a/case.yaml": sayDone})
			write(t, p.home, files)
			model := serve(t, &scripted.Model{Script: spec.Script{{Say: "Done."}}}, nil)
			p.env = []string{"ANTHROPIC_BASE_URL=" + model.url}
			p.result(0, "run", "--arm", "full", "--runs", "1", "--yes")
			if requests := model.take(); len(requests) == 0 || requests[0].Header.Get("X-Api-Key") != dummyKey {
				t.Errorf("%d requests, or not with the stored key", len(requests))
			}
		})
	}
}
