package spec

import "github.com/keepcut/keepcut/internal/spec/trace"

// A Cell is a place in the table of results.
type Cell struct {
	Case    string `json:"case"`
	Arm     string `json:"arm"`
	Harness string `json:"harness"`
	// Model is the model that was asked for; "" is the harness's default.
	Model string `json:"model"`
}

// An Order is a strategy's request for one trial.
type Order struct {
	// ID is the trial's place in the plan, from 1.
	ID int `json:"id"`
	Cell
	// Repeat counts the trials of this cell, from 1.
	Repeat int `json:"repeat"`
	// Step names the part of a search that wants the trial.
	Step string `json:"step,omitempty"`
	// Fresh means that a claim will rest on the trial, so no earlier one may stand in for it.
	Fresh bool `json:"fresh,omitempty"`
}

// A Strategy decides what to run next, from its plan, its seed and the
// outcomes so far. It does no I/O, and does not depend on when Next is called.
type Strategy interface {
	// Next returns the next order, or false if there is none until more
	// outcomes are known. With no order outstanding, false means the end.
	Next() (Order, bool)
	// Observe takes the outcome of the earliest order that has not yet been observed.
	Observe(Observation)
}

// A Spec holds everything needed to run one trial. It holds no secret and no
// path of the machine that made it.
type Spec struct {
	Order
	// Base identifies the repository's files under the workspace, or is "".
	Base Digest `json:"base,omitempty"`
	// Files are the arm's instructions.
	Files Tree `json:"files,omitempty"`
	// Plugins are by folder name, and are put beside the workspace.
	Plugins map[string]Tree `json:"plugins,omitempty"`
	// Beside holds further folders for the agent to read, by name.
	Beside  map[string]Tree `json:"beside,omitempty"`
	Mocks   []Mock          `json:"mocks,omitempty"`
	Judge   Judge           `json:"judge,omitzero"`
	Fixture []Step          `json:"fixture,omitempty"`
	Stage   Stage           `json:"stage"`
	Then    []Stage         `json:"then,omitempty"`
	Bounded *Bounded        `json:"bounded,omitempty"`
	Cleanup *Cleanup        `json:"cleanup,omitempty"`
	Agent   Agent           `json:"agent"`
	Shell   Shell           `json:"shell,omitzero"`
	Graders []Grader        `json:"graders"`
	// Rules holds the project's rule graders.
	Rules []Grader `json:"rules,omitempty"`
	// Watch lists the files that arrive only on demand, so that the record can say which did.
	Watch []string `json:"watch,omitempty"`
	// Programs lists the hooks and servers that are units, so that the record can say which started.
	Programs []Program `json:"programs,omitempty"`
	// Prices are by the name of a model or a harness, and override the table of list prices.
	Prices map[string]Price `json:"prices,omitempty"`
	// CostCap is the most that the agent may cost, in US dollars, where the CLI can be told; 0 for no cap.
	CostCap float64 `json:"cost_cap,omitempty"`
	// JudgeCap is the most that the judges may cost, besides what the agent leaves of CostCap; 0 for no cap.
	JudgeCap float64 `json:"judge_cap,omitempty"`
	// Rehearsed means that Stage.Script plays the model, its chances drawn from Seed.
	Rehearsed bool   `json:"rehearsed,omitempty"`
	Seed      uint64 `json:"seed,omitempty"`
}

// An Agent says how to start the harness that the Cell names.
type Agent struct {
	Version string            `json:"version,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// PassEnv names variables whose values come from the machine that runs the trial.
	PassEnv []string          `json:"pass_env,omitempty"`
	MCP     map[string]Server `json:"mcp,omitempty"`
	// Descriptions replaces the descriptions of MCP tools, by their full names. A tool with "" keeps its own description, but its
	// server still runs behind the relay.
	Descriptions map[string]string `json:"descriptions,omitempty"`
	// Patch is the content of the arm's patch file, for a harness that takes one.
	Patch string `json:"patch,omitempty"`
	// NoHooks means that no hook may run, not even a plugin's.
	NoHooks bool `json:"no_hooks,omitempty"`
	// NoFallback means that the full set of instructions has the harness's own root file, such as CLAUDE.md. An arm without that
	// file must not load another file in its place.
	NoFallback bool `json:"no_fallback,omitempty"`
	// Judge means that the agent answers a judge's question, and so must have none of the plugins under test.
	Judge bool `json:"-"`
}

// A Price is what a model costs, in US dollars for a million tokens.
type Price struct {
	Input      float64 `json:"input" yaml:"input"`
	CacheRead  float64 `json:"cache_read" yaml:"cache_read"`
	CacheWrite float64 `json:"cache_write" yaml:"cache_write"`
	Output     float64 `json:"output" yaml:"output"`
}

// Of returns what some tokens cost.
func (p Price) Of(u trace.Usage) float64 {
	perMillion := p.Input*float64(u.Input) +
		p.CacheRead*float64(u.CacheRead) +
		p.CacheWrite*float64(u.CacheWrite) +
		p.Output*float64(u.Output)
	return perMillion / 1e6
}

// PluginsVariable stands, in the settings of a Server, for the folder that holds a trial's plugins.
const PluginsVariable = "${KEEPCUT_PLUGINS}"

// A Server is an MCP server: a Command on standard input and output, or a URL.
type Server struct {
	Command string            `json:"command,omitempty" yaml:"command"`
	Args    []string          `json:"args,omitempty" yaml:"args"`
	Env     map[string]string `json:"env,omitempty" yaml:"env"`
	Type    string            `json:"type,omitempty" yaml:"type"`
	URL     string            `json:"url,omitempty" yaml:"url"`
	Headers map[string]string `json:"headers,omitempty" yaml:"headers"`
}

// Key hashes all that the agent can observe, with the repeat number. It leaves
// out the graders and the names of the case and the arm, so two trials with one
// key are the same experiment. The key includes Bounded, so that a bounded run never reuses a full trace.
func (s Spec) Key() Digest {
	trees := map[string]Digest{"": s.Files.Hash()}
	for name, t := range s.Plugins {
		trees[name] = t.Hash()
	}
	s.Order = Order{Cell: Cell{Harness: s.Harness, Model: s.Model}, Repeat: s.Repeat}
	s.Seed = 0
	s.CostCap = 0
	s.Judge = Judge{}
	s.JudgeCap = 0
	s.Cleanup = nil
	s.Files = nil
	s.Plugins = nil
	s.Graders = nil
	s.Rules = nil
	s.Watch = nil
	s.Prices = nil
	s.Programs = nil
	return HashOf(struct {
		Spec  Spec
		Trees map[string]Digest
	}{s, trees})
}
