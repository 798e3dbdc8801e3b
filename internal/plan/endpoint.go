package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Connected returns the harnesses that reach a provider from this machine, as agents or as judges.
func (p *Plan) Connected() []*harness.Harness {
	if p.Stored.Rehearsed {
		return nil
	}
	return p.Project.Connected(p.Judges())
}

// RouteFiles returns the files that the CLIs must read in order to connect, such as certificates.
// A file that only a case names is left out, since a case must not widen the sandbox.
func (p *Plan) RouteFiles() []string {
	var envs []workspace.Env
	for _, arm := range p.Resolved {
		envs = append(envs, arm.Env)
	}
	return p.Project.RouteFiles(p.Connected(), envs...)
}

// checkRoutes refuses a live run if keepcut cannot tell where a key should go.
func (p *Plan) checkRoutes() error {
	var errs []error
	for _, h := range p.Connected() {
		for _, o := range p.Origins(h) {
			if _, err := h.Route(o); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", h.Name, err))
				break
			}
		}
	}
	return errors.Join(errs...)
}

// Origins returns each distinct environment that the harness h is started with. An arm or a case can set
// a variable such as ANTHROPIC_BASE_URL, so each environment may lead to a different provider.
func (p *Plan) Origins(h *harness.Harness) (origins []harness.Origin) {
	seen := map[string]bool{}
	add := func(o harness.Origin) {
		if key := strings.Join(o.Configured.List(), "\x00"); !seen[key] {
			seen[key] = true
			origins = append(origins, o)
		}
	}
	if slices.Contains(p.Project.InUse, h) {
		for _, arm := range p.Resolved {
			for _, c := range p.Project.Suite {
				add(p.Project.Origin(c.Env, arm.Env))
			}
		}
	}
	if slices.ContainsFunc(p.Judges(), func(j spec.Judge) bool { return j.Via == h.Name }) {
		add(p.Project.Origin())
	}
	return origins
}
