package claude

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// keyVariables hold a login.
func keyVariables() []string {
	return []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_FOUNDRY_API_KEY",
		"CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",
	}
}

// endpointVariables say how to reach the provider.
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

// A settingsFile is the part of one of the CLI's settings files that concerns the provider.
type settingsFile struct {
	Env       map[string]scalar
	KeyHelper string `json:"apiKeyHelper"`
	AWSExport string `json:"awsCredentialExport"`

	path  string
	scope scope
}

// A scope says whose a settings file is.
type scope int

const (
	userScope scope = iota
	projectScope
	localScope
	managedScope
)

// A scalar is a variable's value, which the settings may give as a number or a boolean.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(s)) != nil {
		*s = scalar(data)
	}
	return nil
}

func (f settingsFile) env() workspace.Env {
	env := workspace.Env{}
	for name, value := range f.Env {
		env[name] = string(value)
	}
	return env
}

// readSettings returns the settings files, each outranking those before it.
func readSettings(o harness.Origin) ([]settingsFile, error) {
	managed := "/etc/claude-code"
	if runtime.GOOS == "darwin" {
		managed = "/Library/Application Support/ClaudeCode"
	}
	files := []settingsFile{
		{path: filepath.Join(cmp.Or(o.Host["CLAUDE_CONFIG_DIR"], o.Host["HOME"]), ".claude.json"), scope: userScope},
		{path: filepath.Join(configDir(o.Host), "settings.json"), scope: userScope},
		{path: filepath.Join(o.Dir, ".claude", "settings.json"), scope: projectScope},
		{path: filepath.Join(o.Dir, ".claude", "settings.local.json"), scope: localScope},
		{path: filepath.Join(managed, "managed-settings.json"), scope: managedScope},
	}
	if files[2].path == files[1].path { // the project is the home folder
		files[2].scope = userScope
	}
	for i := range files {
		data, err := harness.ReadSettings(files[i].path)
		if err == nil && strings.TrimSpace(string(data)) != "" && json.Unmarshal(data, &files[i]) != nil {
			err = harness.Malformed(files[i].path, "a JSON object of settings")
		}
		// The first file is the CLI's own state, which may be huge or half written, and which the CLI repairs.
		if err != nil && i > 0 {
			return nil, err
		}
	}
	return files, nil
}

// carried is a Route's Settings.
type carried struct {
	// KeyHelper is the repository's. The CLI runs it, inside the sandbox.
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
	if o.Redirects(settings, addressVariables()...) {
		for _, f := range files {
			if len(f.env().Pick(names...)) > 0 || f.KeyHelper != "" {
				r.LeaveBehind(f.path)
			}
		}
		files, settings = nil, nil
	}
	var (
		carry     carried
		keyHelper settingsFile
		awsExport string
	)
	// own is for the commands that run outside the sandbox.
	own := o.Host
	for _, f := range files {
		r.Take(f.path, f.env(), names...)
		if f.KeyHelper != "" {
			keyHelper = f
		}
		if f.scope == userScope {
			own = own.With(f.env())
			awsExport = cmp.Or(f.AWSExport, awsExport)
		}
		if f.scope == localScope {
			carry.Local = f.env().Pick(slices.Concat(keyVariables(), addressVariables())...)
		}
	}
	env := o.Host.With(settings, o.Configured)
	if len(env.Pick(addressVariables()...)) > 0 { // another provider has its own names for models
		r.Env = r.Env.With(env.Pick("ANTHROPIC_MODEL", "ANTHROPIC_SMALL_FAST_MODEL*"))
	}
	if usesCloud, err := connectCloud(own, env, awsExport, r); usesCloud {
		r.NoStoredLogin = true
		return err
	}
	r.Endpoint = r.Address(cmp.Or(env["ANTHROPIC_BASE_URL"], "https://api.anthropic.com"))
	r.Credential = harness.KeyIn(env, "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY")
	if keyHelper.KeyHelper != "" {
		r.Uses(keyHelper.path)
		r.NoStoredLogin = true
		r.Credential = cmp.Or(harness.KeyIn(env, "ANTHROPIC_AUTH_TOKEN"), "the key from apiKeyHelper")
		switch keyHelper.scope {
		case userScope, managedScope:
			r.Stored = helperLogin(own, keyHelper.KeyHelper)
		case projectScope, localScope:
			carry.KeyHelper = keyHelper.KeyHelper
			r.Notes = append(r.Notes, "the apiKeyHelper in "+input.Display(keyHelper.path)+
				" runs inside the sandbox; if it needs your files, move it to your own settings")
		}
	}
	r.Settings, err = json.Marshal(carry)
	return err
}

const azureAccount = "your Azure account"

// connectCloud completes a route to a cloud provider, and reports whether env chooses one.
func connectCloud(own, env workspace.Env, awsExport string, r *harness.Route) (bool, error) {
	on := func(name string) bool {
		return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(env[name]))
	}
	name := func(provider, urlVariable string) {
		r.Endpoint = provider
		if url := env[urlVariable]; url != "" {
			r.Endpoint += " at " + r.Address(url)
		}
	}
	r.Credential = cmp.Or(harness.KeyIn(env, "ANTHROPIC_AUTH_TOKEN"), "the gateway's own account")
	switch {
	case on("CLAUDE_CODE_USE_BEDROCK"):
		name("Amazon Bedrock", "ANTHROPIC_BEDROCK_BASE_URL")
		r.Env = r.Env.With(env.Pick("AWS_REGION"))
		if !on("CLAUDE_CODE_SKIP_BEDROCK_AUTH") {
			return true, r.UseAWS(own, env, awsExport)
		}
	case on("CLAUDE_CODE_USE_VERTEX"):
		name("Vertex AI", "ANTHROPIC_VERTEX_BASE_URL")
		if !on("CLAUDE_CODE_SKIP_VERTEX_AUTH") {
			r.UseGoogleCloud(own.With(r.Env))
		}
	case on("CLAUDE_CODE_USE_FOUNDRY"):
		name("Microsoft Foundry", "ANTHROPIC_FOUNDRY_BASE_URL")
		r.Credential = cmp.Or(harness.KeyIn(env, "ANTHROPIC_FOUNDRY_API_KEY"), azureAccount)
		if r.Credential == azureAccount {
			r.Notes = append(r.Notes, "a login made with az works only if writable lists ~/.azure; ANTHROPIC_FOUNDRY_API_KEY avoids that")
		}
	default:
		return false, nil
	}
	return true, nil
}

// carryOver adds to set what a launch's route carries.
func carryOver(l harness.Launch, in *harness.Invocation, set *settings) error {
	if l.Route.Stored != nil {
		set.KeyHelper = "cat " + shell.Quote(filepath.Join(l.Home, helperKeyFile))
		in.Env["CLAUDE_CODE_API_KEY_HELPER_TTL_MS"] = "1000" // the file is as fresh as the user's setting asks
	}
	azure := filepath.Join(l.Host["HOME"], ".azure")
	if _, err := os.Stat(azure); err == nil && l.Route.Credential == azureAccount {
		in.HomeFiles[".azure"] = spec.File{Link: azure}
	}
	if l.Route.Settings == nil {
		return nil
	}
	var carry carried
	if err := json.Unmarshal(l.Route.Settings, &carry); err != nil {
		return err
	}
	for name := range l.Agent.Env {
		delete(carry.Local, name)
	}
	set.KeyHelper = cmp.Or(set.KeyHelper, carry.KeyHelper)
	set.Env = workspace.Env(set.Env).With(carry.Local)
	return nil
}
