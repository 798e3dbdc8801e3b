package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/grade/ask"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// origin returns where the user would start a CLI by hand, with the variables of keepcut.yaml and some more.
func (p *Project) origin(more ...workspace.Env) harness.Origin {
	return harness.Origin{Host: p.Host, Dir: p.Config.Dir, Configured: workspace.Env(p.Config.Env).With(more...)}
}

// Login returns how a harness would log in for this project's live trials.
func (p *Project) Login(h *harness.Harness) harness.Login {
	if p.Remote {
		return harness.Login{}
	}
	route, err := h.Route(p.origin())
	if err != nil {
		return harness.Login{Advice: err.Error()}
	}
	return h.LoginOn(p.origin(), route)
}

// routeSecrets returns the secrets in every CLI's settings, since a trial of one CLI may come by another's.
func (p *Project) routeSecrets() (secrets []string) {
	for _, h := range registry.CLIs() {
		route, _ := h.Route(p.origin()) // checkRoutes reports a fault in the settings of a CLI that is used
		secrets = append(secrets, route.Secrets...)
	}
	return secrets
}

// connected returns the harnesses that reach a provider from this machine, as agents or as judges.
func (p *Plan) connected() []*harness.Harness {
	if p.Stored.Rehearsed || p.Remote {
		return nil
	}
	all := slices.Clone(p.InUse)
	for _, j := range p.judges() {
		if h := p.harnessOf(j); h != nil && !slices.Contains(all, h) {
			all = append(all, h)
		}
	}
	return all
}

// routeFiles returns the files that the CLIs must read in order to connect, such as certificates.
// A file that only a case names is not among them, since a case must not widen the sandbox.
func (p *Plan) routeFiles() (files []string) {
	for _, h := range p.connected() {
		origins := []harness.Origin{p.origin()}
		for _, arm := range p.Resolved {
			origins = append(origins, p.origin(arm.Env))
		}
		for _, o := range origins {
			route, _ := h.Route(o) // checkRoutes has reported any fault
			files = append(files, route.Readable...)
		}
	}
	return files
}

// checkRoutes refuses a live run if keepcut cannot tell where a key should go.
func (p *Plan) checkRoutes() error {
	var errs []error
	for _, h := range p.connected() {
		for _, o := range p.origins(h) {
			if _, err := h.Route(o); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", h.Name, err))
				break
			}
		}
	}
	return errors.Join(errs...)
}

// endpointFacts says where each harness sends its requests, and who pays for them.
func (p *Plan) endpointFacts() (facts [][2]string) {
	granted := p.routeFiles()
	for _, h := range p.connected() {
		if h.Connect == nil {
			continue
		}
		var lines []string
		for _, o := range p.origins(h) {
			route, err := h.Route(o)
			if err != nil {
				p.Warnf("%s: %v", h.Name, err)
				continue
			}
			route.Readable = slices.DeleteFunc(route.Readable, func(path string) bool { return !slices.Contains(granted, path) })
			line := h.Name + " → " + describeRoute(route, h.LoginOn(o, route))
			if slices.Contains(lines, line) || route.Endpoint == "" {
				continue
			}
			lines = append(lines, line)
			facts = append(facts, [2]string{"endpoint", line})
			for _, note := range route.Notes {
				p.Warnf("%s: %s", h.Name, note)
			}
		}
	}
	return facts
}

// origins returns an origin for each set of variables that a harness is started with.
func (p *Plan) origins(h *harness.Harness) (origins []harness.Origin) {
	seen := map[string]bool{}
	add := func(o harness.Origin) {
		if key := strings.Join(o.Configured.List(), "\x00"); !seen[key] {
			seen[key] = true
			origins = append(origins, o)
		}
	}
	if slices.Contains(p.InUse, h) {
		for _, arm := range p.Resolved {
			for _, c := range p.Suite {
				add(p.origin(c.Env, arm.Env))
			}
		}
	}
	if slices.ContainsFunc(p.judges(), func(j spec.Judge) bool { return j.Via == h.Name }) {
		add(p.origin())
	}
	return origins
}

func describeRoute(route harness.Route, login harness.Login) string {
	var payer string
	switch {
	case login.Advice != "":
		payer = "with no login"
	case login.Subscription:
		payer = "paid by your subscription"
	case route.Credential == "" && login.Stored == nil && route.NoStoredLogin:
		payer = "with no key"
	default:
		payer = "billed to " + cmp.Or(route.Credential, "your stored key")
	}
	text := route.Endpoint + ", " + payer
	if len(route.Sources) > 0 {
		text += "; settings from " + displayAll(route.Sources)
	}
	if len(route.Readable) > 0 {
		text += "; the agent can read " + displayAll(route.Readable)
	}
	return text
}

func displayAll(paths []string) string {
	var shown []string
	for _, path := range paths {
		shown = append(shown, input.Display(path))
	}
	return strings.Join(shown, ", ")
}

// describeDirect says where a direct judge's questions go, and who pays for them.
func (p *Project) describeDirect(j spec.Judge) string {
	if p.Remote && j.URL == "" {
		return "at each worker's endpoint"
	}
	_, route, err := ask.Reach(j, p.origin())
	switch {
	case err != nil:
		return err.Error()
	case route.Credential == "":
		return route.Endpoint
	}
	return route.Endpoint + ", billed to " + route.Credential
}
