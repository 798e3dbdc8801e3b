package claude

import (
	"cmp"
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

func login(host workspace.Env) harness.Login {
	if hasKey(host) {
		return harness.Login{Subscription: len(host.Pick("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY")) == 0}
	}
	if stored := accountLogin(host, runtime.GOOS); stored != nil {
		return harness.Login{Stored: stored, Subscription: true}
	}
	if consoleKey(host, runtime.GOOS) != "" {
		return harness.Login{}
	}
	return harness.Login{Advice: "set ANTHROPIC_API_KEY, or run claude and log in"}
}
