package project

import (
	"slices"

	"github.com/keepcut/keepcut/internal/grade/ask"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Connected returns the harnesses that reach a provider from this machine in a live run:
// those in use, and those through which the judges are asked.
func (p *Project) Connected(judges []spec.Judge) []*harness.Harness {
	if p.Options.Remote {
		return nil
	}
	all := slices.Clone(p.InUse)
	for _, j := range judges {
		if h := p.JudgeHarness(j); h != nil && !slices.Contains(all, h) {
			all = append(all, h)
		}
	}
	return all
}

// RouteFiles returns the files, such as certificates, that some harnesses must read in order to connect.
// It looks under the configuration's variables, alone and with each of envs added.
func (p *Project) RouteFiles(harnesses []*harness.Harness, envs ...workspace.Env) []string {
	origins := []harness.Origin{p.Origin()}
	for _, env := range envs {
		origins = append(origins, p.Origin(env))
	}
	var files []string
	for _, h := range harnesses {
		for _, origin := range origins {
			route, _ := h.Route(origin) // Plan.FindPrograms reports any fault
			files = append(files, route.Readable...)
		}
	}
	return files
}

// Origin describes how the user would start a CLI by hand: the folder and the environment, with the variables of keepcut.yaml and more.
func (p *Project) Origin(more ...workspace.Env) harness.Origin {
	return harness.Origin{Host: p.Options.Host, Dir: p.Config.Dir, Configured: workspace.Env(p.Config.Env).With(more...)}
}

// Login returns how a harness would log in for this project's live trials.
func (p *Project) Login(h *harness.Harness) harness.Login {
	if p.Options.Remote {
		return harness.Login{}
	}
	route, err := h.Route(p.Origin())
	if err != nil {
		return harness.Login{Advice: err.Error()}
	}
	return h.LoginOn(p.Origin(), route)
}

// routeSecrets returns the secrets in the settings of every CLI, since a trial on one CLI may find another CLI's secrets.
func (p *Project) routeSecrets() (secrets []string) {
	for _, h := range registry.CLIs() {
		route, _ := h.Route(p.Origin()) // Plan.FindPrograms reports a fault in the settings of a CLI that is in use
		secrets = append(secrets, route.Secrets...)
	}
	return secrets
}

// describeDirect says where a direct judge's questions go, and who pays for them.
func (p *Project) describeDirect(j spec.Judge) string {
	if p.Options.Remote && j.URL == "" {
		return "at each worker's endpoint"
	}
	_, route, err := ask.Reach(j, p.Origin())
	switch {
	case err != nil:
		return err.Error()
	case route.Credential == "":
		return route.Endpoint
	}
	return route.Endpoint + ", billed to " + route.Credential
}
