package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// liveProject returns a project whose CLI has a key for a server, and the arguments of a live run of it.
func liveProject(t *testing.T, cli string, server http.HandlerFunc) (*project, []string) {
	p := newProject(t, map[string]string{rootFiles()[cli]: "A rule.\n", "evals/a/case.yaml": sayDone})
	url := codexServe(t, server)
	args := []string{"run", "--harness", cli, "--arm", "full", "--yes"}
	switch cli {
	case "claude":
		p.env = []string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + dummyKey}
	case "codex":
		p.env = []string{"OPENAI_BASE_URL=" + url + "/v1", "OPENAI_API_KEY=" + dummyKey}
	case "gemini":
		p.env = []string{"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=" + dummyKey}
		args = append(args, "--model", "gemini-2.5-flash")
	case "opencode":
		p.env = []string{"ANTHROPIC_BASE_URL=" + url + "/v1", "ANTHROPIC_API_KEY=" + dummyKey}
		args = append(args, "--model", "anthropic/claude-haiku-4-5")
		watchProxy(t, p)
	}
	return p, args
}

// A refusal is a provider's answer to a request that it does not serve.
type refusal struct {
	status        int
	kind, message string
}

func (r refusal) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	_, _ = io.Copy(io.Discard, request.Body)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":%q,"code":%[1]q,"message":%q}}`, r.kind, r.message)
}

func TestShortOverloadLosesNoAttempt(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli, _ string) {
		overloaded := refusal{529, "overloaded_error", "Overloaded"}
		if cli == "codex" { // which retries this one less than any other
			overloaded = refusal{503, "server_is_overloaded", "Our servers are currently overloaded."}
		}
		began := sync.OnceValue(time.Now)
		model := &scripted.Model{}
		p, args := liveProject(t, cli, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost && time.Since(began()) < 8*time.Second {
				overloaded.ServeHTTP(w, r)
				return
			}
			model.ServeHTTP(w, r)
		})
		if doc := p.result(0, append(args, "--runs", "1", "--retries", "0")...); doc.Cells[0].Pass != 1 {
			t.Errorf("%+v", doc.Problems)
		}
	})
}

func TestNoCreditStopsAtOnce(t *testing.T) {
	anthropic := refusal{400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."}
	refusals := map[string]refusal{
		"claude":   anthropic,
		"opencode": anthropic,
		"codex":    {429, "insufficient_quota", "You exceeded your current quota, please check your plan and billing details."},
		"gemini":   {429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."},
	}
	eachCLI(t, func(t *testing.T, cli, _ string) {
		p, args := liveProject(t, cli, refusals[cli].ServeHTTP)
		records, _ := traces(t, p.result(3, append(args, "--runs", "3")...))
		if len(records) != 1 || len(records[0].Attempts) != 1 || records[0].Last().End != trace.NoCredit {
			t.Errorf("%+v", records)
		}
	})
}

func TestRefusedKeyIsNotRetriedLikeAnOverload(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli, _ string) {
		var requests atomic.Int64
		p, args := liveProject(t, cli, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				requests.Add(1)
			}
			refusal{401, "authentication_error", "invalid x-api-key"}.ServeHTTP(w, r)
		})
		if doc := p.result(3, append(args, "--runs", "3")...); doc.Problems[0].End != trace.BadLogin || requests.Load() > 3 {
			t.Errorf("%d requests: %+v", requests.Load(), doc.Problems)
		}
	})
}

func TestOverageIsMoneyAndStopsTheRun(t *testing.T) {
	t.Parallel()
	reset := fmt.Sprint(time.Now().Add(time.Hour).Unix())
	for cli, headers := range map[string]map[string]string{
		"claude": {
			"anthropic-ratelimit-unified-status":               "rejected",
			"anthropic-ratelimit-unified-representative-claim": "five_hour",
			"anthropic-ratelimit-unified-reset":                reset,
			"anthropic-ratelimit-unified-overage-status":       "allowed",
		},
		"codex": {
			"x-codex-primary-used-percent": "100",
			"x-codex-primary-reset-at":     reset,
			"x-codex-credits-has-credits":  "true",
			"x-codex-credits-unlimited":    "false",
		},
	} {
		t.Run(cli, func(t *testing.T) {
			testkit.Need(t, cli)
			model := &scripted.Model{}
			p, args := liveProject(t, cli, func(w http.ResponseWriter, r *http.Request) {
				for name, value := range headers {
					w.Header().Set(name, value)
				}
				model.ServeHTTP(w, r)
			})
			if cli == "claude" { // which reads those headers only on a subscription
				p.env[1] = "CLAUDE_CODE_OAUTH_TOKEN=" + dummyKey
			}
			prices := "prices: {codex: {input: 2, output: 10}}\n"
			write(t, p.dir, map[string]string{"keepcut.yaml": prices})
			out, log := p.exec(3, "keepcut", append(args, "--runs", "3")...)
			if !strings.Contains(out, "real money") || strings.Contains(out, "drew on your allowance") || !strings.Contains(log, "--allow-overage") {
				t.Errorf("%s%s", log, out)
			}
			if doc := p.result(0, "run", "--resume", "--yes", "--allow-overage"); doc.Cells[0].Pass != 3 {
				t.Errorf("%+v", doc.Cells)
			}
			write(t, p.dir, map[string]string{"keepcut.yaml": prices + "allow_overage: true\n"})
			if doc := p.result(0, append(args, "--runs", "2")...); doc.SpendOverage == 0 || doc.SpendOverage != *doc.Spend {
				t.Errorf("$%g of $%g is overage", doc.SpendOverage, *doc.Spend)
			}
		})
	}
}
