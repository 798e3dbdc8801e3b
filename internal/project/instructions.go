package project

import (
	"cmp"
	"errors"

	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

func (p *Project) findInstructions(files []string) (err error) {
	o := instruction.Options{Include: p.Config.Include, MayLack: p.isPast, Split: p.Split(), HarnessFolders: registry.OwnFolders()}
	for _, h := range p.InUse {
		o.Loaders = append(o.Loaders, instruction.Loader{Name: h.Name, Loading: h.Loading})
	}
	for _, h := range registry.CLIs() {
		o.Others = append(o.Others, h.Loading)
	}
	o.Listing = p.Public(files)
	o.Plugins, o.Skills = p.subjects()
	if p.Shared != nil {
		err = p.mount(o)
	} else {
		p.Instructions, err = instruction.Find(p.Config.Dir, o)
	}
	if err != nil {
		return err
	}
	p.coverSubjects(p.Suite)
	return p.readPlugins(o.Plugins)
}

// Split says how finely the instructions are divided into units.
func (p *Project) Split() instruction.Split { return cmp.Or(p.Options.Split, p.Config.Split) }

// Select returns what some selectors name together, and a fault for each that names nothing.
func (p *Project) Select(selectors []spec.Selector) (instruction.Subset, error) {
	sub := p.Instructions.None()
	var errs []error
	for _, sel := range selectors {
		one, err := p.Instructions.Select(sel)
		sub.MarkAll(one, true)
		errs = append(errs, err)
	}
	return sub, errors.Join(errs...)
}
