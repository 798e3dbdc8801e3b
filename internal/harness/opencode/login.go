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

// keys returns the key variables of the common providers. Variables that give access to more than a
// model, such as GITHUB_TOKEN, are left for the user to pass on explicitly.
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

// userLinks returns links, for a trial's home, to the user's cached list of models and copy of ripgrep.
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
	// The stored logins are copied even if a key is set, because the key may be for another provider.
	layout := logins.Layout{Access: "access", Refresh: "refresh", Expires: "expires", Uses: servedBy}
	for provider, entry := range stored {
		if entry.Type != "oauth" {
			billed = true
		} else if entry.Expires != 0 { // GitHub Copilot's login never expires, and sends its refresh token with every request
			layout.Entries = append(layout.Entries, provider)
		}
	}
	file := &logins.Login{Source: logins.File(path), HomePath: ".local/share/" + authFile, Layout: layout}
	return harness.Login{Stored: file, Subscription: !billed}
}

// servedBy reports whether a provider may serve a model. If no model is named, the CLI may choose any provider.
func servedBy(model, provider string) bool {
	return model == "" || strings.HasPrefix(model, provider+"/")
}
