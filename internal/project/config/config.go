// Package config reads keepcut.yaml.
package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

// FileName is the name of the configuration file.
const FileName = spec.ConfigFile

// DefaultBudget caps a run, in US dollars, unless something else is set.
const DefaultBudget = 20

// A Config is keepcut.yaml with its defaults filled in. Its paths are absolute.
type Config struct {
	// Dir is the project's folder, without links.
	Dir string
	// Found means that the project has a configuration file.
	Found bool
	// Files are the other files that were read to load the configuration, such as an arm's patch.
	Files []string
	// CasesSet means that the file says where the cases are.
	CasesSet bool
	// HarnessesSet means that the file chooses the harnesses.
	HarnessesSet bool

	Include, Pin []spec.Selector
	Split        instruction.Split
	Cases        []string
	Harnesses    []string
	Models       []string
	Budget       float64
	Arms         []Arm
	Env          map[string]string
	PassEnv      []string
	Custom       []Custom
	// TrialBudget caps one trial; 0 means that keepcut chooses the cap.
	TrialBudget float64
	// AllowOverage lets a run go on when a subscription bills for extra usage.
	AllowOverage bool
	Sandbox      bool
	// Readable and Writable add to what the sandbox allows.
	Readable, Writable []string
	// Prices are by the name of a model, or of a harness.
	Prices map[string]spec.Price
	// Prepare is run once in the repository's files, before any trial that starts from them.
	Prepare string
	// ProjectHooks is nil unless the file sets it.
	ProjectHooks *bool
	ProjectMCP   bool
	// Judge holds the file's settings for the judge, with no defaults filled in.
	Judge spec.Judge
	// Setup is the command of run --setup.
	Setup string
	// DefaultSuite is the tag of the cases that are run when none are chosen.
	DefaultSuite string
	Suites       []Suite
	Shell        spec.Shell
	Probes       Probes
	// MCP holds the servers that every arm has.
	MCP map[string]spec.Server

	// removed holds the lines of RemovedFileName.
	removed []string
}

// Probes are the settings of keepcut probe. A zero value leaves the default.
type Probes struct {
	Dir     string        `yaml:"dir"`
	Timeout time.Duration `yaml:"timeout"`
}

// A Custom is a user's own command as a harness.
type Custom struct {
	Name    string
	Command []string `yaml:"command"`
	Stream  string   `yaml:"stream" holds:"stream"`
}

// configFile is the top level of keepcut.yaml. A holds tag gives the JSON Schema of an input.Value; see JSONSchema.
type configFile struct {
	Instructions struct {
		Include []input.Value `yaml:"include" holds:"text"`
		Split   input.Value   `yaml:"split" holds:"split"`
		Pin     []input.Value `yaml:"pin" holds:"text"`
	} `yaml:"instructions"`
	Cases        []string      `yaml:"cases"`
	Harness      []input.Value `yaml:"harness" holds:"text"`
	Model        []string      `yaml:"model"`
	Budget       float64       `yaml:"budget_usd"`
	Arms         input.Value   `yaml:"arms" holds:"map:arm"`
	Env          input.Value   `yaml:"env" holds:"map:text"`
	PassEnv      []input.Value `yaml:"pass_env" holds:"text"`
	Harnesses    input.Value   `yaml:"harnesses" holds:"map:harness"`
	TrialBudget  float64       `yaml:"trial_budget_usd"`
	AllowOverage bool          `yaml:"allow_overage"`
	Sandbox      input.Value   `yaml:"sandbox" holds:"sandbox"`
	Readable     []string      `yaml:"readable"`
	Writable     []string      `yaml:"writable"`
	Prices       input.Value   `yaml:"prices" holds:"map:price"`
	Prepare      string        `yaml:"prepare"`
	ProjectHooks *bool         `yaml:"project_hooks"`
	ProjectMCP   bool          `yaml:"project_mcp"`
	Judge        input.Value   `yaml:"judge" holds:"judge"`
	Setup        string        `yaml:"setup"`
	DefaultSuite string        `yaml:"default_suite"`
	Suites       input.Value   `yaml:"suites" holds:"map:suite"`
	Shell        input.Value   `yaml:"shell" holds:"shell"`
	Guard        input.Value   `yaml:"guard" holds:"guard"`
	MCP          input.Value   `yaml:"mcp" holds:"text|map:server"`
	Probes       input.Value   `yaml:"probes" holds:"text|probes"`
}

// mistakenNames returns the names that people give the configuration by mistake.
func mistakenNames() []string {
	return []string{"keepcut.yml", ".keepcut.yaml", ".keepcut.yml", "keepcut.yaml.txt", ".keepcut/keepcut.yaml", ".keepcut/config.yaml"}
}

// Root returns the folder of the project that dir is in: the nearest one with a
// configuration or a plugin's manifest, else the top of the git repository, else dir.
func Root(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", err
	}
	for d := dir; ; d = filepath.Dir(d) {
		// In a worktree, .git is a file. A .git folder marks a repository only if it has a HEAD.
		for _, marker := range append(mistakenNames(), FileName, instruction.Manifest, ".git", ".git/HEAD") {
			if info, err := os.Stat(filepath.Join(d, marker)); err == nil && !info.IsDir() {
				return d, nil
			}
		}
		if d == filepath.Dir(d) {
			return dir, nil
		}
	}
}

