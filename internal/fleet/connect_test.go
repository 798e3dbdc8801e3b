package fleet

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/keepcut/keepcut/internal/base/redact"
)

// A mirror is a server that tells what it has seen of each caller.
type mirror struct {
	workflowservice.UnimplementedWorkflowServiceServer
	seen chan string
}

func (m mirror) ListWorkflowExecutions(
	ctx context.Context,
	r *workflowservice.ListWorkflowExecutionsRequest,
) (*workflowservice.ListWorkflowExecutionsResponse, error) {
	caller, _ := peer.FromContext(ctx)
	info, _ := caller.AuthInfo.(credentials.TLSInfo)
	authorization := metadata.ValueFromIncomingContext(ctx, "authorization")
	m.seen <- fmt.Sprintf("%s %d %s", r.GetNamespace(), len(info.State.VerifiedChains), authorization)
	return &workflowservice.ListWorkflowExecutionsResponse{}, nil
}

// selfSigned writes NAME.crt and NAME.key.
func selfSigned(t *testing.T, name string) (tls.Certificate, *x509.CertPool) {
	public, private, keyErr := ed25519.GenerateKey(nil)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	der, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, marshalErr := x509.MarshalPKCS8PrivateKey(private)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err = errors.Join(
		keyErr,
		certErr,
		marshalErr,
		err,
		os.WriteFile(name+".crt", certPEM, 0o600),
		os.WriteFile(name+".key", keyPEM, 0o600),
	); err != nil {
		t.Fatal(err)
	}
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(certPEM)
	return pair, pool
}

func TestSettings(t *testing.T) {
	t.Chdir(t.TempDir())
	own, _ := selfSigned(t, "server.test")
	_, clients := selfSigned(t, "client")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	m := mirror{seen: make(chan string, 1)}
	server := grpc.NewServer(
		grpc.Creds(
			credentials.NewTLS(&tls.Config{Certificates: []tls.Certificate{own}, ClientCAs: clients, ClientAuth: tls.VerifyClientCertIfGiven}),
		),
	)
	workflowservice.RegisterWorkflowServiceServer(server, m)
	go server.Serve(listener) //nolint:errcheck // it ends with Stop
	defer server.Stop()

	toml := fmt.Sprintf(`[profile.team]
address = %q
namespace = "in-file"
api_key = "the-key-in-the-file"
tls.server_name = "server.test"
tls.server_ca_cert_path = "server.test.crt"
tls.client_cert_path = "client.crt"
tls.client_key_path = "client.key"
`, listener.Addr())
	if err := os.WriteFile("temporal.toml", []byte(toml), 0o600); err != nil {
		t.Fatal(err)
	}
	const trust = "--tls-ca-path server.test.crt --tls-server-name server.test "
	for name, tc := range map[string]struct {
		flags, env string
		// seen is the namespace, the number of the client's certificates, and its authorization.
		seen, fault string
	}{
		"flags": {flags: trust + "--namespace flagged --api-key the-key-in-a-flag --tls-cert-path client.crt --tls-key-path client.key",
			seen: "flagged 1 [Bearer the-key-in-a-flag]"},
		"variables": {seen: "varied 1 [Bearer the-key-in-a-variable]",
			env: "NAMESPACE=varied API_KEY=the-key-in-a-variable TLS_SERVER_NAME=server.test " +
				"TLS_SERVER_CA_CERT_PATH=server.test.crt TLS_CLIENT_CERT_PATH=client.crt TLS_CLIENT_KEY_PATH=client.key"},
		"file": {flags: "--temporal-profile team", seen: "in-file 1 [Bearer the-key-in-the-file]"},
		"precedence": {flags: "--namespace flagged", env: "PROFILE=team NAMESPACE=varied API_KEY=the-key-in-a-variable",
			seen: "flagged 1 [Bearer the-key-in-a-variable]"},
		"a file beats data": {flags: trust, env: "TLS_SERVER_CA_CERT_DATA=other", seen: "default 0 []"},

		"a key needs TLS": {flags: "--api-key the-key-in-a-flag", fault: "failed to verify certificate"},
		"other authority": {flags: trust + "--tls-ca-path client.crt", fault: "unknown authority"},
		"other name":      {flags: trust + "--tls-server-name other.test", fault: "not other.test"},
		"no TLS":          {fault: "the TLS and API-key settings"},
		"half a pair":     {flags: trust + "--tls-cert-path client.crt", fault: "Check the flags"},
		"no such profile": {flags: "--temporal-profile nope", fault: "profile nope"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, variable := range os.Environ() {
				if key, _, _ := strings.Cut(variable, "="); strings.HasPrefix(key, "TEMPORAL_") || key == "KEEPCUT_STORE" {
					t.Setenv(key, "")
					_ = os.Unsetenv(key) // Setenv restores it
				}
			}
			if !strings.Contains(tc.flags+tc.env, "team") {
				t.Setenv("TEMPORAL_ADDRESS", listener.Addr().String())
			}
			for variable := range strings.FieldsSeq("CONFIG_FILE=temporal.toml " + tc.env) {
				key, value, _ := strings.Cut(variable, "=")
				t.Setenv("TEMPORAL_"+key, value)
			}
			var s Settings
			flags := pflag.NewFlagSet("", pflag.ContinueOnError)
			s.Register(flags)
			if err := flags.Parse(strings.Fields(tc.flags)); err != nil {
				t.Fatal(err)
			}
			f, err := s.Connect(t.Context(), io.Discard)
			if tc.fault != "" {
				if err == nil || !strings.Contains(err.Error(), tc.fault) || strings.Contains(err.Error(), "the-key") {
					t.Fatalf("got %v, want %q", err, tc.fault)
				}
				return
			}
			if err == nil {
				defer f.Close()
				_, err = f.Running(t.Context())
			}
			if err != nil {
				t.Fatal(err)
			}
			if seen := <-m.seen; seen != tc.seen {
				t.Errorf("the server saw %q, want %q", seen, tc.seen)
			}
			if text := redact.New(redact.Likely(s.Secrets())...).Exact().String(tc.seen); strings.Contains(text, "the-key") {
				t.Errorf("a worker would store %q", text)
			}
		})
	}
}
