package e2e

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
)

// A gateway stands before a scripted model, at /NAME for any name, and notes how each call of a model arrives.
// It is also the proxy for everything else, which it refuses.
type gateway struct {
	*httptest.Server
	mu    sync.Mutex
	calls []string
	// first is closed at the first call.
	first chan struct{}
}

// newGateway returns a gateway that is not yet started. Its model follows script.
func newGateway(t *testing.T, script spec.Script) *gateway {
	model, _ := url.Parse(serve(t, &scripted.Model{Script: script}, nil).url)
	forward := httputil.NewSingleHostReverseProxy(model)
	g := &gateway{first: make(chan struct{})}
	g.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		if r.Method != http.MethodPost || name == "account" {
			http.NotFound(w, r)
			return
		}
		call := []string{name}
		for _, header := range []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "X-Team-Token"} {
			value, _, _ := strings.Cut(r.Header.Get(header), "/") // what follows in an AWS signature changes
			if value != "" {
				call = append(call, value)
			}
		}
		g.note(strings.Join(call, " "))
		r.URL.Path = "/" + rest
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(g.Close)
	return g
}

func (g *gateway) note(call string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.calls) == 0 {
		close(g.first)
	}
	if !slices.Contains(g.calls, call) {
		g.calls = append(g.calls, call)
	}
}

func (g *gateway) seen() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return strings.Join(g.calls, "; ")
}

// A userSetup is how a user has set up a CLI. In each text, @URL stands for the gateway's address, and each secret starts with "secret-".
type userSetup struct {
	harness string
	env     []string
	// files are in the project, or in the home folder if their names start with ~/.
	files map[string]string
	// call is what the gateway must see, and plan what the plan must say.
	call, plan string
	// unanswered means that the scripted model does not speak this provider's format.
	unanswered bool
}

func (s userSetup) project(t *testing.T, g *gateway) *project {
	p := newProject(t, map[string]string{
		"AGENTS.md": "A rule.\n", "GEMINI.md": "A rule.\n",
		"evals/a/case.yaml": "execution: {prompt: Go.}\ngraders: [{type: regex, pattern: Done}]\n",
	})
	for name, text := range s.files {
		dir := p.dir
		if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
			dir, name = p.home, rest
		}
		write(t, dir, map[string]string{name: strings.ReplaceAll(text, "@URL", g.URL)})
	}
	p.env = []string{
		"HTTPS_PROXY=" + g.URL, "NO_PROXY=127.0.0.1", "AWS_EC2_METADATA_DISABLED=true",
		"PATH=" + filepath.Join(p.home, "bin") + ":" + os.Getenv("PATH"),
	}
	for _, entry := range s.env {
		p.env = append(p.env, strings.ReplaceAll(entry, "@URL", g.URL))
	}
	p.commit()
	return p
}

var endpointModels = map[string]string{
	"claude": "claude-haiku-4-5", "codex": "gpt-5.5", "gemini": "gemini-2.5-flash", "opencode": "gw/some-model",
}

