package gemini

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

func TestToolsGoThereAndBack(t *testing.T) {
	for name, input := range map[string]string{
		"Bash": `{"command":"a && b"}`, "Skill": `{"skill":"s"}`, "Grep": `{"path":"d","pattern":"<&>"}`,
		"mcp__my_docs__look_up": `{}`, "mcp__my__look": `{}`, "mcp__mcp_x__look": `{}`, "mcp__unknown__look_up": `{}`, "web_fetch": `{}`,
	} {
		call := translate(scripted.Call{Tool: name, Input: []byte(input)}, scripted.Request{})
		if tool, back := canonical(call.Tool, call.Input, []string{"my", "my_docs", "mcp_x"}); tool != name || string(back) != input {
			t.Errorf("%s %s came back as %s %s", name, input, tool, back)
		}
	}
}

func TestPolicy(t *testing.T) {
	rules, err := policy(spec.Stage{AllowedTools: []string{"WebFetch"}, DisallowedTools: []string{"mcp__docs"}})
	if got := string(
		rules,
	); err != nil || strings.Contains(got, "web_fetch") || !strings.Contains(got, "google_web_search") ||
		!strings.Contains(got, `mcpName = "docs"`) {
		t.Errorf("%v\n%s", err, got)
	}
	if _, err := policy(spec.Stage{DisallowedTools: []string{"Read(.env)"}}); err == nil {
		t.Error("a rule that cannot be enforced was accepted")
	}
}

func TestLogin(t *testing.T) {
	host := workspace.Env{"HOME": t.TempDir(), "CLOUDSDK_CONFIG": t.TempDir()}
	if !strings.Contains(login(host).Advice, "GEMINI_API_KEY") || login(workspace.Env{"GEMINI_API_KEY": "k"}).Advice != "" {
		t.Error("advice is due just when there is no key")
	}
	file := filepath.Join(host["CLOUDSDK_CONFIG"], "application_default_credentials.json")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	host["GOOGLE_GENAI_USE_VERTEXAI"] = "true"
	route, err := New().Route(harness.Origin{Host: host, Dir: t.TempDir()})
	if err != nil || len(route.Readable) != 1 || route.Readable[0] != file {
		t.Fatalf("%v; the CLI can read %q", err, route.Readable)
	}
	l := harness.Launch{Work: filepath.Join(t.TempDir(), "w"), Host: host, Route: route}
	l.Agent.NoHooks = true
	in, err := invoke(l)
	set := string(in.HomeFiles[settingsFile].Data)
	if err != nil || route.Env[harness.GoogleCredentials] != file || !strings.Contains(set, vertexAuth) ||
		!strings.Contains(set, `"hooksConfig":{"enabled":false}`) {
		t.Errorf("%v, %v, %s", err, in.Env, set)
	}
}
