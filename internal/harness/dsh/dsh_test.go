package dsh

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

type values = map[string]string

// enter moves to a new folder that holds some files.
func enter(t *testing.T, files values) string {
	dir := t.TempDir()
	tree := spec.Tree{}
	for name, content := range files {
		tree[name] = spec.File{Data: []byte(content), Executable: true}
	}
	if err := workspace.WriteTree(dir, tree); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	return dir
}

func configured(t *testing.T, v values) *harness.Harness {
	t.Helper()
	h := New()
	if err := h.Configure(v); err != nil {
		t.Fatal(err)
	}
	return h
}

func TestBadSettings(t *testing.T) {
	enter(t, values{"home/file": ""})
	for want, v := range map[string]values{
		"--dsh: there is no file":        {"dsh": "./none"},
		"--dsh-home: there is no folder": {"dsh-home": "home/file"},
		"--model-patch: there is no":     {"model-patch": "none.yml"},
		"--package: there is no":         {"dsh-home": "home", "package": "./none"},
		"neither a path nor":             {"dsh-home": "home", "package": "--global"},
		"not a profile's name":           {"dsh-home": "home", "profile": "../up"},
		"add --dsh-home":                 {"profile": "mine"},
		"--package need":                 {"package": "some-plugin"},
	} {
		if err := New().Configure(v); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", v, err, want)
		}
	}
}

func TestPrepare(t *testing.T) {
	dir := enter(t, values{"home/profiles/old/package.json": "{}", "plugin/package.json": "{}"})
	for want, v := range map[string]values{
		"--profile keepcut --from-default-profile headless --dump-config;plugin --profile keepcut add " + dir + "/plugin;": {"package": "plugin"},
		"--profile headless --dump-config;": {"profile": "headless"},
		"plugin --profile old add @a/b@1;":  {"profile": "old", "package": "@a/b@1"},
		"":                                  {"profile": "old", "package": "plugin", "skip-install": "true"},
	} {
		v["dsh-home"] = "home"
		got := ""
		err := configured(t, v).Prepare(func(step harness.Preparation) error {
			got += strings.Join(step.Args, " ") + ";"
			return nil
		})
		if err != nil || got != want {
			t.Errorf("%v: ran %q, want %q: %v", v, got, want, err)
		}
	}
}

func TestVersionFollowsTheSettings(t *testing.T) {
	dir := enter(
		t,
		values{"dsh": "#!/bin/sh\necho 0.1.7\n", "a.yml": "a", "copy.yml": "a", "b.yml": "b", "home/profiles/p/package.json": "{}"},
	)
	version := func(v values) string {
		got, err := configured(t, v).Version(t.Context(), filepath.Join(dir, "dsh"))
		if err != nil || !strings.HasPrefix(got, "0.1.7") {
			t.Fatal(got, err)
		}
		return got
	}
	own := values{"dsh-home": "home", "profile": "p"}
	seen := map[string]bool{}
	for _, v := range []values{{}, {"model-patch": "a.yml"}, {"model-patch": "b.yml"}, {"dsh-home": "home"}, own} {
		seen[version(v)] = true
	}
	if len(seen) != 5 || !seen[version(values{"model-patch": "copy.yml"})] {
		t.Errorf("versions: %v", seen)
	}
	for patch, same := range map[string]bool{"# New.\n[]\n": true, "- id: a\n": false} {
		if err := os.WriteFile("home/profiles/p/"+patchFile, []byte(patch), 0o644); err != nil || seen[version(own)] != same {
			t.Errorf("with the patch %q: %v", patch, err)
		}
	}
}

