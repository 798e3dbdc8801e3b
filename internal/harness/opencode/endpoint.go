package opencode

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/workspace"
)

// carriedFile is where, in a trial's home, a Route's Settings go. The repository's configuration outranks it.
const carriedFile = ".config/opencode/opencode.json"

func endpointVariables() []string {
	return append(
		harness.Network(),
		"OPENCODE_CONFIG",
		"ANTHROPIC_BASE_URL",
		"OPENAI_BASE_URL",
		"AZURE_RESOURCE_NAME",
		"AWS_REGION",
		"GOOGLE_CLOUD_PROJECT",
		"VERTEX_LOCATION",
	)
}

// An object is JSON that is passed on as the user wrote it.
type object = map[string]any

// providerSettings holds the fields that keepcut reads from the settings that it copies into a trial.
type providerSettings struct {
	Model    string
	Provider map[string]struct {
		API     string
		Env     []string
		Options struct {
			BaseURL, Endpoint, APIKey, Profile string
			Headers                            map[string]string
		}
	}
}

// connect completes a route with the providers in the user's and the project's configuration.
func connect(o harness.Origin, r *harness.Route) error {
	merged, err := mergeProviders(o, r)
	if err != nil {
		return err
	}
	data, err := json.Marshal(merged)
	if err != nil {
		return err
	}
	var settings providerSettings
	harness.Decode(data, &settings)
	if settings.Provider["amazon-bedrock"].Options.Profile != "" { // the trial gets the profile's credentials in its place
		mergeInto(merged, object{"provider": object{"amazon-bedrock": object{"options": object{"profile": ""}}}})
	}
	if url := anthropicURL(o, settings); url != "" {
		mergeInto(merged, object{"provider": object{"anthropic": object{"options": object{"baseURL": url}}}})
	}
	if len(merged) > 0 {
		if r.Settings, err = json.Marshal(merged); err != nil {
			return err
		}
	}

	useProviders(o, settings, r)
	return nil
}

// anthropicURL returns ANTHROPIC_BASE_URL as the CLI needs it, or "" if it needs no correction.
// Claude Code adds /v1 to that variable and OpenCode does not, so one value could not serve both.
func anthropicURL(o harness.Origin, settings providerSettings) string {
	env := o.Host.With(o.Configured)
	base := strings.TrimRight(env["ANTHROPIC_BASE_URL"], "/")
	own, configured := settings.Provider["anthropic"]
	if base == "" || strings.HasSuffix(base, "/v1") || own.Options.BaseURL != "" || own.API != "" {
		return ""
	}
	if !configured && env["ANTHROPIC_API_KEY"] == "" && storedProviders(o.Host)["anthropic"] == "" {
		return "" // settings for a provider would switch it on
	}
	return base + "/v1"
}

// useProviders gives a route the credentials of every provider that is set up, and describes them
// all, because the provider is chosen later by the trial's model.
func useProviders(o harness.Origin, settings providerSettings, r *harness.Route) {
	env := o.Host.With(o.Configured)
	stored := storedProviders(o.Host)
	used := slices.Concat(slices.Collect(maps.Keys(settings.Provider)), slices.Collect(maps.Keys(stored)))
	for name, usual := range usualProviders() {
		if env[usual.key] != "" {
			used = append(used, name)
		}
	}
	if name, _, ok := strings.Cut(settings.Model, "/"); ok {
		used = append(used, name)
	}
	slices.Sort(used)
	var endpoints []string
	billed := false
	for _, name := range slices.Compact(used) {
		p := settings.Provider[name]
		usual := usualProviders()[name]
		keys := env.Pick(p.Env...)
		r.Env = r.Env.With(keys)
		r.Secrets = slices.Concat(r.Secrets, []string{p.Options.APIKey}, redact.Likely(p.Options.Headers), redact.Likely(keys))
		if len(p.Env) == 1 { // the CLI takes a provider's only variable for its key
			r.Secrets = append(r.Secrets, env[p.Env[0]])
		}
		payer := cmp.Or(stored[name], harness.KeyIn(env, append(p.Env, usual.key)...), "no key")
		if p.Options.APIKey != "" {
			payer = "the key in its options"
		}
		switch {
		case name == "amazon-bedrock":
			if err := r.UseAWS(o.Host, env.With(workspace.Env{"AWS_PROFILE": p.Options.Profile}.Pick("AWS_*")), ""); err != nil {
				r.Notes = append(r.Notes, "amazon-bedrock has no credentials: "+err.Error())
			}
			payer = r.Credential
		case strings.HasPrefix(name, "google-vertex"):
			r.UseGoogleCloud(o.Host)
			payer = r.Credential
		}
		billed = billed || payer != subscription
		address := "its own endpoint"
		if url := cmp.Or(p.Options.BaseURL, p.Options.Endpoint, p.API, env[usual.url]); url != "" {
			address = r.Address(url)
		}
		endpoints = append(endpoints, fmt.Sprintf("%s at %s (%s)", name, address, payer))
	}
	r.Endpoint = strings.Join(endpoints, " or ")
	if billed {
		r.Credential = "the provider that the model names"
	}
	// A provider that the user defines may need no login.
	r.NoStoredLogin = len(stored) == 0 && len(settings.Provider) > 0
}

