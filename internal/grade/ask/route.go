package ask

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Reach returns the endpoint of a direct judge, which keepcut calls over HTTP and not through an agent CLI.
// It also returns the route, which says where the requests go and with which key.
// The route has no Credential if the judge has no key.
func Reach(j spec.Judge, o harness.Origin) (Endpoint, harness.Route, error) {
	gateway, err := findGateway(j, o)
	if err != nil {
		return Endpoint{Judge: j}, harness.Route{}, err
	}
	keyEnv := KeyEnv(j)
	endpoint := Endpoint{Judge: j, Header: gateway.Header, Key: gateway.Env[keyEnv]}
	endpoint.URL = gateway.URL
	route := harness.Route{
		Credential: cmp.Or(gateway.Credential, harness.KeyIn(gateway.Env, keyEnv)),
		Secrets:    gateway.Secrets,
		Sources:    gateway.Sources,
	}
	route.Endpoint = route.Address(URL(endpoint.Judge))
	route.Secrets = append(route.Secrets, endpoint.Key)
	endpoint.Transport, err = transport(gateway.Env)
	return endpoint, route, err
}

// findGateway returns where a judge's requests go. A judge that uses its provider's usual key and has no URL
// of its own follows the provider's CLI, so that the key goes only where the user already sends it.
func findGateway(j spec.Judge, o harness.Origin) (harness.Gateway, error) {
	for _, h := range registry.CLIs() {
		followsCLI := j.URL == "" && h.API != nil && h.API.Via == j.Via && slices.Contains(h.API.Keys, KeyEnv(j))
		if !followsCLI {
			continue
		}
		// The judge needs no cloud credentials, so only a failure to read the settings counts. That failure leaves no endpoint.
		route, err := h.Route(o)
		if err != nil && route.Endpoint == "" {
			return harness.Gateway{}, err
		}
		return h.API.Gateway(o, route), nil
	}
	return harness.Gateway{URL: j.URL, Header: http.Header{}, Env: o.Host.With(o.Configured)}, nil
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
