// Package plan turns a project's configuration, cases and instructions, and the
// flags of a command, into a plan and the specifications of its trials.
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/project/suite"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Options are what a command's flags choose. A zero value leaves the choice to
// the configuration or the case.
type Options struct {
	// Dir is the project's folder; see config.Root.
	Dir string
	// Paths are files and folders of cases.
	Paths []string
	// Cases, Tags and Arms select by name or glob.
	Cases, Tags, Arms []string
	Harnesses, Models []string
	Split             instruction.Split
	Runs              int
	Timeout           time.Duration
	Seed              uint64
	Label             string
	Rehearse          bool
	// Out is the folder that holds runs.
	Out string
	// SharedDir and RulesSource say where the rules come from, if not from the project.
	SharedDir, RulesSource string
	// The rest of these are the flags of `claude plugin eval`.
	Ablation, EvalDir, JudgeModel, Mocks string
	AllowTools                           []string
	Scaffold, RealServers                bool
	// Against is a git ref to compare the instructions with. Changed keeps only the cases that guard what differs.
	Against string
	Changed bool
	// FailOn is what is to fail the run, or "".
	FailOn string
	// Settings are the values of the flags that harnesses add.
	Settings map[string]string
	// Host is keepcut's own environment.
	Host workspace.Env `json:"-"`
	// Remote means that other machines will run the trials, with their own CLIs, logins and sandboxes.
	Remote bool `json:"-"`

	// CasesOptional means that having no cases is not an error, and NoCases that none are wanted.
	CasesOptional, NoCases bool
	// Listing means that the plan is only to be printed, so a missing baseline is no error.
	Listing bool
	// Inert switches every hook and server off, and Automate switches the repository's on.
	Inert, Automate bool

	// parcel is what the project was unpacked from, or nil. It answers for git.
	parcel *unpacked
}

// A Project is everything that a plan is made from.
type Project struct {
	Options
	Config *config.Config
	// Suite holds the selected cases.
	Suite []spec.Case
	// InUse holds the selected harnesses.
	InUse        []*harness.Harness
	Instructions *instruction.Set
	Automation   Automation
	Warnings     []string

	// loaded holds the cases that were read, selected or not.
	loaded []spec.Case
	// displacedCases are the configured folders of cases that --eval-dir replaces.
	displacedCases []string

	plugins []plugin
	shared  *shared
	// earlier is the project at the ref Against, or nil. past marks such a project.
	earlier *Project
	past    bool
	// pastFiles are the files that such a project needs, if it is Remote.
	pastFiles spec.Tree
	// plain are its ordinary files that are instructions today.
	plain spec.Tree
	// unavailable is why the rules that were asked for could not be found.
	unavailable error

	// private are the paths that no agent may find in its workspace: cases,
	// overlays, the configuration and stored runs.
	private []string
}

// Load reads a project. It reports the faults of the configuration and of all cases together.
func Load(o Options) (*Project, error) {
	cfg, configErr := config.Load(o.Dir)
	if cfg == nil {
		return nil, configErr
	}
	p := &Project{Options: o, Config: cfg}
	if o.EvalDir != "" {
		p.displacedCases = cfg.Cases
	}
	if dir := cmp.Or(suite.EvalDir(cfg.Dir, o.EvalDir), o.EvalDir); dir != "" && (!cfg.CasesSet || o.EvalDir != "") {
		cfg.Cases = []string{cfg.Path(dir)}
	}
	if o.Inert || o.Automate {
		cfg.ProjectHooks = &o.Automate
		cfg.ProjectMCP = o.Automate
	}
	all, casesErr := p.loadCases()
	if o.NoCases {
		casesErr, p.Warnings = nil, nil
	}
	if err := errors.Join(configErr, casesErr); err != nil {
		return nil, err
	}
	if err := errors.Join(p.applySuites(all), p.selectCases(all), p.selectHarnesses(), p.findChecker()); err != nil {
		return nil, err
	}
	p.loaded = all
	p.private = append(p.private, cfg.Path(config.FileName), cfg.Path(config.RemovedFileName), cfg.Path(".keepcut"), o.Out)
	p.private = append(p.private, cfg.Cases...)
	for _, c := range all {
		p.private = append(p.private, c.Path)
		for _, plugin := range c.Plugins {
			p.private = append(p.private, suite.EvalDir(plugin, o.EvalDir))
		}
	}
	for _, arm := range cfg.Arms {
		p.private = append(append(p.private, arm.Overlay), arm.Plugins...)
	}
	if o.NoCases {
		p.Suite = nil
	}
	p.unavailable = p.findShared()
	if p.unavailable != nil && (!o.Listing || o.RulesSource != FromBaseline) {
		return nil, p.unavailable
	}
	if err := p.findInstructions(p.listing()); err != nil {
		return nil, err
	}
	if err := p.checkEncodings(); err != nil {
		return nil, err
	}
	return p, p.findAutomation()
}

