package codex

import (
	"net/http"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
)

func api() *harness.API {
	return &harness.API{Via: spec.ViaOpenAI, Keys: []string{"OPENAI_API_KEY"}, Gateway: judgeGateway}
}

// judgeGateway sends a direct judge to OPENAI_BASE_URL or, if that is unset, to where Codex sends the same key.
func judgeGateway(o harness.Origin, cli harness.Route) harness.Gateway {
	env := o.Host.With(o.Configured)
	gateway := harness.Gateway{URL: env["OPENAI_BASE_URL"], Header: http.Header{}, Env: env}
	codexURL := GatewayOf(cli, env["OPENAI_API_KEY"])
	if gateway.URL == "" && codexURL != "" {
		gateway.URL = codexURL
		gateway.Sources = cli.Sources
	}
	return gateway
}
