package harness

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/harness/logins"
	"github.com/keepcut/keepcut/internal/workspace"
)

// An Origin is the environment and the folder in which the user would start the CLI by hand. A Route is worked out from it.
type Origin struct {
	// Host is keepcut's own environment.
	Host workspace.Env
	// Dir is the project's folder.
	Dir string
	// Configured holds the variables that keepcut.yaml, the case and the arm set. They outrank all others.
	Configured workspace.Env
}

// Redirects reports whether o.Configured and settings disagree on one of the named variables.
// A key in those settings is then meant for another endpoint, and must not be used.
func (o Origin) Redirects(settings workspace.Env, names ...string) bool {
	fromSettings := settings.Pick(names...)
	configured := o.Configured.Pick(names...)
	return len(fromSettings) > 0 && len(configured) > 0 && !maps.Equal(fromSettings, fromSettings.With(configured))
}

// A Route is how a CLI reaches its provider. A trial has a fresh home, so the Route brings along what the CLI
// would find in the user's settings. A Route holds secrets: it is worked out on each machine, and never stored.
type Route struct {
	// Env holds the CLI's keys and the variables that say where to send them. An empty value switches a variable off.
	Env workspace.Env
	// Settings are the settings that are not variables, in a form that only the harness's Invoke reads.
	Settings []byte
	// Helper is nil unless a command of the user's provides credentials.
	Helper *Helper
	// Stored is a login that comes from the settings, and replaces the CLI's saved login. It is usually nil.
	Stored *logins.Login
	// Readable lists the files and folders that the CLI must be able to read, such as certificates.
	Readable []string
	// Secrets are the values to redact.
	Secrets []string
	// NoStoredLogin means that the CLI will not use the login that it has stored, and needs none.
	NoStoredLogin bool

	// Endpoint names where requests go, with no secret in it. It is "" if that is not known.
	Endpoint string
	// Credential names what the requests are signed with. It is "" for a stored login.
	Credential string
	// Sources lists the settings files that something was taken from.
	Sources []string
	// Notes tell the user which settings were not used, and why.
	Notes []string
}

// A Helper is a command that prints credentials. It runs before each start of the CLI, outside
// the sandbox and with the user's environment, since it reads files that the agent must not.
type Helper struct {
	// Name is what the user knows the command by.
	Name string
	Args []string
	// Env is the command's whole environment. It must not hold arbitrary variables from a case or from the repository.
	Env workspace.Env
	// Read turns the command's output into variables for the CLI. Its error does not quote the output.
	Read func(output string) (workspace.Env, error)
}

// Route returns how a live trial reaches its provider. It reads files, and runs nothing.
// Even with an error, the Secrets of the result are valid.
func (h *Harness) Route(o Origin) (Route, error) {
	r := Route{Env: o.Host.Pick(h.Variables()...)}
	// A key that the route will not use is still a secret.
	r.Secrets = slices.Collect(maps.Values(r.Env.Pick(h.Keys...)))
	var err error
	if h.Connect != nil {
		err = h.Connect(o, &r)
	}
	r.Secrets = slices.AppendSeq(r.Secrets, maps.Values(r.Env.Pick(h.Keys...)))
	r.Secrets = append(r.Secrets, redact.Likely(r.Env)...)
	for name, value := range r.Env {
		if strings.HasSuffix(name, "_CUSTOM_HEADERS") { // such as ANTHROPIC_CUSTOM_HEADERS
			r.Secrets = append(r.Secrets, headerSecrets(value)...)
		}
	}
	// The CLI runs in a sandbox and in another folder, so each path is made absolute and readable.
	for _, name := range slices.Concat(commonFileVariables(), h.FileVariables) {
		if value := r.Env[name]; value != "" && !filepath.IsAbs(value) {
			r.Env[name] = filepath.Join(o.Dir, value)
		}
		if path := cmp.Or(o.Configured.Pick(h.Variables()...)[name], r.Env[name]); filepath.IsAbs(path) {
			r.Readable = append(r.Readable, path)
		}
	}
	r.Secrets = append(r.Secrets, googleSecrets(r.Env[GoogleCredentials])...)
	return r, err
}

