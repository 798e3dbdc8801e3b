package codex

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/workspace"
)

const urlVariable = "OPENAI_BASE_URL"

func endpointVariables() []string {
	return append(harness.Network(), urlVariable, "OPENAI_ORGANIZATION", "OPENAI_PROJECT", "CODEX_CA_CERTIFICATE")
}

// providerSettings is the part of the user's config.toml that concerns the provider. It is also a Route's Settings.
type providerSettings struct {
	Model       string `toml:"model,omitempty"`
	Provider    string `toml:"model_provider,omitempty"`
	OpenAIURL   string `toml:"openai_base_url,omitempty"`
	ChatGPTURL  string `toml:"chatgpt_base_url,omitempty"`
	LoginMethod string `toml:"forced_login_method,omitempty"`
	// Tables holds the providers as the user wrote them, including keys that keepcut does not know.
	Tables map[string]map[string]any `toml:"model_providers,omitempty"`
}

// A provider is what keepcut needs to know of a table under model_providers.
type provider struct {
	URL        string            `toml:"base_url"`
	KeyEnv     string            `toml:"env_key"`
	Token      string            `toml:"experimental_bearer_token"`
	Headers    map[string]string `toml:"http_headers"`
	EnvHeaders map[string]string `toml:"env_http_headers"`
	Query      map[string]string `toml:"query_params"`
	NeedsLogin bool              `toml:"requires_openai_auth"`
	Auth       struct {
		Command string
		Args    []string
	}
	AWS struct{ Profile, Region string }
}

// route completes a route from the user's config.toml and .env.
func route(o harness.Origin, r *harness.Route) error {
	home := cmp.Or(o.Host["CODEX_HOME"], filepath.Join(o.Host["HOME"], stateDir))
	configPath := filepath.Join(home, "config.toml")
	dotenvPath := filepath.Join(home, ".env")
	data, err := harness.ReadSettings(configPath)
	if err != nil {
		return err
	}
	// The file is decoded twice: user keeps each provider's table whole, and known has the fields that keepcut reads.
	var user providerSettings
	var known struct {
		Providers map[string]provider `toml:"model_providers"`
	}
	if toml.Unmarshal(data, &user) != nil || toml.Unmarshal(data, &known) != nil {
		return harness.Malformed(configPath, "a TOML file of settings")
	}
	dotenv, err := harness.ReadDotenv(dotenvPath)
	if err != nil {
		return err
	}
	// In the CLI, .env overrides the shell, except for variables that start with CODEX_.
	maps.DeleteFunc(dotenv, func(name, _ string) bool { return strings.HasPrefix(name, "CODEX_") })

	isOpenAI := user.Provider == "" || user.Provider == "openai"
	chosen := known.Providers[user.Provider]
	// address holds where the settings send requests, in the form of a variable, for comparison with keepcut's configuration.
	address := workspace.Env{urlVariable: cmp.Or(chosen.URL, user.Provider)}
	if isOpenAI {
		address[urlVariable] = user.OpenAIURL
	}
	if o.Redirects(address, urlVariable) {
		r.LeaveBehind(configPath)
		user = providerSettings{}
		dotenv = nil
		isOpenAI = true
	}
	r.Take(dotenvPath, dotenv, slices.Concat(keys(), endpointVariables())...)
	// carry collects the settings that are passed on to each trial's CLI.
	carry := providerSettings{ChatGPTURL: user.ChatGPTURL, LoginMethod: user.LoginMethod}
	if isOpenAI {
		chooseLogin(o, r, filepath.Join(home, "auth.json"))
		if user.OpenAIURL != "" && (r.Env[urlVariable] == "" || r.Env["CODEX_API_KEY"] != "") {
			r.Take(configPath, address, urlVariable)
			carry.Model = user.Model
		}
		nameOpenAI(r.Env.With(o.Configured), user.ChatGPTURL, r)
	} else {
		r.Uses(configPath)
		carry.Model = user.Model
		carry.Provider = user.Provider
		table := user.Tables[user.Provider]
		if table != nil { // a built-in provider has none
			carry.Tables = map[string]map[string]any{user.Provider: table}
		}
		if chosen.NeedsLogin {
			chooseLogin(o, r, filepath.Join(home, "auth.json"))
		}
		delete(r.Env, urlVariable)
		if err := useProvider(o.Host.With(dotenv), o.Configured, user.Provider, chosen, table, r); err != nil {
			return err
		}
	}
	r.Settings, err = toml.Marshal(carry)
	return err
}

