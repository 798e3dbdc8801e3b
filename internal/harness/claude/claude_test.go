package claude

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/workspace"
)

func TestInvokeStaysOutOfTheRealHome(t *testing.T) {
	config := t.TempDir()
	if err := os.WriteFile(
		filepath.Join(config, "settings.json"),
		[]byte(`{"apiKeyHelper":"print-key","language":"Welsh"}`),
		0o644,
	); err != nil {
		t.Fatal(err)
	}
	host := workspace.Env{"HOME": "/home/u", "CLAUDE_CONFIG_DIR": config}
	route, err := New().Route(harness.Origin{Host: host, Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		launch harness.Launch
		helper bool
		key    string
	}{
		"key helper": {harness.Launch{Host: host, Route: route}, true, ""},
		"key":        {harness.Launch{Host: host, Route: harness.Route{Env: workspace.Env{"ANTHROPIC_API_KEY": "dummy"}}}, false, ""},
		"rehearsal":  {harness.Launch{Host: host, Rehearsal: "http://127.0.0.1:1"}, false, harness.DummyKey},
	} {
		c.launch.Work = "/slot/project"
		in, err := invoke(c.launch)
		set := string(in.SetupFiles["settings.json"].Data)
		if err != nil || in.Env["HOME"] != "" || in.Env["ANTHROPIC_API_KEY"] != c.key {
			t.Errorf("%s: environment %v, error %v", name, in.Env, err)
		}
		if strings.Contains(set, helperKeyFile) != c.helper || strings.Contains(set, "Welsh") ||
			!strings.Contains(set, `"/slot/CLAUDE.md"`) || !strings.Contains(set, `"/.claude/**"`) || strings.Contains(set, "/project") {
			t.Errorf("%s: settings %s", name, set)
		}
	}
}
