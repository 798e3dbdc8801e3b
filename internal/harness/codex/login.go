package codex

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/logins"
	"github.com/keepcut/keepcut/internal/workspace"
)

// keys are the variables that hold an API key, the one that counts first.
func keys() []string { return []string{"CODEX_API_KEY", "OPENAI_API_KEY"} }

func apiKey(env workspace.Env) string { return cmp.Or(env[keys()[0]], env[keys()[1]]) }

// connect says where the model is, and how to log in there.
func connect(l harness.Launch, in *harness.Invocation, set map[string]string) {
	env := l.Route.Env.With(l.Agent.Env)
	url := env["OPENAI_BASE_URL"]
	key := apiKey(env)
	if l.Rehearsal != "" {
		url = l.Rehearsal + "/v1"
		key = harness.DummyKey
	}
	provider := map[string]string{
		"name": quote("keepcut"), "base_url": quote(url), "wire_api": quote("responses"),
		// Six retries outlast twelve seconds of overload. A refused key gets only the stream's.
		"request_max_retries": "6", "stream_max_retries": "2",
	}
	if l.Rehearsal != "" { // a scripted fault never passes
		provider["request_max_retries"] = "2"
	}
	if key != "" {
		in.Env["CODEX_API_KEY"], provider["env_key"] = key, quote("CODEX_API_KEY")
	} else if isFile(storedLogin(l.Host)) {
		provider["requires_openai_auth"] = "true"
	}
	// The built-in provider can be redirected too, but spends seconds on trying a WebSocket first.
	if url != "" && carriedProvider(l.Route) == nil {
		set["model_provider"], set["model_providers.keepcut"] = quote("keepcut"), table(provider)
	}
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// storedLogin returns the path of the file that codex login writes.
func storedLogin(host workspace.Env) string {
	name, _ := filepath.Abs(filepath.Join(cmp.Or(host["CODEX_HOME"], filepath.Join(host["HOME"], stateDir)), "auth.json")) // "" is no file
	return name
}

func login(host workspace.Env) harness.Login {
	if apiKey(host) != "" {
		return harness.Login{}
	}
	name := storedLogin(host)
	data, err := readRegular(name, 0)
	switch {
	case err != nil && host["OPENAI_BASE_URL"] != "": // a local server may need no login
		return harness.Login{}
	case err != nil: // one in the system's keyring is tied to the user's own CODEX_HOME
		return harness.Login{Advice: "set OPENAI_API_KEY, or run: codex -c cli_auth_credentials_store=file login"}
	}
	stored := &logins.Login{Source: logins.File(name), HomePath: stateDir + "/auth.json"}
	if !isChatGPT(data) {
		return harness.Login{Stored: stored}
	}
	stored.Layout = logins.Layout{
		Entries: []string{"tokens"},
		Access:  "access_token",
		Refresh: "refresh_token",
		Beside:  []string{"last_refresh"},
	}
	return harness.Login{Stored: stored, Subscription: true}
}

// isChatGPT reports whether the CLI takes the content of auth.json for a ChatGPT login.
// A damaged file counts as one, so that no refresh token is ever copied unseen.
func isChatGPT(data []byte) bool {
	var stored struct {
		Mode string `json:"auth_mode"`
		Key  string `json:"OPENAI_API_KEY"`
	}
	_ = json.Unmarshal(data, &stored)
	return stored.Mode == "chatgpt" || stored.Mode == "" && stored.Key == ""
}
