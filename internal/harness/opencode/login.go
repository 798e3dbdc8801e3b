package opencode

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/logins"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// keys are the variables of the common providers. Those that open more than a
// model, such as GITHUB_TOKEN, are left for the user to pass on.
func keys() []string {
	return []string{
		"OPENCODE_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY",
		"OPENROUTER_API_KEY", "AI_GATEWAY_API_KEY", "AZURE_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "DEEPSEEK_API_KEY", "XAI_API_KEY",
		"GROQ_API_KEY", "MISTRAL_API_KEY", "CEREBRAS_API_KEY", "TOGETHER_API_KEY", "FIREWORKS_API_KEY", "MOONSHOT_API_KEY", "ZHIPU_API_KEY",
	}
}

// authFile is where, in the data folder, the CLI stores its logins.
const authFile = "opencode/auth.json"

func dataDir(host workspace.Env) string {
	return cmp.Or(host["XDG_DATA_HOME"], filepath.Join(host["HOME"], ".local/share"))
}

// userLinks lend a trial's home the user's list of models and ripgrep.
func userLinks(host workspace.Env) spec.Tree {
	const models = "opencode/models.json"
	cache := cmp.Or(host["XDG_CACHE_HOME"], filepath.Join(host["HOME"], ".cache"))
	links := spec.Tree{}
	for name, target := range map[string]string{
		".cache/" + models:  filepath.Join(cache, models),
		".cache/" + ripgrep: filepath.Join(cache, ripgrep),
	} {
		if _, err := os.Stat(target); err == nil && filepath.IsAbs(target) {
			links[name] = spec.File{Link: target}
		}
	}
	return links
}

func login(host workspace.Env) harness.Login {
	path := filepath.Join(dataDir(host), authFile)
	var stored map[string]struct {
		Type    string
		Expires float64
	}
	if data, err := input.ReadBytes(path); err == nil {
		_ = json.Unmarshal(data, &stored) // the CLI too takes a damaged file for an empty one
	}
	// A configuration file of the user's may set up a provider that needs no other login.
	billed := len(host.Pick(append(keys(), "OPENCODE_CONFIG")...)) > 0
	if len(stored) == 0 && !billed {
		return harness.Login{Advice: "set your provider's key, such as ANTHROPIC_API_KEY or OPENAI_API_KEY, or run opencode auth login"}
	}
	if len(stored) == 0 {
		return harness.Login{}
	}
	// A key does not make the stored logins needless: it may be another provider's.
	layout := logins.Layout{Access: "access", Refresh: "refresh", Expires: "expires", Uses: servedBy}
	for provider, entry := range stored {
		if entry.Type != "oauth" {
			billed = true
		} else if entry.Expires != 0 { // GitHub Copilot's never expires, and its refresh token goes with every request
			layout.Entries = append(layout.Entries, provider)
		}
	}
	return harness.Login{Stored: &logins.Login{Source: logins.File(path), HomePath: ".local/share/" + authFile, Layout: layout}, Subscription: !billed}
}

// servedBy reports whether a model may be a provider's. With no model named, the CLI may choose any provider.
func servedBy(model, provider string) bool {
	return model == "" || strings.HasPrefix(model, provider+"/")
}
