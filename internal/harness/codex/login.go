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

// keys returns the variables that hold an API key, in order of precedence.
func keys() []string { return []string{"CODEX_API_KEY", "OPENAI_API_KEY"} }

func apiKey(env workspace.Env) string { return cmp.Or(env[keys()[0]], env[keys()[1]]) }

// connect adds the model's endpoint and the login to an invocation and its settings.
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
		// Six request retries outlast twelve seconds of overload. A rejected key is retried only stream_max_retries times.
		"request_max_retries": "6", "stream_max_retries": "2",
	}
	if l.Rehearsal != "" { // a scripted fault never clears, so more retries would only waste time
		provider["request_max_retries"] = "2"
	}
	if key != "" {
		in.Env["CODEX_API_KEY"] = key
		provider["env_key"] = quote("CODEX_API_KEY")
	} else if isFile(storedLogin(l.Host)) {
		provider["requires_openai_auth"] = "true"
	}
	// Define a new provider. The built-in one could be redirected, but it first spends seconds trying a WebSocket.
	if url != "" && carriedProvider(l.Route) == nil {
		set["model_provider"] = quote("keepcut")
		set["model_providers.keepcut"] = table(provider)
	}
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// storedLogin returns the path of the file that codex login writes.
func storedLogin(host workspace.Env) string {
	home := cmp.Or(host["CODEX_HOME"], filepath.Join(host["HOME"], stateDir))
	name, _ := filepath.Abs(filepath.Join(home, "auth.json")) // on an error, "" reads as a missing file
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
	case err != nil: // a login in the system's keyring works only with the user's own CODEX_HOME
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

// isChatGPT reports whether the CLI treats the content of auth.json as a ChatGPT login. A damaged file counts as a
// ChatGPT login, so that a refresh token in the file is never copied unnoticed.
func isChatGPT(data []byte) bool {
	var stored struct {
		Mode string `json:"auth_mode"`
		Key  string `json:"OPENAI_API_KEY"`
	}
	_ = json.Unmarshal(data, &stored)
	return stored.Mode == "chatgpt" || stored.Mode == "" && stored.Key == ""
}
