package claude

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// keyVariables lists the variables that hold a login.
func keyVariables() []string {
	return []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_FOUNDRY_API_KEY",
		"CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",
	}
}

// endpointVariables lists the variables that say how to reach the provider.
func endpointVariables() []string {
	return append(harness.Network(),
		"ANTHROPIC_BASE_URL", "ANTHROPIC_BEDROCK_*", "ANTHROPIC_VERTEX_*", "ANTHROPIC_FOUNDRY_*", "ANTHROPIC_DEFAULT_*",
		"CLAUDE_CODE_USE_*", "CLAUDE_CODE_SKIP_*", "CLOUD_ML_REGION", "VERTEX_REGION_*", "API_TIMEOUT_MS",
		"CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY", "CLAUDE_CODE_CERT_STORE", "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS")
}

// addressVariables are the endpointVariables that choose who gets the key.
func addressVariables() []string {
	return []string{
		"ANTHROPIC_BASE_URL", "ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL", "ANTHROPIC_FOUNDRY_BASE_URL",
		"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY",
	}
}

// routeSettings is what this adapter keeps in Route.Settings.
type routeSettings struct {
	// KeyHelper is the repository's apiKeyHelper. The CLI runs it inside the sandbox.
	KeyHelper string
	// Local holds the variables from settings.local.json, which outrank the settings.json in a workspace.
	Local workspace.Env
}

// connect completes a route from the CLI's settings, whose variables outrank the shell's.
func connect(o harness.Origin, r *harness.Route) error {
	files, err := readSettings(o)
	if err != nil {
		return err
	}
	names := slices.Concat(keyVariables(), endpointVariables())
	var settings workspace.Env
	for _, f := range files {
		settings = settings.With(f.env())
	}
	// If keepcut's configuration names another endpoint, the keys in the settings are not meant for it, so no file is used.
	if o.Redirects(settings, addressVariables()...) {
		for _, f := range files {
			if len(f.env().Pick(names...)) > 0 || f.KeyHelper != "" {
				r.LeaveBehind(f.path)
			}
		}
		files = nil
		settings = nil
	}
	var (
		extra     routeSettings
		keyHelper settingsFile
		awsExport string
	)
	// userEnv takes nothing from the repository's settings, since it is for commands that run outside the sandbox.
	userEnv := o.Host
	for _, f := range files {
		r.Take(f.path, f.env(), names...)
		if f.KeyHelper != "" {
			keyHelper = f
		}
		if f.scope == userScope {
			userEnv = userEnv.With(f.env())
			awsExport = cmp.Or(f.AWSExport, awsExport)
		}
		if f.scope == localScope {
			extra.Local = f.env().Pick(slices.Concat(keyVariables(), addressVariables())...)
		}
	}
	env := o.Host.With(settings, o.Configured)
	if len(env.Pick(addressVariables()...)) > 0 { // another provider has its own names for models
		r.Env = r.Env.With(env.Pick("ANTHROPIC_MODEL", "ANTHROPIC_SMALL_FAST_MODEL*"))
	}
	usesCloud, err := connectCloud(userEnv, env, awsExport, r)
	if usesCloud {
		r.NoStoredLogin = true
		return err
	}
	r.Endpoint = r.Address(cmp.Or(env["ANTHROPIC_BASE_URL"], "https://api.anthropic.com"))
	r.Credential = harness.KeyIn(env, "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY")
	// apiKeyHelper is a command that prints a key. keepcut runs the user's own helper outside the sandbox.
	// A helper from the repository is not trusted, so the CLI runs that one inside.
	if keyHelper.KeyHelper != "" {
		r.Uses(keyHelper.path)
		r.NoStoredLogin = true
		r.Credential = cmp.Or(harness.KeyIn(env, "ANTHROPIC_AUTH_TOKEN"), "the key from apiKeyHelper")
		switch keyHelper.scope {
		case userScope, managedScope:
			r.Stored = helperLogin(userEnv, keyHelper.KeyHelper)
		case projectScope, localScope:
			extra.KeyHelper = keyHelper.KeyHelper
			r.Notes = append(r.Notes, "the apiKeyHelper in "+input.Display(keyHelper.path)+
				" runs inside the sandbox; if it needs your files, move it to your own settings")
		}
	}
	r.Settings, err = json.Marshal(extra)
	return err
}

const azureAccount = "your Azure account"

// connectCloud completes a route to a cloud provider, and reports whether env chooses one.
func connectCloud(userEnv, env workspace.Env, awsExport string, r *harness.Route) (bool, error) {
	isOn := func(name string) bool {
		return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(env[name]))
	}
	setEndpoint := func(provider, urlVariable string) {
		r.Endpoint = provider
		if url := env[urlVariable]; url != "" {
			r.Endpoint += " at " + r.Address(url)
		}
	}
	r.Credential = cmp.Or(harness.KeyIn(env, "ANTHROPIC_AUTH_TOKEN"), "the gateway's own account")
	switch {
	case isOn("CLAUDE_CODE_USE_BEDROCK"):
		setEndpoint("Amazon Bedrock", "ANTHROPIC_BEDROCK_BASE_URL")
		r.Env = r.Env.With(env.Pick("AWS_REGION"))
		if !isOn("CLAUDE_CODE_SKIP_BEDROCK_AUTH") {
			return true, r.UseAWS(userEnv, env, awsExport)
		}
	case isOn("CLAUDE_CODE_USE_VERTEX"):
		setEndpoint("Vertex AI", "ANTHROPIC_VERTEX_BASE_URL")
		if !isOn("CLAUDE_CODE_SKIP_VERTEX_AUTH") {
			r.UseGoogleCloud(userEnv.With(r.Env))
		}
	case isOn("CLAUDE_CODE_USE_FOUNDRY"):
		setEndpoint("Microsoft Foundry", "ANTHROPIC_FOUNDRY_BASE_URL")
		r.Credential = cmp.Or(harness.KeyIn(env, "ANTHROPIC_FOUNDRY_API_KEY"), azureAccount)
		if r.Credential == azureAccount {
			r.Notes = append(r.Notes, "a login made with az works only if writable lists ~/.azure; ANTHROPIC_FOUNDRY_API_KEY avoids that")
		}
	default:
		return false, nil
	}
	return true, nil
}

// applyRoute adds the login and the settings of a launch's route to in and set.
func applyRoute(l harness.Launch, in *harness.Invocation, set *settings) error {
	if l.Route.Stored != nil {
		set.KeyHelper = "cat " + shell.Quote(filepath.Join(l.Home, helperKeyFile))
		in.Env["CLAUDE_CODE_API_KEY_HELPER_TTL_MS"] = "1000" // reread the file often; keepcut renews it as often as the user's setting asks
	}
	azure := filepath.Join(l.Host["HOME"], ".azure")
	if _, err := os.Stat(azure); err == nil && l.Route.Credential == azureAccount {
		in.HomeFiles[".azure"] = spec.File{Link: azure}
	}
	if l.Route.Settings == nil {
		return nil
	}
	var extra routeSettings
	if err := json.Unmarshal(l.Route.Settings, &extra); err != nil {
		return err
	}
	// A variable that keepcut's configuration sets outranks the one in settings.local.json.
	for name := range l.Agent.Env {
		delete(extra.Local, name)
	}
	set.KeyHelper = cmp.Or(set.KeyHelper, extra.KeyHelper)
	set.Env = workspace.Env(set.Env).With(extra.Local)
	return nil
}
