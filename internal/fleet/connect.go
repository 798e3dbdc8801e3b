package fleet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/keepcut/keepcut/internal/base/version"
	"github.com/keepcut/keepcut/internal/fleet/depot"
)

// Settings say how to reach a fleet. Empty settings are taken from Temporal's environment variables and configuration file.
type Settings struct {
	Store, Queue, Profile string
	server                envconfig.ClientConfigProfile
	tls                   envconfig.ClientConfigTLS
	flags                 *pflag.FlagSet
}

// Register adds the connection flags, named as in Temporal's own CLI.
func (s *Settings) Register(flags *pflag.FlagSet) {
	s.flags = flags
	flags.StringVar(&s.Store, "store", "", "the shared `folder`, or s3://BUCKET/PREFIX (default: $KEEPCUT_STORE)")
	flags.StringVar(&s.Queue, "queue", "", "the `name` of the fleet, where one namespace has several (default: $KEEPCUT_QUEUE, else keepcut)")
	flags.StringVar(&s.server.Address, "address", "", "the Temporal server's `HOST:PORT` (default: $TEMPORAL_ADDRESS, else localhost:7233)")
	flags.StringVar(&s.server.Namespace, "namespace", "", "the Temporal `namespace` (default: $TEMPORAL_NAMESPACE, else default)")
	flags.StringVar(&s.Profile, "temporal-profile", "", "the `profile` in temporal.toml (default: $TEMPORAL_PROFILE)")
	flags.StringVar(&s.server.APIKey, "api-key", "", "the Temporal API `key`; $TEMPORAL_API_KEY keeps it out of the list of processes")
	flags.Bool("tls", false, "use TLS, as an API key or a certificate does anyway")
	flags.StringVar(&s.tls.ClientCertPath, "tls-cert-path", "", "the client's certificate `file`")
	flags.StringVar(&s.tls.ClientKeyPath, "tls-key-path", "", "the `file` of that certificate's key")
	flags.StringVar(&s.tls.ServerCACertPath, "tls-ca-path", "", "the certificate `file` of the server's authority")
	flags.StringVar(&s.tls.ServerName, "tls-server-name", "", "the `name` that the server's certificate must have")
}

// profile returns Temporal's client configuration, with the flags applied on top.
func (s *Settings) profile() (envconfig.ClientConfigProfile, error) {
	p, err := envconfig.LoadClientConfigProfile(envconfig.LoadClientConfigProfileOptions{ConfigFileProfile: s.Profile})
	if err != nil {
		return p, err
	}
	p.Address = cmp.Or(s.server.Address, p.Address, client.DefaultHostPort)
	p.Namespace = cmp.Or(s.server.Namespace, p.Namespace, client.DefaultNamespace)
	p.APIKey = cmp.Or(s.server.APIKey, p.APIKey)
	t := s.tls
	hasTLSOption := t.ClientCertPath != "" || t.ClientKeyPath != "" || t.ServerCACertPath != "" || t.ServerName != ""
	if s.flags.Changed("tls") || hasTLSOption {
		on, _ := s.flags.GetBool("tls") // Register has added the flag
		p.TLS = cmp.Or(p.TLS, &envconfig.ClientConfigTLS{})
		// A file named by a flag replaces any inline certificate or key from the other settings.
		if t.ClientCertPath != "" && t.ClientKeyPath != "" {
			p.TLS.ClientCertData = nil
			p.TLS.ClientKeyData = nil
		}
		if t.ServerCACertPath != "" {
			p.TLS.ServerCACertData = nil
		}
		p.TLS.Disabled = s.flags.Changed("tls") && !on
		p.TLS.ClientCertPath = cmp.Or(t.ClientCertPath, p.TLS.ClientCertPath)
		p.TLS.ClientKeyPath = cmp.Or(t.ClientKeyPath, p.TLS.ClientKeyPath)
		p.TLS.ServerCACertPath = cmp.Or(t.ServerCACertPath, p.TLS.ServerCACertPath)
		p.TLS.ServerName = cmp.Or(t.ServerName, p.TLS.ServerName)
	}
	return p, nil
}