func TestInvoke(t *testing.T) {
	dir := enter(
		t,
		values{"model.yml": "[]", "home/profiles/keepcut/package.json": "{}", "home/.env": "", "home/settings.yaml": "", "home/AGENTS.md": ""},
	)
	h := configured(t, values{"dsh-home": "home", "model-patch": "model.yml"})
	l := harness.Launch{Home: "/h", Setup: "/s", Sandboxed: true}
	l.Model = "other/a/b"
	l.Stage.Prompt = "-x"
	l.Agent = spec.Agent{Patch: "- off", Args: []string{"--add-dir", "/d", "--patch", "/late.yml"}, MCP: map[string]spec.Server{
		"a.b": {Command: "run", Args: []string{"x"}}, "web": {URL: "http://localhost/mcp"},
	}}
	got, err := h.Invoke(l)
	const client = `"name":"@deepseek-ai/dsh-mcp-client"`
	want := harness.Invocation{
		Args: []string{
			"--profile", "keepcut", "--patch", dir + "/model.yml", "--patch", "/s/arm.yml", "--patch", "/late.yml", "--patch", "/s/keepcut.yml",
			"--json", "--add-dir", "/d",
		},
		Stdin: "-x", Env: workspace.Env{"DSH_HOME": "/h/.dsh", "DSH_TELEMETRY_DISABLED": "1", "DSH_PERMISSION_MODE": "danger-full-access"},
		Reads: []string{dir + "/model.yml"},
		HomeFiles: spec.Tree{
			".dsh/profiles/keepcut/package.json": {Link: dir + "/home/profiles/keepcut/package.json"},
			".dsh/.env":                          {Link: dir + "/home/.env"},
		},
		SetupFiles: spec.Tree{"arm.yml": {Data: []byte("- off")}, "keepcut.yml": {Data: []byte(`[{"id":"session-title-llm","disabled":true},` +
			`{"id":"tool-web","config":{"search":false,"fetch":false}},` +
			`{"id":"agent-default-model","config":{"provider":"other","model":"a/b"}},` +
			`{"insert":[{"id":"keepcut-mcp-a_b",` + client + `,"config":{"serverName":"a_b","transport":"stdio",` +
			`"command":"run","args":["x"],"failOnStartupError":true}}]},` +
			`{"insert":[{"id":"keepcut-mcp-web",` + client + `,"config":{"serverName":"web","transport":"streamable-http",` +
			`"url":"http://localhost/mcp","failOnStartupError":true}}]}]`)}},
	}
	if d := cmp.Diff(want, got); d != "" || err != nil {
		t.Error(d, err)
	}

	l.Rehearsal = "http://localhost:1"
	l.Sandboxed = false
	got, err = h.Invoke(l)
	if err != nil || len(got.HomeFiles) != 1 || got.Env["DSH_PERMISSION_MODE"] != "" ||
		strings.Contains(strings.Join(got.Args, " "), "model.yml") ||
		!strings.Contains(string(got.SetupFiles["keepcut.yml"].Data), `"provider":"deepseek-official"`) {
		t.Errorf("rehearsal: %+v: %v", got, err)
	}
}

func TestUnsupportedIsAnError(t *testing.T) {
	enter(t, values{"model.yml": "[]"})
	for want, change := range map[string]func(*harness.Launch){
		"disallowed_tools": func(l *harness.Launch) { l.Stage.DisallowedTools = []string{"Bash"} },
		"Claude Code":      func(l *harness.Launch) { l.PluginDirs = []string{"/p"} },
		"can run code":     func(l *harness.Launch) { l.Agent = spec.Agent{NoHooks: true, Patch: "[]"} },
		"PROVIDER/m":       func(l *harness.Launch) { l.Model = "m" },
		"{{":               func(l *harness.Launch) { l.Stage.SystemPrompt = "{{x}}" },
		"system-prompt row": func(l *harness.Launch) {
			l.Stage.SystemPrompt = "x"
			l.Agent.Patch = "- id: system-prompt"
		},
		"no sse transport": func(l *harness.Launch) { l.Agent.MCP = map[string]spec.Server{"a": {Type: "sse"}} },
		"at most 32":       func(l *harness.Launch) { l.Agent.MCP = map[string]spec.Server{strings.Repeat("a", 33): {}} },
	} {
		var l harness.Launch
		change(&l)
		if _, err := configured(t, values{"model-patch": "model.yml"}).Invoke(l); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTranslate(t *testing.T) {
	for from, want := range map[string]string{
		`Bash {"command":"a && b"}`: `bash {"command":"a && b","description":"Scripted step"}`,
		`Agent {"description":"d"}`: `subagent {"description":"d"}`,
		`Skill {"skill":"s"}`:       `skill {"name":"s"}`,
		`Read {"file_path":"/a"}`:   `read {"file_path":"/a"}`,
		`mcp__a__b {}`:              `mcp__a__b {}`,
	} {
		tool, input, _ := strings.Cut(from, " ")
		if got := translate(scripted.Call{Tool: tool, Input: []byte(input)}, scripted.Request{}); got.Tool+" "+string(got.Input) != want {
			t.Errorf("%s became %s %s", from, got.Tool, got.Input)
		}
	}
}
