package gemini

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/logins"
	"github.com/keepcut/keepcut/internal/workspace"
)

// The CLI's names for the ways to log in.
const (
	keyAuth    = "gemini-api-key"
	vertexAuth = "vertex-ai"
	googleAuth = "oauth-personal"
)

// googleLoginFile is where, under its home, the CLI stores a Google login.
const googleLoginFile = ".gemini/oauth_creds.json"

func usesVertex(env workspace.Env) bool { return env["GOOGLE_GENAI_USE_VERTEXAI"] == "true" }

func login(host workspace.Env) harness.Login {
	if host["GEMINI_API_KEY"] != "" || usesVertex(host) {
		return harness.Login{}
	}
	file := filepath.Join(cmp.Or(host["GEMINI_CLI_HOME"], host["HOME"]), googleLoginFile)
	if _, err := os.Stat(file); err != nil || !filepath.IsAbs(file) {
		return harness.Login{Advice: "set GEMINI_API_KEY, or GOOGLE_GENAI_USE_VERTEXAI=true for Vertex AI, or run gemini and log in"}
	}
	layout := logins.Layout{Entries: []string{""}, Access: "access_token", Refresh: "refresh_token", Expires: "expiry_date"}
	return harness.Login{Stored: &logins.Login{Source: logins.File(file), HomePath: googleLoginFile, Layout: layout}, Subscription: true}
}
