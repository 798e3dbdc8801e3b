package e2e

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/keepcut/keepcut/internal/harness/scripted"
)

// An issuer plays a provider's login service, with a scripted model behind it.
// Each refresh token works once, and a refresh ends the access token before it.
// The CLIs reach it as their HTTPS proxy, which answers for every host and forwards nothing.
type issuer struct {
	model http.Handler
	// onRefresh, if set, is called between spending a refresh token and answering.
	onRefresh func()

	mu sync.Mutex
	// generation counts the refreshes, and access is the token that the last one gave.
	generation int
	access     string
	// reused counts the attempts to spend a refresh token again.
	reused int
}

func refreshToken(generation int) string { return fmt.Sprintf("dummy-refresh-%d-end", generation) }

// accessToken returns a made-up JWT.
func accessToken(generation int, expires time.Time) string {
	claims := fmt.Sprintf(`{"exp":%d,"generation":%d}`, expires.Unix(), generation)
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".made-up"
}

func (s *issuer) counts() (refreshes, reused int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.generation, s.reused
}

func (s *issuer) accepts(r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return r.Header.Get("Authorization") == "Bearer "+s.access
}

func (s *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	ends := func(suffix string) bool { return strings.HasSuffix(r.URL.Path, suffix) }
	asksModel := ends("/messages") || ends("/responses") || ends(":streamGenerateContent")
	switch {
	case ends("/token"):
		s.refresh(w, r)
	case r.Header.Get("Upgrade") != "":
		w.WriteHeader(http.StatusUpgradeRequired)
	case !s.accepts(r) && (asksModel || ends("/tokeninfo")):
		http.Error(w, `{"type":"error","error":{"type":"authentication_error","message":"the token has expired"}}`, http.StatusUnauthorized)
	case ends(":streamGenerateContent"):
		s.codeAssist(w, r)
	case asksModel:
		r.URL.Path = "/v1/" + filepath.Base(r.URL.Path)
		if r.Header.Get("Content-Encoding") == "zstd" {
			plain, _ := zstd.NewReader(r.Body) // only an option can be wrong
			defer plain.Close()
			r.Body = io.NopCloser(plain)
		}
		s.model.ServeHTTP(w, r)
	case ends("/tokeninfo"):
		fmt.Fprint(w, `{"expires_in":3600,"scope":"all"}`)
	case ends("/accounts/check"):
		fmt.Fprint(w, `{"accounts":[{"id":"KEPT","workspace_backend_origin":"NO_CONSTRAINT","account_routing_override":"NO_CONSTRAINT"}]}`)
	case ends(":loadCodeAssist"):
		fmt.Fprint(w, `{"currentTier":{"id":"standard-tier"},"cloudaicompanionProject":"made-up"}`)
	default:
		http.Error(w, "{}", http.StatusNotFound)
	}
}

func (s *issuer) refresh(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	sent := string(regexp.MustCompile(`dummy-refresh-\d+-end`).Find(body))
	s.mu.Lock()
	defer s.mu.Unlock()
	if sent != refreshToken(s.generation) {
		if sent != "" {
			s.reused++
		}
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	}
	s.generation++
	s.access = accessToken(s.generation, time.Now().Add(time.Hour))
	if s.onRefresh != nil {
		s.onRefresh()
	}
	fmt.Fprintf(w, `{"access_token":%q,"id_token":%[1]q,"refresh_token":%q,"expires_in":3600,"token_type":"Bearer","scope":"user:inference"}`,
		s.access, refreshToken(s.generation))
}

// codeAssist answers in the format of a Google login, which wraps that of the Gemini API.
func (s *issuer) codeAssist(w http.ResponseWriter, r *http.Request) {
	var wrapped struct {
		Model   string
		Request json.RawMessage
	}
	_ = json.NewDecoder(r.Body).Decode(&wrapped)
	inner := httptest.NewRecorder()
	url := "/v1beta/models/" + wrapped.Model + ":streamGenerateContent?alt=sse"
	s.model.ServeHTTP(inner, httptest.NewRequest(http.MethodPost, url, bytes.NewReader(wrapped.Request)))
	w.Header().Set("Content-Type", "text/event-stream")
	for line := range strings.Lines(inner.Body.String()) {
		if event, ok := strings.CutPrefix(line, "data: "); ok {
			fmt.Fprintf(w, "data: {\"response\":%s}\n\n", strings.TrimSpace(event))
		}
	}
}

// listen serves the issuer, and returns the variables that make a CLI use it and trust it.
// The certificate is written in dir.
func (s *issuer) listen(t *testing.T, dir string) []string {
	authority := newCertificate(t, "", nil)
	file := filepath.Join(dir, "authority.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority.Certificate[0]}), 0o600); err != nil {
		t.Fatal(err)
	}
	secure := httptest.NewUnstartedServer(s)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.TLS = &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
		return newCertificate(t, hello.ServerName, authority), nil
	}}
	secure.StartTLS()
	t.Cleanup(secure.Close)
	proxy, stop, err := scripted.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { tunnel(w, secure.Listener.Addr()) }))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return []string{"HTTPS_PROXY=" + proxy, "NO_PROXY=127.0.0.1,localhost", "NODE_EXTRA_CA_CERTS=" + file, "SSL_CERT_FILE=" + file}
}

// tunnel answers a CONNECT by joining its client to a server.
func tunnel(w http.ResponseWriter, to net.Addr) {
	server, err := net.Dial("tcp", to.String())
	if err != nil {
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	_, _ = io.Copy(server, client)
}

// newCertificate returns a certificate for a host or, if there is no parent, an authority's own.
func newCertificate(t *testing.T, host string, parent *tls.Certificate) *tls.Certificate {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // the system's randomness does not fail
	template := &x509.Certificate{
		SerialNumber: big.NewInt(time.Now().UnixNano()), BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	if parent == nil {
		template.Subject.CommonName = "made-up authority"
		template.IsCA = true
		template.KeyUsage = x509.KeyUsageCertSign
		parent = &tls.Certificate{Leaf: template, PrivateKey: key}
	} else {
		template.Subject.CommonName = host
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.Leaf, &key.PublicKey, parent.PrivateKey)
	if err != nil {
		t.Error(err)
	}
	leaf, _ := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}