// Variables returns the names in Keys and Endpoint.
func (h *Harness) Variables() []string { return slices.Concat(h.Keys, h.Endpoint) }

// HostOn returns the user's environment, with the harness's Variables replaced by the route's.
func (h *Harness) HostOn(o Origin, r Route) workspace.Env {
	env := o.Host.With()
	for name := range env.Pick(h.Variables()...) {
		delete(env, name)
	}
	return env.With(r.Env.Pick(h.Variables()...))
}

// LoginOn returns how the CLI logs in on a route.
func (h *Harness) LoginOn(o Origin, r Route) Login {
	if h.Login == nil || r.NoStoredLogin {
		return Login{Stored: r.Stored}
	}
	// A case may choose a key or an endpoint, but not which of the user's files and commands hold a login.
	login := h.Login(h.HostOn(o, r).With(o.Configured.Pick(h.Variables()...)))
	login.Subscription = login.Subscription && r.Credential == ""
	return login
}

// commonFileVariables lists the variables that hold a path and belong to no one CLI: those of TLS and of the cloud providers.
func commonFileVariables() []string {
	return []string{"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", GoogleCredentials, "AWS_CA_BUNDLE", "AWS_WEB_IDENTITY_TOKEN_FILE"}
}

// Take copies the named variables from a settings file to r.Env, replacing any that are there.
func (r *Route) Take(source string, settings workspace.Env, names ...string) {
	taken := false
	for name, value := range settings {
		if len(workspace.Env{name: "set"}.Pick(names...)) > 0 { // Pick would skip an empty value
			r.Env[name] = value
			taken = true
		}
	}
	if taken {
		r.Uses(source)
	}
}

// Uses notes that something was taken from a settings file.
func (r *Route) Uses(source string) {
	if !slices.Contains(r.Sources, source) {
		r.Sources = append(r.Sources, source)
	}
}

// LeaveBehind notes that a settings file is not used, because keepcut's configuration names another endpoint. See Origin.Redirects.
func (r *Route) LeaveBehind(source string) {
	r.Notes = append(
		r.Notes,
		"keepcut's configuration names another endpoint than "+input.Display(source)+" does, so no key is taken from that file",
	)
}

// KeyIn describes the first of the named variables that is set, for Route.Credential. It returns "" if none is.
func KeyIn(env workspace.Env, names ...string) string {
	for _, name := range names {
		if env[name] != "" {
			return "the key in " + name
		}
	}
	return ""
}

// Address returns a URL in a form that is safe for Route.Endpoint.
// It leaves out the parts that may be secrets, and adds them to r.Secrets.
func (r *Route) Address(raw string) string {
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" {
		return "an address that is not a URL"
	}
	password, _ := u.User.Password()
	r.Secrets = append(r.Secrets, cmp.Or(password, u.User.Username()))
	query := map[string]string{}
	for name, values := range u.Query() {
		query[name] = values[0]
	}
	r.Secrets = append(r.Secrets, redact.Likely(query)...)
	// Some gateways take a token as a part of the path. No word of an API's path looks like one.
	token := regexp.MustCompile(`[A-Za-z0-9]{20,}|[0-9a-f-]{36}`)
	parts := strings.Split(strings.TrimRight(u.Path, "/"), "/")
	for i, part := range parts {
		if token.MatchString(part) {
			r.Secrets = append(r.Secrets, part)
			parts[i] = redact.Mark
		}
	}
	return u.Scheme + "://" + u.Host + strings.Join(parts, "/")
}

// headerSecrets returns the values in a list of "Name: value" that are secrets by the look of their names.
func headerSecrets(list string) []string {
	headers := map[string]string{}
	for _, line := range strings.FieldsFunc(list, func(r rune) bool { return r == '\n' || r == ',' }) {
		name, value, _ := strings.Cut(line, ":")
		headers[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return redact.Likely(headers)
}
