package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
)

// Rehearsed reports whether a script plays the model: because of --rehearse, or because a harness has no other model.
func (p *Project) Rehearsed() bool {
	return p.Options.Rehearse || slices.ContainsFunc(p.InUse, func(h *harness.Harness) bool { return h.Play != nil })
}

// UsesOwnCommand reports whether a harness in use is the user's own command, which may call a provider even in a rehearsal.
func (p *Project) UsesOwnCommand() bool {
	return slices.ContainsFunc(p.InUse, func(h *harness.Harness) bool { return h.Play == nil && h.Install == "" })
}

// FindVersion checks that a harness can be started, and returns its version. If known is not "", the program is not asked again.
// There is a warning if keepcut was tested with another version.
func FindVersion(ctx context.Context, h *harness.Harness, known string) (version string, warnings []string, err error) {
	version = known
	path, err := h.Path()
	if err == nil && version == "" {
		version, err = h.Version(ctx, path)
	}
	if err == nil && h.Tested != "" && version != h.Tested {
		const format = "%s is at version %s, and keepcut was tested with %s; try --rehearse first"
		warnings = append(warnings, fmt.Sprintf(format, h.Name, version, h.Tested))
	}
	return version, warnings, err
}

// AllHarnesses returns every harness that the project could use, followed by those in use.
// If a name occurs twice, the later harness has the run's settings.
func (p *Project) AllHarnesses() []*harness.Harness {
	all := registry.All()
	for _, c := range p.Config.Custom {
		all = append(all, registry.Custom(c.Name, p.Config.Dir, c.Command, c.Stream))
	}
	return append(all, p.InUse...)
}

// selectHarnesses sets InUse, and configures each harness in use with its own flags.
func (p *Project) selectHarnesses() error {
	known := p.AllHarnesses()
	var names, implied []string
	for _, h := range known {
		names = append(names, h.Name)
		// Giving a harness's own flag selects the harness.
		if p.givenFlag(h) != "" && !slices.Contains(p.Config.Harnesses, h.Name) {
			implied = append(implied, h.Name)
		}
	}
	patterns := lists.FirstNonEmpty(p.Options.Harnesses, lists.FirstNonEmpty(implied, p.Config.Harnesses))
	chosen, err := Choose("--harness", "harness", patterns, names)
	errs := []error{err}
	for _, name := range chosen {
		p.InUse = append(p.InUse, known[slices.Index(names, name)])
	}
	for _, h := range known {
		isUsed := slices.Contains(p.InUse, h)
		if isUsed && h.Configure != nil {
			errs = append(errs, h.Configure(p.Options.Settings))
		}
		if flag := p.givenFlag(h); !isUsed && flag != "" {
			errs = append(errs, fmt.Errorf("--%s is for the harness %s; add --harness %s", flag, h.Name, h.Name))
		}
	}
	for _, h := range registry.CLIs() {
		if p.Options.EveryCLI && !slices.Contains(chosen, h.Name) {
			p.InUse = append(p.InUse, h)
		}
	}
	for _, model := range lists.FirstNonEmpty(p.Options.Models, p.Config.Models) {
		if name, _, qualified := strings.Cut(model, "="); qualified && !slices.Contains(names, name) {
			errs = append(errs, fmt.Errorf("the model %q is for no harness; %s", model, input.Suggest(name, names)))
		}
	}
	return errors.Join(errs...)
}

// givenFlag returns the name of the first of a harness's own flags that the user has given, or "".
func (p *Project) givenFlag(h *harness.Harness) string {
	for _, setting := range h.Settings {
		if p.Options.Settings[setting.Name] != "" {
			return setting.Name
		}
	}
	return ""
}

// Harness returns the harness in use that has a name.
func (p *Project) Harness(name string) *harness.Harness {
	return p.InUse[slices.IndexFunc(p.InUse, func(h *harness.Harness) bool { return h.Name == name })]
}