// usualVariables are where the CLI looks for a built-in provider's key and URL.
type usualVariables struct{ key, url string }

func usualProviders() map[string]usualVariables {
	providers := map[string]usualVariables{
		"anthropic":      {key: "ANTHROPIC_API_KEY", url: "ANTHROPIC_BASE_URL"},
		"openai":         {key: "OPENAI_API_KEY", url: "OPENAI_BASE_URL"},
		"google":         {key: "GOOGLE_GENERATIVE_AI_API_KEY"},
		"amazon-bedrock": {key: "AWS_BEARER_TOKEN_BEDROCK"},
		"vercel":         {key: "AI_GATEWAY_API_KEY"},
		"togetherai":     {key: "TOGETHER_API_KEY"},
		"fireworks-ai":   {key: "FIREWORKS_API_KEY"},
		"moonshotai":     {key: "MOONSHOT_API_KEY"},
		"zhipuai":        {key: "ZHIPU_API_KEY"},
	}
	for _, name := range []string{"opencode", "openrouter", "azure", "deepseek", "xai", "groq", "mistral", "cerebras"} {
		providers[name] = usualVariables{key: strings.ToUpper(name) + "_API_KEY"}
	}
	return providers
}

const subscription = "your subscription"

// storedProviders describes each stored login, by its provider.
func storedProviders(host workspace.Env) map[string]string {
	var logins map[string]struct{ Type string }
	data, _ := harness.ReadSettings(filepath.Join(dataDir(host), authFile))
	_ = json.Unmarshal(data, &logins) // the CLI too takes a damaged file for an empty one
	described := map[string]string{}
	for name, login := range logins {
		described[name] = "your stored key"
		if login.Type == "oauth" {
			described[name] = subscription
		}
	}
	return described
}

// mergeProviders returns the settings about providers from every configuration file, merged in the CLI's order.
func mergeProviders(o harness.Origin, r *harness.Route) (object, error) {
	env := o.Host.With(o.Configured)
	env["HOME"] = o.Host["HOME"]
	global := filepath.Join(cmp.Or(o.Host["XDG_CONFIG_HOME"], filepath.Join(o.Host["HOME"], ".config")), "opencode")
	paths := []string{
		filepath.Join(global, "config.json"), filepath.Join(global, "opencode.json"), filepath.Join(global, "opencode.jsonc"),
		o.Host["OPENCODE_CONFIG"],
	}
	for _, name := range configFiles() {
		paths = append(paths, filepath.Join(o.Dir, name))
	}
	merged := object{}
	for _, path := range paths {
		data, err := harness.ReadSettings(path)
		if err != nil {
			return nil, err
		}
		var file object
		if len(data) > 0 && json.Unmarshal(harness.PlainJSON(data), &file) != nil {
			return nil, harness.Malformed(path, "a JSON object of settings")
		}
		maps.DeleteFunc(file, func(key string, _ any) bool {
			return !slices.Contains([]string{"provider", "model", "small_model", "enabled_providers", "disabled_providers"}, key)
		})
		if len(file) == 0 {
			continue
		}
		r.Uses(path)
		resolved, err := resolveReferences(file, filepath.Dir(path), env, r)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", input.Display(path), err)
		}
		mergeInto(merged, resolved)
	}
	return merged, nil
}

// resolveReferences replaces each {env:NAME} and {file:PATH} in the settings of a file in dir. It also adds those
// variables to the route, because a workspace may hold an unresolved copy of the file.
func resolveReferences(file object, dir string, env workspace.Env, r *harness.Route) (object, error) {
	data, err := json.Marshal(file)
	if err != nil {
		return nil, err
	}
	reference := regexp.MustCompile(`\{(env|file):([^}"]+)\}`)
	var errs []error
	data = reference.ReplaceAllFunc(data, func(text []byte) []byte {
		parts := reference.FindSubmatch(text)
		kind := string(parts[1])
		name := string(parts[2])
		value := env[name]
		if kind == "env" {
			r.Env[name] = value
		} else {
			content, err := input.ReadBytes(referredPath(name, dir, env["HOME"]))
			errs = append(errs, err)
			value = strings.TrimSpace(string(content))
		}
		quoted, _ := json.Marshal(value) // a string always has a JSON form
		return quoted[1 : len(quoted)-1]
	})
	var resolved object
	errs = append(errs, json.Unmarshal(data, &resolved))
	return resolved, errors.Join(errs...)
}

func referredPath(name, dir, home string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// mergeInto copies over into base, merging nested objects.
func mergeInto(base, over object) {
	for key, value := range over {
		inner, isObject := value.(object)
		if existing, ok := base[key].(object); ok && isObject {
			mergeInto(existing, inner)
		} else {
			base[key] = value
		}
	}
}
