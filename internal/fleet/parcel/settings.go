package parcel

import (
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
)

// collectSettings collects the allowlisted keys of the settings files. The other keys may hold a secret.
func collectSettings(p *project.Project, c *collector) {
	for _, f := range p.Automation.Settings {
		name := p.Config.Path(f.Path)
		doc := harness.ParseDocument(f.Path, f.Data).Only(f.Keys)
		if !c.has(name) && len(doc) > 0 {
			c.files[name] = spec.File{Data: doc.Encode(f.Path)}
		}
	}
}
