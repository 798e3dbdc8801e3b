package gemini

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/workspace"
)

func keyVariables() []string {
	return []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GEMINI_CLI_CUSTOM_HEADERS"}
}

func endpointVariables() []string {
	return append(harness.Network(),
		"GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "GOOGLE_GENAI_API_VERSION", "GEMINI_API_KEY_AUTH_MECHANISM",
		"GOOGLE_GENAI_USE_VERTEXAI", harness.GoogleCredentials,
		"GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "GOOGLE_CLOUD_QUOTA_PROJECT", "GOOGLE_CLOUD_LOCATION")
}

// connect completes a route from the user's .env file and chosen kind of login. The shell's variables override the file's.
func connect(o harness.Origin, r *harness.Route) error {
	home := cmp.Or(o.Host["GEMINI_CLI_HOME"], o.Host["HOME"])
	path := findDotenv(o.Dir, home)
	dotenv, err := harness.ReadDotenv(path)
	if err != nil && mentionsProvider(path) { // a .env that names no provider may be another program's, in another dialect
		return err
	}
	if o.Redirects(dotenv, "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL") {
		r.LeaveBehind(path)
		dotenv = nil
	}
	for name := range o.Host {
		delete(dotenv, name)
	}
	r.Take(path, dotenv, slices.Concat(keyVariables(), endpointVariables())...)

	settingsPath := filepath.Join(home, settingsFile)
	chosen, err := chosenLogin(settingsPath)
	switch {
	case err != nil:
		return err
	case chosen == vertexAuth:
		r.Take(settingsPath, workspace.Env{"GOOGLE_GENAI_USE_VERTEXAI": "true"}, "GOOGLE_GENAI_USE_VERTEXAI")
	case chosen == keyAuth:
		delete(r.Env, "GOOGLE_GENAI_USE_VERTEXAI")
	case chosen == googleAuth:
		preferGoogleLogin(o, r)
	}

	env := r.Env.With(o.Configured)
	if !usesVertex(env) && env["GEMINI_API_KEY"] == "" {
		r.Endpoint = "https://cloudcode-pa.googleapis.com"
		return nil
	}
	if !usesVertex(env) {
		r.Endpoint = r.Address(cmp.Or(env["GOOGLE_GEMINI_BASE_URL"], "https://generativelanguage.googleapis.com"))
		r.Credential = harness.KeyIn(env, "GEMINI_API_KEY")
		return nil
	}
	r.Endpoint = "Vertex AI"
	if url := env["GOOGLE_VERTEX_BASE_URL"]; url != "" {
		r.Endpoint += " at " + r.Address(url)
	}
	r.Credential = harness.KeyIn(env, "GOOGLE_API_KEY")
	if r.Credential == "" {
		r.UseGoogleCloud(o.Host.With(r.Env))
	}
	return nil
}

// preferGoogleLogin takes out of a route the variables that the CLI ignores when the user has chosen a Google login.
func preferGoogleLogin(o harness.Origin, r *harness.Route) {
	ignored := r.Env.Pick("GEMINI_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI")
	if len(ignored) == 0 {
		return
	}
	if login(o.Host.Pick("HOME", "GEMINI_CLI_HOME")).Stored == nil {
		r.Notes = append(r.Notes, "gemini itself is set to use a Google login, but keepcut finds none that it can use, so trials are billed")
		return
	}
	for name := range ignored {
		delete(r.Env, name)
	}
	r.Notes = append(
		r.Notes,
		"like gemini itself, trials use your Google login and no key; to pay with a key, choose that with /auth in gemini",
	)
}

// findDotenv returns the .env file that the CLI would load in dir, or "". Unlike the CLI, findDotenv looks above the project
// only inside the home folder, because anyone can write a file in a folder such as /tmp.
func findDotenv(dir, home string) string {
	dirs := []string{dir}
	for up := filepath.Dir(dir); home != "" && strings.HasPrefix(up, home+"/"); up = filepath.Dir(up) {
		dirs = append(dirs, up)
	}
	for _, dir := range append(dirs, home) {
		for _, name := range []string{".gemini/.env", ".env"} {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
				return filepath.Join(dir, name)
			}
		}
	}
	return ""
}

func mentionsProvider(path string) bool {
	data, _ := harness.ReadSettings(path) // if keepcut cannot read the file, neither can the CLI
	return strings.Contains(string(data), "GEMINI_") || strings.Contains(string(data), "GOOGLE_")
}

// chosenLogin returns the kind of login that a settings file selects, or "".
func chosenLogin(path string) (string, error) {
	data, err := harness.ReadSettings(path)
	if err != nil || len(data) == 0 {
		return "", err
	}
	var settings struct {
		Security struct{ Auth struct{ SelectedType string } }
	}
	if json.Unmarshal(harness.PlainJSON(data), &settings) != nil {
		return "", harness.Malformed(path, "a JSON object of settings")
	}
	return settings.Security.Auth.SelectedType, nil
}