func (s *Settings) options() (o client.Options, err error) {
	p, err := s.profile()
	if err == nil {
		o, err = p.ToClientOptions(envconfig.ToClientOptionsRequest{})
	}
	if err != nil {
		return o, fmt.Errorf("the settings of Temporal: %w\nCheck the flags, the TEMPORAL_ variables and temporal.toml", err)
	}
	return o, nil
}

// Secrets returns the credentials for the Temporal server, from any source. The map's
// keys are names that redact.Likely treats as secret.
func (s *Settings) Secrets() map[string]string {
	p, _ := s.profile() // Connect reports this error
	secrets := map[string]string{"KEEPCUT_FLEET_API_KEY": p.APIKey, "KEEPCUT_FLEET_AUTHORIZATION": p.GRPCMeta["authorization"]}
	if p.TLS != nil {
		inFile, _ := os.ReadFile(p.TLS.ClientKeyPath) // most profiles name no key file
		secrets["KEEPCUT_FLEET_TLS_KEY"] = string(inFile) + string(p.TLS.ClientKeyData)
	}
	return secrets
}

// A Fleet is a connection to a server and a depot.
type Fleet struct {
	client             client.Client
	address, namespace string
	// queue is the task queue. Its name includes the build, so a worker of another build never gets this build's runs.
	queue string
	// depot is nil until a store has been named. place is the store's folder or s3:// address.
	depot depot.Depot
	place string
	// secrets holds the credentials for the server and the store, in the form that Settings.Secrets returns.
	secrets map[string]string
}

// Connect reaches the server, and the store if one is named. The SDK's warnings go to warnings.
func (s *Settings) Connect(ctx context.Context, warnings io.Writer) (*Fleet, error) {
	options, err := s.options()
	if err != nil {
		return nil, err
	}
	build, err := thisBuild()
	if err != nil {
		return nil, err
	}
	f := &Fleet{
		address:   options.HostPort,
		namespace: options.Namespace,
		queue:     cmp.Or(s.Queue, os.Getenv("KEEPCUT_QUEUE"), "keepcut") + "/" + build,
	}
	f.secrets = s.Secrets()
	if place := cmp.Or(s.Store, os.Getenv("KEEPCUT_STORE")); place != "" {
		if err := f.open(ctx, place); err != nil {
			return nil, err
		}
	}
	options.Logger = log.NewStructuredLogger(slog.New(slog.NewTextHandler(warnings, &slog.HandlerOptions{Level: slog.LevelWarn})))
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if f.client, err = client.DialContext(ctx, options); err != nil {
		return nil, f.explain(err)
	}
	return f, nil
}

func (f *Fleet) open(ctx context.Context, place string) (err error) {
	if f.depot, err = depot.Open(ctx, place); err != nil {
		return fmt.Errorf("--store: %w", err)
	}
	maps.Copy(f.secrets, f.depot.Secrets())
	f.place = place
	if !strings.Contains(place, "://") {
		folder, _ := f.depot.(depot.Folder)
		f.place = folder.Dir
	}
	return nil
}

// NeedStore returns an error unless a store was named.
func (f *Fleet) NeedStore() error {
	if f.depot == nil {
		return errors.New(
			"a fleet needs storage that all of its machines share; give --store DIR or --store s3://BUCKET/PREFIX, or set KEEPCUT_STORE",
		)
	}
	return nil
}

// Close ends the connection.
func (f *Fleet) Close() { f.client.Close() }

// explain adds the next step to an error from the server.
func (f *Fleet) explain(err error) error {
	if _, missing := errors.AsType[*serviceerror.NamespaceNotFound](err); missing {
		return fmt.Errorf("the Temporal server at %s has no namespace %s; create it, or name another with --namespace", f.address, f.namespace)
	}
	return fmt.Errorf(
		"the Temporal server at %s: %w\nCheck --address, and the TLS and API-key settings. To start one here: temporal server start-dev",
		f.address,
		err,
	)
}

// thisBuild identifies this program's code: by its version or, for a development build, by the hash of the executable.
func thisBuild() (string, error) {
	v := version.String()
	if v != "devel" && !strings.HasSuffix(v, "+dirty") {
		return v, nil
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	program, err := os.Open(self)
	if err != nil {
		return "", err
	}
	defer program.Close()
	h := sha256.New()
	_, err = io.Copy(h, program)
	return fmt.Sprintf("devel-%x", h.Sum(nil)[:6]), err
}
