// Package ask puts one question to an Anthropic or OpenAI-compatible endpoint.
package ask

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

const (
	// Timeout limits a question, with its retries.
	Timeout = 3 * time.Minute

	// With a first pause of a second, maxTries outlasts half a minute of overload. An endpoint that cannot be reached gets fewer tries.
	maxTries          = 6
	maxTriesUnreached = 3
	longestWait       = 30 * time.Second
	maxBody           = 4 << 20
)

// An Endpoint is a provider's API.
type Endpoint struct {
	spec.Judge
	// Key may be "", for a server that wants none.
	Key string
	// Header is sent with each request, and may be nil.
	Header http.Header
	// Transport is nil for the default one.
	Transport http.RoundTripper
	// Pause is the wait before the first retry, and doubles for the next.
	Pause time.Duration
}

// KeyEnv returns the variable that holds the key of j's endpoint, or "" if it has none.
// A judge with its own URL gets the provider's usual key only if j.KeyEnv names that key.
func KeyEnv(j spec.Judge) string {
	if !j.Direct() || j.KeyEnv != "" || j.URL != "" {
		return j.KeyEnv
	}
	return formatOf(j).keyEnv
}

// URL returns where j's questions go. A base URL may or may not end in the API's version, and keeps its query.
func URL(j spec.Judge) string {
	f := formatOf(j)
	base, query, hasQuery := strings.Cut(cmp.Or(j.URL, f.url), "?")
	base = strings.TrimSuffix(strings.TrimRight(base, "/"), f.path)
	hostOnly := strings.Count(base, "/") == len("//")
	lacksAnthropicVersion := j.Via == spec.ViaAnthropic && !strings.HasSuffix(base, "/v1")
	if hostOnly || lacksAnthropicVersion {
		base += "/v1"
	}
	if hasQuery {
		return base + f.path + "?" + query
	}
	return base + f.path
}

// Ask returns the model's answer, without a cost. An error may quote the server, and so needs redacting.
func (e Endpoint) Ask(ctx context.Context, q spec.Question) (spec.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	f := formatOf(e.Judge)
	body, err := json.Marshal(f.request(e.Model, q))
	if err != nil {
		return spec.Answer{}, err
	}
	pause := e.Pause
	for try := 1; ; try++ {
		data, err := e.post(ctx, body)
		if err == nil {
			return f.answer(data)
		}
		refused, answered := errors.AsType[*refusal](err)
		if answered && (try >= maxTries || !refused.temporary()) {
			return spec.Answer{End: refused.end()}, err
		}
		if ctx.Err() != nil || !answered && try >= maxTriesUnreached {
			return spec.Answer{}, err
		}
		if answered {
			pause = max(pause, refused.wait)
		}
		select {
		case <-time.After(pause):
			pause *= 2
		case <-ctx.Done():
			return spec.Answer{}, err
		}
	}
}

// A refusal is an answer with a status other than 200.
type refusal struct {
	status int
	body   string
	wait   time.Duration
}

func (r *refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the endpoint answered %d %s %s", r.status, http.StatusText(r.status), r.body))
}

func (r *refusal) end() trace.End { return trace.EndOfStatus(r.status).Refined(r.body) }

// temporary reports whether another try may succeed.
func (r *refusal) temporary() bool {
	if r.end() == trace.NoCredit {
		return false
	}
	return r.status == http.StatusRequestTimeout || r.status == http.StatusTooManyRequests || r.status >= http.StatusInternalServerError
}

func (e Endpoint) post(ctx context.Context, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, URL(e.Judge), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, e.Header)
	request.Header.Set("Content-Type", "application/json")
	formatOf(e.Judge).sign(request.Header, e.Key)
	// A redirect would take the key and the judged text to a place that the plan did not name.
	client := http.Client{
		Transport:     e.Transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
	if response.StatusCode != http.StatusOK {
		return nil, &refusal{status: response.StatusCode, body: string(data), wait: min(advisedWait(response.Header), longestWait)}
	}
	return data, err
}

// advisedWait returns how long the server asks its client to wait. A date counts as no advice.
func advisedWait(h http.Header) time.Duration {
	if wait, err := time.ParseDuration(h.Get("Retry-After-Ms") + "ms"); err == nil {
		return wait
	}
	wait, _ := time.ParseDuration(h.Get("Retry-After") + "s")
	return wait
}
