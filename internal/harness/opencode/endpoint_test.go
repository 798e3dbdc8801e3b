package opencode

import (
	"testing"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/workspace"
)

func TestAnthropicURL(t *testing.T) {
	for _, c := range []struct{ url, key, want string }{
		{"https://gw.test/anthropic/", "key", "https://gw.test/anthropic/v1"},
		{"https://gw.test/v1/", "key", ""},
		{"https://gw.test", "", ""},
		{"", "key", ""},
	} {
		o := harness.Origin{
			Host:       workspace.Env{"HOME": t.TempDir(), "ANTHROPIC_API_KEY": c.key},
			Configured: workspace.Env{"ANTHROPIC_BASE_URL": c.url},
		}
		if got := anthropicURL(o, providerSettings{}); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
