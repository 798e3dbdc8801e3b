package claude

import (
	"net/http"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
)

func api() *harness.API {
	return &harness.API{Via: spec.ViaAnthropic, Keys: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"}, Gateway: judgeGateway}
}

// judgeGateway gives a direct judge the URL, headers and token that Claude Code would use.
func judgeGateway(o harness.Origin, cli harness.Route) harness.Gateway {
	env := o.Host.With(cli.Env, o.Configured)
	gateway := harness.Gateway{
		URL:     env["ANTHROPIC_BASE_URL"],
		Header:  http.Header{},
		Env:     env,
		Secrets: cli.Secrets,
		Sources: cli.Sources,
	}
	for line := range strings.Lines(env["ANTHROPIC_CUSTOM_HEADERS"]) {
		if name, value, ok := strings.Cut(line, ":"); ok {
			gateway.Header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	if token := env["ANTHROPIC_AUTH_TOKEN"]; token != "" {
		gateway.Header.Set("Authorization", "Bearer "+token)
		gateway.Credential = harness.KeyIn(env, "ANTHROPIC_AUTH_TOKEN")
	}
	return gateway
}
