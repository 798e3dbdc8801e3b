package harness

import (
	"net/http"

	"github.com/keepcut/keepcut/internal/workspace"
)

// An API ties a CLI to its provider's HTTP API. A direct judge is a grading model that keepcut calls through that API,
// without the CLI. The judge must send the user's key only where the user's CLI would send it.
type API struct {
	// Via is the value of judge.via that selects the API.
	Via string
	// Keys are the variables that usually hold the API's key. A judge with another key ignores the CLI's settings.
	Keys []string
	// Gateway works out the destination from the user's environment and the CLI's route.
	Gateway func(o Origin, cli Route) Gateway
}

// A Gateway is where a direct judge sends its requests.
type Gateway struct {
	// URL is the base URL, or "" for the provider's own.
	URL    string
	Header http.Header
	// Env holds the judge's key, proxies and certificates.
	Env workspace.Env
	// Credential, Secrets and Sources are as in a Route. Credential is "" unless Header holds a credential.
	Credential       string
	Secrets, Sources []string
}
