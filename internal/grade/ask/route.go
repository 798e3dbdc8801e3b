package ask

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/claude"
	"github.com/keepcut/keepcut/internal/harness/codex"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Reach returns the endpoint of a direct judge, and a description of its route. Unless the judge has a URL
// of its own, the provider's usual key goes where the user's variables and the provider's CLI would send it.
// The route has no Credential if the judge has no key.
func Reach(j spec.Judge, o harness.Origin) (Endpoint, harness.Route, error) {
	env := o.Host.With(o.Configured)
	e := Endpoint{Judge: j, Header: http.Header{}}
	var route harness.Route
	keyEnv := KeyEnv(j)
	switch {
	case j.URL != "": // the judge names its own endpoint and key
	case j.Via == spec.ViaAnthropic && (keyEnv == "ANTHROPIC_API_KEY" || keyEnv == "ANTHROPIC_AUTH_TOKEN"):
		// The judge needs no cloud credentials, so only a failure to read the settings counts.
		cli, err := claude.New().Route(o)
		if err != nil && cli.Endpoint == "" {
			return e, route, err
		}
		env = env.With(cli.Env, o.Configured)
		route.Secrets = cli.Secrets
		route.Sources = cli.Sources
		e.URL = env["ANTHROPIC_BASE_URL"]
		for line := range strings.Lines(env["ANTHROPIC_CUSTOM_HEADERS"]) {
			if name, value, ok := strings.Cut(line, ":"); ok {
				e.Header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
			}
		}
		if token := env["ANTHROPIC_AUTH_TOKEN"]; token != "" {
			e.Header.Set("Authorization", "Bearer "+token)
			route.Credential = harness.KeyIn(env, "ANTHROPIC_AUTH_TOKEN")
		}
	case j.Via == spec.ViaOpenAI && keyEnv == "OPENAI_API_KEY":
		cli, err := codex.New().Route(o)
		if err != nil && cli.Endpoint == "" {
			return e, route, err
		}
		e.URL = env["OPENAI_BASE_URL"]
		if gateway := codex.GatewayOf(cli, env[keyEnv]); e.URL == "" && gateway != "" {
			e.URL = gateway
			route.Sources = cli.Sources
		}
	}
	e.Key = env[keyEnv]
	route.Credential = cmp.Or(route.Credential, harness.KeyIn(env, keyEnv))
	route.Endpoint = route.Address(URL(e.Judge))
	route.Secrets = append(route.Secrets, e.Key)
	var err error
	e.Transport, err = transport(env)
	return e, route, err
}

// transport returns a transport with the proxy and the certificates that env names.
func transport(env workspace.Env) (*http.Transport, error) {
	variable := func(name string) string { return cmp.Or(env[name], env[strings.ToLower(name)]) }
	proxies := httpproxy.Config{
		HTTPProxy:  cmp.Or(variable("HTTP_PROXY"), variable("ALL_PROXY")),
		HTTPSProxy: cmp.Or(variable("HTTPS_PROXY"), variable("ALL_PROXY")),
		NoProxy:    variable("NO_PROXY"),
	}
	t := &http.Transport{
		Proxy:             func(r *http.Request) (*url.URL, error) { return proxies.ProxyFunc()(r.URL) },
		TLSClientConfig:   &tls.Config{},
		DisableKeepAlives: true, // each question has its own transport
	}
	for name, path := range env.Pick("NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE", "SSL_CERT_FILE") {
		pem, err := os.ReadFile(path)
		if err == nil && t.TLSClientConfig.RootCAs == nil {
			t.TLSClientConfig.RootCAs, err = x509.SystemCertPool()
		}
		if err != nil {
			return nil, fmt.Errorf("the judge's certificates: %w; correct %s", err, name)
		}
		t.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem)
	}
	if file := env["CLAUDE_CODE_CLIENT_CERT"]; file != "" {
		// The pair is loaded only for a server that asks for it, since its key may be encrypted.
		t.TLSClientConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(file, cmp.Or(env["CLAUDE_CODE_CLIENT_KEY"], file))
			if err != nil {
				return nil, fmt.Errorf("CLAUDE_CODE_CLIENT_CERT: %w; for an encrypted key, set judge.via to claude", err)
			}
			return &pair, nil
		}
	}
	return t, nil
}
