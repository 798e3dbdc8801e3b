package claude

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/workspace"
)

// hasKey reports whether variables alone log the CLI in.
func hasKey(env workspace.Env) bool {
	return len(env.Pick("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY")) > 0
}

func configDir(host workspace.Env) string {
	return cmp.Or(host["CLAUDE_CONFIG_DIR"], filepath.Join(host["HOME"], ".claude"))
}

// keyHelper returns the user's command that prints a key, which would be lost
// with the rest of their settings.
func keyHelper(host workspace.Env) string {
	var user struct {
		KeyHelper string `json:"apiKeyHelper"`
	}
	data, err := os.ReadFile(filepath.Join(configDir(host), "settings.json"))
	if err != nil || json.Unmarshal(data, &user) != nil {
		return ""
	}
	return user.KeyHelper
}

func login(host workspace.Env) harness.Login {
	if hasKey(host) {
		return harness.Login{Subscription: len(host.Pick("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY")) == 0}
	}
	if len(host.Pick("CLAUDE_CODE_USE_*")) > 0 {
		return harness.Login{}
	}
	if helper := keyHelper(host); helper != "" {
		return harness.Login{Stored: helperLogin(host, helper)}
	}
	if stored := accountLogin(host, runtime.GOOS); stored != nil {
		return harness.Login{Stored: stored, Subscription: true}
	}
	if consoleKey(host, runtime.GOOS) != "" {
		return harness.Login{}
	}
	return harness.Login{Advice: "set ANTHROPIC_API_KEY, or run claude and log in"}
}
