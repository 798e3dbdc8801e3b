// Package project loads everything that a plan is made from: the configuration, the cases, the harnesses and the instructions.
package project

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/project/suite"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Project is the result of Load. It does not change afterwards: methods such as WithCases return a copy.
type Project struct {
	Options Options
	Config  *config.Config
	// Suite holds the selected cases.
	Suite []spec.Case
	// Rules holds the rule graders. They are loaded even if there are no cases.
	Rules []spec.Grader
	// InUse holds the selected harnesses.
	InUse        []*harness.Harness
	Instructions *instruction.Set
	Automation   Automation
	// Plugins holds the plugins that the selected cases test.
	Plugins []Plugin
	// Shared is set if the rules under test come from outside the project.
	Shared *Shared
	// RulesError says why the requested baseline was not found. It can be set only with Options.Listing.
	RulesError error
	// Private lists the paths that no agent may find in its workspace: cases, overlays, the configuration and stored runs.
	Private []string
	// Warnings are those that loading gave.
	Warnings []string

	source Source
	// loaded holds every case that was read, selected or not.
	loaded []spec.Case
	// displacedCases lists the configured folders of cases that --eval-dir replaces.
	displacedCases []string
	// isPast is set if the instructions come from an earlier commit.
	isPast bool
}

// Load reads the project in a folder on this machine. It reports the faults of the configuration and of all cases together.
func Load(o Options) (*Project, error) { return LoadFrom(gitSource{}, o) }

// LoadFrom is Load for a project whose files came from another source.
func LoadFrom(source Source, o Options) (*Project, error) {
	cfg, configErr := config.Load(o.Dir)
	if cfg == nil {
		return nil, configErr
	}
	p := &Project{Options: o, Config: cfg, source: source}
	p.overrideConfig()
	cases, casesErr := p.loadCases()
	if o.NoCases {
		casesErr = nil
		p.Warnings = nil
	}
	rulesErr := p.loadRules()
	if err := errors.Join(configErr, casesErr, rulesErr); err != nil {
		return nil, err
	}

	suitesErr := p.applySuites(cases)
	selectionErr := p.selectCases(cases)
	harnessErr := p.selectHarnesses()
	checkerErr := p.findChecker()
	if err := errors.Join(suitesErr, selectionErr, harnessErr, checkerErr); err != nil {
		return nil, err
	}
	p.loaded = cases
	p.Private = p.privatePaths()
	if o.NoCases {
		p.Suite = nil
	}

	p.RulesError = p.findShared()
	mayLackRules := o.Listing && o.RulesSource == FromBaseline
	if p.RulesError != nil && !mayLackRules {
		return nil, p.RulesError
	}
	if err := p.findInstructions(p.ListFiles()); err != nil {
		return nil, err
	}
	if err := p.checkEncodings(); err != nil {
		return nil, err
	}
	return p, p.findAutomation()
}

// overrideConfig applies the options that outrank the configuration.
func (p *Project) overrideConfig() {
	o, cfg := p.Options, p.Config
	if o.EvalDir != "" {
		p.displacedCases = cfg.Cases
	}
	evalDir := cmp.Or(suite.EvalDir(cfg.Dir, o.EvalDir), o.EvalDir)
	if evalDir != "" && (!cfg.CasesSet || o.EvalDir != "") {
		cfg.Cases = []string{cfg.Path(evalDir)}
	}
	if o.Inert || o.Automate {
		cfg.ProjectHooks = &o.Automate
		cfg.ProjectMCP = o.Automate
	}
}

// privatePaths returns the first value of Private.
func (p *Project) privatePaths() []string {
	cfg := p.Config
	paths := []string{cfg.Path(config.FileName), cfg.Path(config.RemovedFileName), cfg.Path(".keepcut"), p.Options.Out}
	paths = append(paths, cfg.Cases...)
	if len(p.Rules) > 0 {
		paths = append(paths, cfg.Path(spec.RulesFile))
	}
	for _, c := range p.loaded {
		paths = append(paths, c.Path)
		for _, plugin := range c.Plugins {
			paths = append(paths, suite.EvalDir(plugin, p.Options.EvalDir))
		}
	}
	for _, arm := range cfg.Arms {
		paths = append(paths, arm.Overlay)
		paths = append(paths, arm.Plugins...)
	}
	return paths
}

// WithCases returns a copy of the project that has only those selected cases for which keep returns true.
func (p *Project) WithCases(keep func(spec.Case) bool) *Project {
	narrowed := *p
	narrowed.Suite = slices.DeleteFunc(slices.Clone(p.Suite), func(c spec.Case) bool { return !keep(c) })
	return &narrowed
}

// warnf adds a warning, once.
func (p *Project) warnf(format string, args ...any) {
	if w := fmt.Sprintf(format, args...); !slices.Contains(p.Warnings, w) {
		p.Warnings = append(p.Warnings, w)
	}
}