// Load reads the configuration of the project at dir. A project need not have one.
// If the file has faults, Load returns them together with a Config that holds what could be read.
func Load(dir string) (*Config, error) {
	doc, found, err := readDocument(dir)
	if err != nil {
		return nil, err
	}
	f := configFile{Cases: []string{"evals"}, Budget: DefaultBudget}
	doc.Root.Decode(&f)
	c := &Config{
		Dir:          dir,
		Found:        found,
		CasesSet:     doc.Root.Key("cases").Present(),
		Include:      Selectors(f.Instructions.Include),
		Pin:          Selectors(f.Instructions.Pin),
		Split:        instruction.BySection,
		Models:       f.Model,
		Budget:       f.Budget,
		TrialBudget:  f.TrialBudget,
		AllowOverage: f.AllowOverage,
		Env:          Env(f.Env),
		Prices:       readPrices(f.Prices),
		Prepare:      f.Prepare,
		ProjectHooks: f.ProjectHooks,
		ProjectMCP:   f.ProjectMCP,
		Setup:        f.Setup,
		DefaultSuite: f.DefaultSuite,
		Shell:        readShell(f.Shell, f.Guard),
	}
	if split := f.Instructions.Split.OneOf("split", instruction.Splits()...); split != "" {
		c.Split = instruction.Split(split)
	}
	if c.Budget <= 0 {
		doc.Root.Key("budget_usd").Faultf("a budget must be above 0")
	}
	doc.Root.Key("trial_budget_usd").AtLeast(0.001)
	for _, v := range f.PassEnv {
		c.PassEnv = append(c.PassEnv, variableName(v))
	}
	c.Sandbox = f.Sandbox.Scalar() != "false" && f.Sandbox.OneOf("sandbox", "auto", "off") != "off"
	c.Cases = c.paths(f.Cases)
	c.Readable = c.paths(f.Readable)
	c.Writable = c.paths(f.Writable)
	c.readHarnesses(f)
	c.readJudge(f.Judge)
	c.MCP = c.readServers(f.MCP)
	c.readProbes(f.Probes)
	for _, e := range entries(f.Suites) {
		c.Suites = append(c.Suites, readSuite(e))
	}
	for _, e := range entries(f.Arms) {
		c.Arms = append(c.Arms, c.readArm(e))
	}
	removedErr := c.readRemoved()
	return c, errors.Join(doc.Faults.Err(), removedErr)
}

// readDocument parses the configuration file in dir. If there is none, it returns an empty document.
func readDocument(dir string) (doc *input.Document, found bool, err error) {
	doc, err = input.Read(filepath.Join(dir, FileName))
	if !errors.Is(err, fs.ErrNotExist) {
		return doc, err == nil, err
	}
	for _, name := range mistakenNames() {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return nil, false, errors.New(name + " is not read; rename it to " + FileName)
		}
	}
	return input.Parse(FileName, nil), false, nil
}

// readProbes reads the key probes, which is either a folder or a mapping of settings.
func (c *Config) readProbes(v input.Value) {
	c.Probes.Dir = v.Text()
	if c.Probes.Dir == "" {
		v.Decode(&c.Probes)
	}
	if c.Probes.Dir != "" {
		c.Probes.Dir = c.Path(c.Probes.Dir)
	}
}

// paths applies Path to each of a list.
func (c *Config) paths(list []string) []string {
	var resolved []string
	for _, p := range list {
		resolved = append(resolved, c.Path(p))
	}
	return resolved
}

// readHarnesses reads the custom harnesses that the file defines, and then the harnesses that it chooses.
func (c *Config) readHarnesses(f configFile) {
	var names []string
	for _, h := range registry.All() {
		names = append(names, h.Name)
	}
	for _, e := range entries(f.Harnesses) {
		custom := Custom{Name: Name(e.Key), Stream: registry.TextStream}
		e.Value.Decode(&custom)
		command := e.Value.Need("command")
		e.Value.Key("stream").OneOf("stream", registry.Streams()...)
		switch {
		case slices.Contains(names, custom.Name):
			e.Key.Faultf("%q is a built-in harness; give yours another name", custom.Name)
		case spec.Judge{Via: custom.Name}.Direct():
			e.Key.Faultf("%q names a kind of endpoint for judges; give your harness another name", custom.Name)
		case command.IsList() && len(custom.Command) == 0:
			command.Faultf("the command is empty; name a program")
		case faultIfCommandLine(command): // the call has recorded the fault
		case len(custom.Command) > 0:
			c.Custom = append(c.Custom, custom)
		}
		names = append(names, custom.Name)
	}
	for _, v := range f.Harness {
		c.Harnesses = append(c.Harnesses, v.OneOf("harness", names...))
	}
	c.HarnessesSet = len(c.Harnesses) > 0
	if !c.HarnessesSet {
		c.Harnesses = names[:1] // the first built-in harness is the default
	}
}

func readPrices(v input.Value) map[string]spec.Price {
	all := map[string]spec.Price{}
	for _, e := range entries(v) {
		// Cached tokens with no price of their own cost as much as other input, so that the estimate is not too low.
		var p spec.Price
		e.Value.Need("input").Decode(&p.Input)
		e.Value.Need("output")
		p.CacheRead = p.Input
		p.CacheWrite = p.Input
		e.Value.Decode(&p)
		for _, part := range e.Value.Entries() {
			part.Value.AtLeast(0)
		}
		all[e.Key.Text()] = p
	}
	return all
}

// Path makes a path from the configuration absolute. The path may start with "~/", or be relative to the project.
func (c *Config) Path(p string) string {
	if rest, ok := strings.CutPrefix(p+"/", "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(p) {
		return filepath.Clean(p)
	}
	return filepath.Join(c.Dir, p)
}
