package ask

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func TestAsk(t *testing.T) {
	for _, via := range []string{spec.ViaAnthropic, spec.ViaOpenAI} {
		for _, c := range []struct{ status, failures, requests int }{
			{0, 0, 1}, {429, 2, 3}, {500, 9, maxTries}, {529, 5, 6}, {401, 9, 1}, {402, 9, 1}, {307, 9, 1},
		} {
			var requests atomic.Int64
			model := &scripted.Model{Script: spec.Script{{When: "rules question", Then: spec.Script{{Say: "PASS"}}}}}
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("X-Api-Key") != "key" && r.Header.Get("Authorization") != "Bearer key" {
					t.Errorf("%s sent no key", via)
				}
				if int(requests.Add(1)) > c.failures {
					model.ServeHTTP(w, r)
					return
				}
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(c.status)
			}))
			a, err := Endpoint{
				Judge: spec.Judge{Via: via, Model: "m", URL: server.URL},
				Key:   "key",
			}.Ask(
				t.Context(),
				spec.Question{System: "rules", Prompt: "question"},
			)
			server.Close()
			answered := err == nil && a.Text == "PASS" && a.Usage.Input > 0
			if answered != (c.failures < maxTries) || int(requests.Load()) != c.requests {
				t.Errorf("%s %+v: %+v, %v after %d requests", via, c, a, err, requests.Load())
			}
		}
	}
}

func TestNoCreditIsNotRetried(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		http.Error(w, `{"error":{"type":"insufficient_quota"}}`, http.StatusTooManyRequests)
	}))
	defer server.Close()
	answer, err := Endpoint{Judge: spec.Judge{Via: spec.ViaOpenAI, URL: server.URL}}.Ask(t.Context(), spec.Question{})
	if err == nil || answer.End != trace.NoCredit || requests.Load() != 1 {
		t.Errorf("%q, %v after %d requests", answer.End, err, requests.Load())
	}
}

func TestAdvisedWait(t *testing.T) {
	for want, header := range map[time.Duration]http.Header{
		1500 * time.Millisecond: {"Retry-After-Ms": {"1500"}, "Retry-After": {"2"}},
		2 * time.Second:         {"Retry-After": {"2"}},
		0:                       {"Retry-After": {"Wed, 21 Oct 2015 07:28:00 GMT"}},
	} {
		if got := advisedWait(header); got != want {
			t.Errorf("%v: %s, want %s", header, got, want)
		}
	}
}

func TestURLAndKey(t *testing.T) {
	for j, want := range map[spec.Judge][2]string{
		{Via: "anthropic"}: {"https://api.anthropic.com/v1/messages", "ANTHROPIC_API_KEY"},
		{Via: "openai"}:    {"https://api.openai.com/v1/chat/completions", "OPENAI_API_KEY"},
		{Via: "anthropic", URL: "https://example.com/a/", KeyEnv: "K"}: {"https://example.com/a/v1/messages", "K"},
		{Via: "openai", URL: "https://example.com/v4"}:                 {"https://example.com/v4/chat/completions", ""},
	} {
		if got := [2]string{URL(j), KeyEnv(j)}; got != want {
			t.Errorf("%+v: %q, want %q", j, got, want)
		}
	}
}

func TestVersionedURLAndContentInParts(t *testing.T) {
	const target = "/openai/deployments/d/chat/completions?api-version=2024-10-21"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != target {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write([]byte(`{"choices":[{"message":{"content":[{"type":"reasoning","text":"FAIL?"},{"type":"text","text":"PASS"}]}}]}`))
	}))
	defer server.Close()
	for _, path := range []string{target, "/openai/deployments/d/?api-version=2024-10-21"} {
		answer, err := Endpoint{Judge: spec.Judge{Via: spec.ViaOpenAI, URL: server.URL + path}}.Ask(t.Context(), spec.Question{})
		if err != nil || answer.Text != "PASS" {
			t.Errorf("%s: %q, %v", path, answer.Text, err)
		}
	}
}