// chooseLogin removes from a route the variables that the CLI ignores when it has a stored login. Other programs use the
// same variables, so they may hold another account's key and another company's endpoint.
func chooseLogin(o harness.Origin, r *harness.Route, stored string) {
	// A key or an endpoint in keepcut's configuration is the user's choice for trials.
	chosen := o.Configured.Pick(append(keys(), urlVariable)...)
	if !isFile(stored) || r.Env["CODEX_API_KEY"] != "" || len(chosen) > 0 {
		return
	}
	if ignored := r.Env.Pick("OPENAI_API_KEY", urlVariable); len(ignored) > 0 {
		r.Notes = append(
			r.Notes,
			fmt.Sprintf("like codex itself, trials use your stored login and ignore %s; to pay with a key, set CODEX_API_KEY",
				strings.Join(slices.Sorted(maps.Keys(ignored)), " and ")),
		)
	}
	delete(r.Env, "OPENAI_API_KEY")
	delete(r.Env, urlVariable)
}

// nameOpenAI sets the Endpoint and the Credential of a route through the CLI's default provider.
func nameOpenAI(env workspace.Env, chatGPTURL string, r *harness.Route) {
	r.Credential = harness.KeyIn(env, keys()...)
	switch {
	case env[urlVariable] != "":
		r.Endpoint = r.Address(env[urlVariable])
	case r.Credential != "":
		r.Endpoint = "https://api.openai.com/v1"
	default:
		r.Endpoint = "OpenAI (" + r.Address(cmp.Or(chatGPTURL, "https://chatgpt.com")) + ", or https://api.openai.com for a stored key)"
	}
}

// useProvider gives a route the credentials of one provider, and no others. own holds the user's environment variables. useProvider
// also edits table so that the CLI reads the key from CODEX_API_KEY, which is hidden from the agent's commands.
func useProvider(own, configured workspace.Env, name string, p provider, table map[string]any, r *harness.Route) error {
	env := own.With(configured)
	r.Endpoint = "the provider " + name
	if p.URL != "" {
		r.Endpoint = r.Address(p.URL)
	}
	r.Secrets = slices.Concat(r.Secrets, []string{p.Token}, redact.Likely(p.Headers), redact.Likely(p.Query))
	for _, variable := range p.EnvHeaders {
		r.Env[variable] = env[variable]
		r.Secrets = append(r.Secrets, env[variable])
	}
	r.Env = r.Env.With(env.Pick("CODEX_OSS_*"))
	if p.NeedsLogin && p.KeyEnv == "" && p.Token == "" {
		r.Credential = harness.KeyIn(r.Env, keys()...)
		return nil
	}
	for _, variable := range keys() {
		delete(r.Env, variable)
	}
	r.NoStoredLogin = true
	switch {
	case p.KeyEnv != "":
		if env[p.KeyEnv] == "" {
			return fmt.Errorf("your provider %s takes its key from %s, which is not set; set it", name, p.KeyEnv)
		}
		r.Env["CODEX_API_KEY"] = env[p.KeyEnv]
		r.Credential = harness.KeyIn(env, p.KeyEnv)
	case p.Token != "":
		r.Env["CODEX_API_KEY"] = p.Token
		r.Credential = "the provider's experimental_bearer_token"
	case p.Auth.Command != "":
		args := append([]string{p.Auth.Command}, p.Auth.Args...)
		r.Helper = &harness.Helper{Name: "the auth command of the provider " + name, Args: args, Env: own, Read: readToken}
		r.Credential = "the key from the provider's auth command"
	case name == "amazon-bedrock":
		if aws, ok := table["aws"].(map[string]any); ok {
			delete(aws, "profile")
		}
		return r.UseAWS(own, env.With(workspace.Env{"AWS_PROFILE": p.AWS.Profile, "AWS_REGION": p.AWS.Region}.Pick("AWS_*")), "")
	case len(p.Headers)+len(p.EnvHeaders)+len(p.Query) > 0:
		r.Credential = "any key in the provider's headers or query"
		return nil
	default:
		return nil
	}
	// The key now reaches the CLI in CODEX_API_KEY, so the table must name no other source.
	delete(table, "auth")
	delete(table, "experimental_bearer_token")
	table["env_key"] = "CODEX_API_KEY"
	return nil
}

func readToken(output string) (workspace.Env, error) {
	token := strings.TrimSpace(output)
	if token == "" {
		return nil, errors.New("it printed no key")
	}
	return workspace.Env{"CODEX_API_KEY": token}, nil
}

// GatewayOf returns the URL to which a route sends a key, or "" if the route does not send that key to a gateway.
func GatewayOf(r harness.Route, key string) string {
	if key == "" || apiKey(r.Env) != key {
		return ""
	}
	if p := carriedProvider(r); p != nil {
		return p.URL
	}
	return r.Env[urlVariable]
}

// carriedProvider returns the provider that a route's Settings choose, or nil for the CLI's default.
func carriedProvider(r harness.Route) *provider {
	var carried struct {
		Provider  string              `toml:"model_provider"`
		Providers map[string]provider `toml:"model_providers"`
	}
	_ = toml.Unmarshal(r.Settings, &carried) // cannot fail: route wrote the settings
	if carried.Provider == "" {
		return nil
	}
	return new(carried.Providers[carried.Provider])
}
