package ask

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

func TestAJudgesKeyGoesToItsOwnEndpoint(t *testing.T) {
	const provider = "model_provider = 'gw'\n[model_providers.gw]\nbase_url = 'https://codex.test/v1'\n"
	shell := workspace.Env{"ANTHROPIC_API_KEY": "a", "OPENAI_API_KEY": "o", "OTHER": "x"}
	gateways := workspace.Env{"ANTHROPIC_BASE_URL": "https://a.test", "OPENAI_BASE_URL": "https://o.test/v1"}
	for name, c := range map[string]struct {
		judge    spec.Judge
		env      workspace.Env
		config   string
		url, key string
	}{
		"anthropic": {judge: spec.Judge{Via: "anthropic"}, env: gateways, url: "https://a.test/v1/messages", key: "a"},
		"openai":    {judge: spec.Judge{Via: "openai"}, env: gateways, url: "https://o.test/v1/chat/completions", key: "o"},
		"own URL":   {judge: spec.Judge{Via: "anthropic", URL: "https://own.test"}, env: gateways, url: "https://own.test/v1/messages"},
		"own key": {
			judge: spec.Judge{Via: "openai", KeyEnv: "OTHER"}, env: gateways, url: "https://api.openai.com/v1/chat/completions", key: "x",
		},
		"Codex's provider has the key": {
			judge: spec.Judge{Via: "openai"}, config: provider + "env_key = 'OPENAI_API_KEY'",
			url: "https://codex.test/v1/chat/completions", key: "o",
		},
		"Codex's provider has another": {
			judge: spec.Judge{Via: "openai"}, config: provider + "env_key = 'OTHER'", url: "https://api.openai.com/v1/chat/completions", key: "o",
		},
	} {
		home := t.TempDir()
		if err := workspace.WriteTree(home, spec.Tree{".codex/config.toml": {Data: []byte(c.config)}}); err != nil {
			t.Fatal(err)
		}
		e, route, err := Reach(c.judge, harness.Origin{Host: shell.With(c.env, workspace.Env{"HOME": home}), Dir: t.TempDir()})
		if err != nil || URL(e.Judge) != c.url || route.Endpoint != c.url || e.Key != c.key {
			t.Errorf("%s: the key %q goes to %s, named as %s: %v", name, e.Key, URL(e.Judge), route.Endpoint, err)
		}
	}
}

func TestAJudgeUsesAllProxy(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `{"content": [{"text": "`+r.Host+`"}]}`)
	}))
	defer proxy.Close()
	e, _, err := Reach(spec.Judge{Via: "anthropic", URL: "http://gateway.test"}, harness.Origin{Host: workspace.Env{"all_proxy": proxy.URL}})
	if err != nil {
		t.Fatal(err)
	}
	if answer, err := e.Ask(t.Context(), spec.Question{}); err != nil || answer.Text != "gateway.test" {
		t.Errorf("%+v, %v", answer, err)
	}
}

func TestDamagedSettingsAreNeitherSkippedNorQuoted(t *testing.T) {
	home := t.TempDir()
	if err := workspace.WriteTree(home, spec.Tree{".codex/config.toml": {Data: []byte("experimental_bearer_token = hunter")}}); err != nil {
		t.Fatal(err)
	}
	_, _, err := Reach(spec.Judge{Via: "openai"}, harness.Origin{Host: workspace.Env{"HOME": home}, Dir: t.TempDir()})
	if err == nil || !strings.Contains(err.Error(), "config.toml") || strings.Contains(err.Error(), "hunter") {
		t.Errorf("got %v", err)
	}
}
