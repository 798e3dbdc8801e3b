package plan

import (
	"cmp"
	"strings"

	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

// rowsOf returns a row of the case for each harness and model.
func (p *Plan) rowsOf(c spec.Case) []spec.Row {
	arms := p.Resolved
	withAndWithout := len(arms) == 2 && arms[0].Name == config.With && arms[1].Name == config.Without
	var rows []spec.Row
	for _, h := range p.Project.InUse {
		for _, model := range modelsOf(p.Project, h.Name, c) {
			rows = append(rows, spec.Row{
				Case:      c.Name,
				Harness:   h.Name,
				Model:     model,
				Runs:      cmp.Or(p.Project.Options.Runs, c.Runs, DefaultRuns),
				FirstOnly: withAndWithout && needsSubject(p.Project, c),
			})
		}
	}
	return rows
}

// modelsOf returns the models that a case runs on with one harness. The flags outrank the case, which outranks the configuration.
// The model "" is the harness's default.
func modelsOf(p *project.Project, harness string, c spec.Case) []string {
	if models := modelsFor(harness, p.Options.Models); len(models) > 0 {
		return models
	}
	if c.Model != "" {
		return []string{c.Model}
	}
	return lists.FirstNonEmpty(modelsFor(harness, p.Config.Models), []string{""})
}

// modelsFor returns those of the listed models that apply to a harness. An entry HARNESS=MODEL applies to that harness alone.
func modelsFor(harness string, listed []string) []string {
	var models []string
	for _, entry := range listed {
		name, model, qualified := strings.Cut(entry, "=")
		if !qualified {
			models = append(models, entry)
		} else if name == harness {
			models = append(models, model)
		}
	}
	return lists.Distinct(models)
}
