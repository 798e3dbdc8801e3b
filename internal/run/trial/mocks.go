package trial

import (
	"context"
	"strings"

	"github.com/keepcut/keepcut/internal/harness/mock"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// mocks returns the trial's mocked tools. A mock calls stop to end the agent.
func (a *attempt) mocks(stop func()) *mock.Set {
	return &mock.Set{
		Mocks:    a.spec.Mocks,
		MaxTurns: a.spec.Stage.MaxTurns,
		Stop:     stop,
		Ask: func(ctx context.Context, q spec.Question) (string, error) {
			answer, err := a.askWithin(ctx, a.spec.JudgeCap, q)
			return answer.Text, err
		},
	}
}

// bypassProxy keeps calls of mocks, which are on loopback, away from the user's proxy.
func bypassProxy(env workspace.Env) {
	if len(env.Pick("HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy")) == 0 {
		return
	}
	hosts := env["no_proxy"]
	if hosts == "" {
		hosts = env["NO_PROXY"]
	}
	if hosts != "*" {
		hosts = strings.TrimPrefix(hosts+",127.0.0.1", ",")
	}
	env["NO_PROXY"] = hosts
	env["no_proxy"] = hosts
}