// runPlain starts the CLI as its user would, and ends it at its first call of a model.
func (s userSetup) runPlain(t *testing.T, g *gateway) {
	p := s.project(t, g)
	args := map[string][]string{
		"claude": {"-p", "Go."}, "codex": {"exec", "Go."}, "gemini": {"-p", "Go."}, "opencode": {"run", "--title", "t", "Go."},
	}[s.harness]
	p.env = append(p.env, "PWD="+p.dir, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "GEMINI_CLI_TRUST_WORKSPACE=true",
		"OPENCODE_DISABLE_MODELS_FETCH=1", "npm_config_offline=true")
	cmd := p.command(s.harness, append(args, "--model", endpointModels[s.harness])...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	select {
	case <-g.first:
	case <-ctx.Done():
	}
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	_ = cmd.Wait()
}

// runTrial runs one live trial, and checks the plan, and that no secret is printed or stored.
func (s userSetup) runTrial(t *testing.T, p *project, g *gateway) {
	var stderr strings.Builder
	cmd := p.command("keepcut", "run", "--json", "--harness", s.harness, "--model", endpointModels[s.harness],
		"--runs", "1", "--arm", "full", "--retries", "0", "--no-wait", "--yes")
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	output := stderr.String()
	printed := strings.Join(strings.Fields(output+string(stdout)), " ")
	if err != nil && !s.unanswered {
		t.Errorf("%v:\n%s", err, output)
	}
	if got := g.seen(); got != s.call {
		t.Errorf("keepcut's trial called %q, want %q\n%s", got, s.call, output)
	}
	if want := strings.ReplaceAll(s.plan, "@URL", g.URL); !strings.Contains(printed, want) || strings.Contains(printed, "secret-") {
		t.Errorf("the plan shows a secret, or lacks %q:\n%s", want, output)
	}
	if s.unanswered {
		return
	}
	var doc result.Document
	if err := json.Unmarshal(stdout, &doc); err != nil {
		t.Fatal(err)
	}
	records, all := traces(t, &doc)
	stored, err := json.Marshal([]any{records, all})
	if err != nil || len(all) != 1 || strings.Contains(string(stored), "secret-") {
		t.Errorf("%v; want one trace, with no secret: %s", err, stored)
	}
}

// echoKeys is a model that repeats the secrets of a call.
func echoKeys(call string) spec.Script { return spec.Script{{Say: "Done. " + call}} }

// The token's claims are {"exp":4102444800}.
const chatGPTToken = "e30.eyJleHAiOjQxMDI0NDQ4MDB9.made-up"

func userSetups() map[string]userSetup {
	const (
		claudeSettings = "~/.claude/settings.json"
		codexConfig    = "~/.codex/config.toml"
		codexProvider  = "chatgpt_base_url = '@URL/account'\nmodel_provider = 'gw'\n[model_providers.gw]\nname = 'Gateway'\n" +
			"base_url = '@URL/gw/v1'\n"
		awsCredentials = `{"Version":1,"AccessKeyId":"secret-aws-id","SecretAccessKey":"secret-aws-key"}`
	)
	chatGPT := fmt.Sprintf(`{"tokens":{"id_token":%q,"access_token":%[1]q,"refresh_token":"made-up","account_id":"a"},"last_refresh":%q}`,
		chatGPTToken, time.Now().UTC().Format(time.RFC3339))
	return map[string]userSetup{
		"claude, settings outrank the shell": {
			env: []string{"ANTHROPIC_BASE_URL=@URL/shell", "ANTHROPIC_API_KEY=secret-shell"},
			files: map[string]string{claudeSettings: `{"env": {"ANTHROPIC_BASE_URL": "@URL/gw", "ANTHROPIC_AUTH_TOKEN": "secret-token",
				"ANTHROPIC_API_KEY": "", "API_TIMEOUT_MS": 60000, "ANTHROPIC_CUSTOM_HEADERS": "X-Team-Token: secret-team"}}`},
			call: "gw Bearer secret-token secret-team",
			plan: "claude → @URL/gw, billed to the key in ANTHROPIC_AUTH_TOKEN; settings from",
		},
		"claude, key helper": {
			env: []string{"ANTHROPIC_API_KEY=secret-shell"},
			files: map[string]string{
				claudeSettings: `{"apiKeyHelper": "cat ~/key", "env": {"ANTHROPIC_BASE_URL": "@URL/gw"}}`,
				"~/key":        "secret-helper\n",
			},
			call: "gw Bearer secret-helper secret-shell",
			plan: "claude → @URL/gw, billed to the key from apiKeyHelper",
		},
		"claude, local settings": {
			env: []string{"ANTHROPIC_API_KEY=secret-shell"},
			files: map[string]string{
				".claude/settings.json":       `{"env": {"ANTHROPIC_BASE_URL": "@URL/project"}}`,
				".claude/settings.local.json": `{"env": {"ANTHROPIC_BASE_URL": "@URL/local"}}`,
				".gitignore":                  "settings.local.json\n",
				"evals/a/case.yaml":           "workspace: repo\nexecution: {prompt: Go.}\ngraders: [{type: regex, pattern: Done}]\n",
			},
			call: "local secret-shell",
			plan: "claude → @URL/local, billed to the key in ANTHROPIC_API_KEY",
		},
		"claude, Bedrock with a profile": {
			files: map[string]string{
				claudeSettings: `{"env": {"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_BEDROCK_BASE_URL": "@URL/aws",
					"AWS_REGION": "us-east-1", "AWS_PROFILE": "work", "CLAUDE_CODE_MAX_RETRIES": "0"}}`,
				"~/.aws/credentials": "[work]\naws_access_key_id = secret-aws-id\naws_secret_access_key = secret-aws-key\n",
				"~/bin/aws": "#!/bin/sh\n[ \"$AWS_PROFILE $*\" = 'work configure export-credentials --format process' ] && " +
					"echo '" + awsCredentials + "'\n",
			},
			call: "aws AWS4-HMAC-SHA256 Credential=secret-aws-id", unanswered: true,
			plan: "claude → Amazon Bedrock at @URL/aws, billed to your AWS account",
		},
		"claude, Vertex behind a gateway": {
			files: map[string]string{claudeSettings: `{"env": {"CLAUDE_CODE_USE_VERTEX": "1", "ANTHROPIC_VERTEX_BASE_URL": "@URL/vertex",
				"CLAUDE_CODE_SKIP_VERTEX_AUTH": "1", "ANTHROPIC_VERTEX_PROJECT_ID": "p", "CLOUD_ML_REGION": "us-east5",
				"ANTHROPIC_CUSTOM_HEADERS": "X-Team-Token: secret-team"}}`},
			call: "vertex secret-team", unanswered: true,
			plan: "claude → Vertex AI at @URL/vertex",
		},
		"codex, a login and a key": {
			env: []string{"OPENAI_API_KEY=secret-shell", "OPENAI_BASE_URL=@URL/shell/v1"},
			files: map[string]string{
				codexConfig:          "openai_base_url = '@URL/gw/v1'\nchatgpt_base_url = '@URL/account'\n",
				"~/.codex/auth.json": chatGPT,
			},
			call: "gw Bearer " + chatGPTToken,
			plan: "codex → @URL/gw/v1, paid by your subscription",
		},
		"codex, a provider's key": {
			env: []string{"OPENAI_API_KEY=secret-shell", "TEAM=secret-team"},
			files: map[string]string{
				codexConfig:          codexProvider + "env_key = 'GW'\nenv_http_headers = {X-Team-Token = 'TEAM'}\n",
				"~/.codex/.env":      "GW=secret-dotenv\n",
				"~/.codex/auth.json": chatGPT,
			},
			call: "gw Bearer secret-dotenv secret-team",
			plan: "codex → @URL/gw/v1, billed to the key in GW",
		},
		"codex, a provider's command": {
			files: map[string]string{
				codexConfig: codexProvider + "auth = {command = 'sh', args = ['-c', 'cat ~/key']}\n",
				"~/key":     "secret-helper\n",
			},
			call: "gw Bearer secret-helper",
			plan: "billed to the key from the provider's auth command",
		},
		"codex, a provider with no key": {
			env:   []string{"CODEX_API_KEY=secret-shell"},
			files: map[string]string{codexConfig: codexProvider, "~/.codex/auth.json": chatGPT},
			call:  "gw",
			plan:  "codex → @URL/gw/v1, with no key",
		},
		"gemini, the shell outranks .env": {
			env: []string{"GEMINI_API_KEY=secret-shell"},
			files: map[string]string{
				"~/.gemini/.env":          "GEMINI_API_KEY=secret-dotenv\nexport GOOGLE_GEMINI_BASE_URL=\"@URL/gw\"\n",
				"~/.gemini/settings.json": `{"security": {"auth": {"selectedType": "gemini-api-key"}}} // chosen in the CLI`,
			},
			call: "gw secret-shell",
			plan: "gemini → @URL/gw, billed to the key in GEMINI_API_KEY",
		},
		"opencode, a provider": {
			env: []string{"TEAM=secret-team"},
			files: map[string]string{
				"~/.config/opencode/opencode.jsonc": `{"provider": {"gw": {"npm": "@ai-sdk/openai-compatible", "models": {"some-model": {}},
					"options": {"baseURL": "@URL/gw/v1", "apiKey": "{file:~/key}", "headers": {"X-Team-Token": "{env:TEAM}"}}}}} // ours`,
				"~/key": "secret-file\n",
			},
			call: "gw Bearer secret-file secret-team",
			plan: "gw at @URL/gw/v1 (the key in its options)",
		},
	}
}

func TestTrialsCallWhatThePlainCLICalls(t *testing.T) {
	setups := userSetups()
	for _, name := range slices.Sorted(maps.Keys(setups)) {
		t.Run(name, func(t *testing.T) {
			s := setups[name]
			s.harness, _, _ = strings.Cut(name, ",")
			testkit.Need(t, s.harness)
			plain := newGateway(t, echoKeys(s.call))
			plain.Start()
			s.runPlain(t, plain)
			if got := plain.seen(); got != s.call {
				t.Errorf("the plain CLI called %q, want %q", got, s.call)
			}
			g := newGateway(t, echoKeys(s.call))
			g.Start()
			s.runTrial(t, s.project(t, g), g)
		})
	}
}

func TestAKeyStaysBehindWhenAnArmNamesAnotherEndpoint(t *testing.T) {
	testkit.Need(t, "claude")
	s := userSetup{
		harness: "claude",
		env:     []string{"ANTHROPIC_API_KEY=secret-shell"},
		files: map[string]string{
			"~/.claude/settings.json": `{"apiKeyHelper": "echo secret-helper", "env": {"ANTHROPIC_BASE_URL": "@URL/gw", ` +
				`"ANTHROPIC_AUTH_TOKEN": "secret-token"}}`,
			"keepcut.yaml": "arms: {full: {env: {ANTHROPIC_BASE_URL: '@URL/arm'}}}\n",
		},
		call: "arm secret-shell",
		plan: "so no key is taken from that file",
	}
	g := newGateway(t, echoKeys(s.call))
	g.Start()
	s.runTrial(t, s.project(t, g), g)
}

// The gateway wants a client certificate, from the agent and from a direct judge alike.
func TestCertificatesReachAgentAndJudge(t *testing.T) {
	testkit.Need(t, "claude")
	s := userSetup{
		harness: "claude",
		files: map[string]string{
			"keepcut.yaml":      "judge: {via: anthropic}\n",
			"evals/a/case.yaml": "execution: {prompt: Go.}\ngraders: [{type: llm, criteria: It is done.}]\n",
		},
		call: "gw Bearer secret-token",
		plan: "via anthropic (@URL/gw/v1/messages, billed to the key in ANTHROPIC_AUTH_TOKEN)",
	}
	g := newGateway(t, spec.Script{{Say: "PASS"}})
	g.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	g.StartTLS()
	p := s.project(t, g)
	certificate, key := clientCertificate(t)
	write(t, p.home, map[string]string{
		"ca.pem":     string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: g.Certificate().Raw})),
		"client.pem": certificate,
		"client.key": key,
		".claude/settings.json": fmt.Sprintf(`{"env": {"ANTHROPIC_BASE_URL": "%s/gw", "ANTHROPIC_AUTH_TOKEN": "secret-token",
			"NODE_EXTRA_CA_CERTS": "%[2]s/ca.pem", "CLAUDE_CODE_CLIENT_CERT": "%[2]s/client.pem", "CLAUDE_CODE_CLIENT_KEY": "%[2]s/client.key"}}`,
			g.URL, p.home),
	})
	s.runTrial(t, p, g)
}

func clientCertificate(t *testing.T) (certificate, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private)
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))
}