func (p *Project) loadCases() ([]spec.Case, error) {
	paths := p.Paths
	if len(paths) == 0 {
		paths = slices.DeleteFunc(slices.Clone(p.Config.Cases), func(dir string) bool {
			_, err := os.Stat(dir)
			return err != nil && (len(p.Config.Cases) == 1 || p.CasesOptional)
		})
	}
	if len(paths) == 0 && !p.Config.CasesSet && !p.NoCases { // the project may have only its skills' own
		for _, name := range p.listing() {
			if strings.HasSuffix(name, "/evals/evals.json") {
				paths = append(paths, p.Config.Path(filepath.Dir(name)))
			}
		}
	}
	s, err := suite.Load(paths, p.EvalDir)
	p.Warnings = append(p.Warnings, s.Warnings...)
	for _, c := range s.Cases {
		p.Config.MarkRemoved(c.Covers)
	}
	if err == nil && len(s.Cases) == 0 && !p.CasesOptional {
		var shown []string
		for _, path := range orElse(p.Paths, p.Config.Cases) {
			shown = append(shown, input.Display(path))
		}
		err = fmt.Errorf("there are no cases in %s; write some with keepcut init, or name their folder", strings.Join(shown, ", "))
		if _, statErr := os.Stat(p.Config.Path("eval/cases.json")); statErr == nil && len(p.Paths) == 0 {
			err = errors.New(
				"to run eval/cases.json, name it, and give its arms and its guard in keepcut.yaml: see cases.json in docs/teaching.md of the manual",
			)
		}
	}
	return s.Cases, err
}

func (p *Project) selectCases(all []spec.Case) error {
	var names, tags []string
	for _, c := range all {
		names = append(names, c.Name)
		tags = append(tags, c.Tags...)
	}
	slices.Sort(tags)
	names, nameErr := choose("--case", "case", p.Cases, names)
	tags, tagErr := choose("--tag", "tag", p.Tags, slices.Compact(tags))
	if err := errors.Join(nameErr, tagErr); err != nil {
		return err
	}
	for _, c := range all {
		tagged := slices.ContainsFunc(c.Tags, func(tag string) bool { return slices.Contains(tags, tag) })
		if (len(p.Cases) == 0 || slices.Contains(names, c.Name)) && (len(p.Tags) == 0 || tagged) {
			p.Suite = append(p.Suite, c)
		}
	}
	if len(p.Suite) == 0 && len(all) > 0 {
		return errors.New("no case matches both --case and --tag; drop one of them")
	}
	return nil
}

func (p *Project) selectHarnesses() error {
	known := registry.All()
	for _, c := range p.Config.Custom {
		known = append(known, registry.Custom(c.Name, p.Config.Dir, c.Command, c.Stream))
	}
	var names []string
	for _, h := range known {
		names = append(names, h.Name)
	}
	// A harness's own flag chooses it, as it did in the runner that had no other.
	var implied []string
	for _, h := range known {
		if slices.ContainsFunc(h.Settings, func(s harness.Setting) bool { return p.Settings[s.Name] != "" }) &&
			!slices.Contains(p.Config.Harnesses, h.Name) {
			implied = append(implied, h.Name)
		}
	}
	chosen, err := choose("--harness", "harness", orElse(p.Harnesses, orElse(implied, p.Config.Harnesses)), names)
	for _, name := range chosen {
		p.InUse = append(p.InUse, known[slices.Index(names, name)])
	}
	for _, h := range known {
		given := slices.IndexFunc(h.Settings, func(s harness.Setting) bool { return p.Settings[s.Name] != "" })
		switch used := slices.Contains(p.InUse, h); {
		case used && h.Configure != nil:
			err = errors.Join(err, h.Configure(p.Settings))
		case !used && given >= 0:
			err = errors.Join(err, fmt.Errorf("--%s is for the harness %s; add --harness %s", h.Settings[given].Name, h.Name, h.Name))
		}
	}
	for _, model := range orElse(p.Models, p.Config.Models) {
		if name, _, qualified := strings.Cut(model, "="); qualified && !slices.Contains(names, name) {
			err = errors.Join(err, fmt.Errorf("the model %q is for no harness; %s", model, input.Suggest(name, names)))
		}
	}
	return err
}

func (p *Project) findInstructions(files []string) (err error) {
	o := instruction.Options{Include: p.Config.Include, MayLack: p.past, Split: cmp.Or(p.Split, p.Config.Split)}
	for _, h := range p.InUse {
		o.Loaders = append(o.Loaders, instruction.Loader{Name: h.Name, Loading: h.Loading})
	}
	for _, h := range registry.CLIs() {
		o.Others = append(o.Others, h.Loading)
	}
	o.Listing = p.public(files)
	o.Plugins, o.Skills = p.subjects()
	if p.shared != nil {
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

// Harness returns the harness in use that has a name.
func (p *Project) Harness(name string) *harness.Harness {
	return p.InUse[slices.IndexFunc(p.InUse, func(h *harness.Harness) bool { return h.Name == name })]
}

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

// Warnf adds a warning, once.
func (p *Project) Warnf(format string, args ...any) {
	if w := fmt.Sprintf(format, args...); !slices.Contains(p.Warnings, w) {
		p.Warnings = append(p.Warnings, w)
	}
}

func orElse[T any](list, other []T) []T {
	if len(list) > 0 {
		return list
	}
	return other
}
