package config

import (
	"os"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

// An Arm is one variant of the instructions and settings.
type Arm struct {
	Name string
	// Keep selects the text that the arm starts from; nil means all of it. The text that Drop
	// selects is then removed, and so are the DropLargest largest rule files.
	Keep, Drop  []spec.Selector
	DropLargest int
	// RootOnly keeps the root files and their imports alone.
	RootOnly bool
	// A case's subject is the plugin or skill that the case tests. SubjectOnly keeps only subjects, and none
	// of the project's instructions. NoSubject removes each case's own subject.
	SubjectOnly, NoSubject bool
	// Overlay is a folder whose files replace or join the arm's, or "".
	Overlay      string
	Env          map[string]string
	Args         []string
	SystemPrompt string
	// Patch is the content of a file that is passed to the harness as it is.
	Patch string
	// Plugins are the folders of the plugins that the arm adds.
	Plugins []string
	MCP     map[string]spec.Server
	// ToolDescriptions maps the full name of an MCP tool to the description that the arm gives it.
	// DescribedAt maps the same name to its place in the configuration, for messages.
	ToolDescriptions, DescribedAt map[string]string
}

// The names of the built-in arms that other code relies on.
const (
	Full    = "full"
	Bare    = "bare"
	With    = "with"
	Without = "without"
)

// BuiltinArms returns the four plain built-in arms, then their aliases (such as "v0-full"), then the arms with and without.
func BuiltinArms() []Arm {
	arms := []Arm{
		{Name: Full},
		{Name: "no-top3", DropLargest: 3},
		{Name: "no-rules", RootOnly: true},
		{Name: Bare, Keep: []spec.Selector{}, NoSubject: true},
	}
	for i, prefix := range []string{"v0-", "v1-", "v2-", "v3-"} {
		alias := arms[i]
		alias.Name = prefix + alias.Name
		arms = append(arms, alias)
	}
	return append(arms, Arm{Name: With, SubjectOnly: true}, Arm{Name: Without, SubjectOnly: true, NoSubject: true})
}

// PlainArms is the number of plain arms at the start of BuiltinArms. A glob in --arm matches only those built-in arms.
const PlainArms = 4

// armFile is an entry under the key arms.
type armFile struct {
	Keep         []input.Value `yaml:"keep" holds:"text"`
	Drop         []input.Value `yaml:"drop" holds:"text"`
	DropLargest  *int          `yaml:"drop_largest"`
	Overlay      input.Value   `yaml:"overlay" holds:"text"`
	Env          input.Value   `yaml:"env" holds:"map:text"`
	Args         []string      `yaml:"args"`
	SystemPrompt string        `yaml:"system_prompt"`
	Plugins      []input.Value `yaml:"plugins" holds:"text"`
	MCP          input.Value   `yaml:"mcp" holds:"text|map:server"`
	Patch        input.Value   `yaml:"patch" holds:"text"`
	Descriptions input.Value   `yaml:"tool_descriptions" holds:"map:text"`
}

func (c *Config) readArm(e input.Entry) Arm {
	var f armFile
	e.Value.Decode(&f)
	arm := Arm{Name: Name(e.Key)}
	// An arm with a built-in name starts as that built-in arm, unless it has keep, drop or drop_largest.
	for _, builtin := range BuiltinArms() {
		if builtin.Name == arm.Name && f.Keep == nil && f.Drop == nil && f.DropLargest == nil {
			arm = builtin
		}
	}
	if f.Keep != nil {
		// "keep: []" must give an empty list and not nil, since nil keeps everything.
		arm.Keep = append([]spec.Selector{}, Selectors(f.Keep)...)
	}
	arm.Drop = Selectors(f.Drop)
	if f.DropLargest != nil {
		arm.DropLargest = *f.DropLargest
		e.Value.Key("drop_largest").AtLeast(0)
	}
	arm.Env = Env(f.Env)
	arm.Args = f.Args
	arm.SystemPrompt = f.SystemPrompt
	if f.Overlay.Present() {
		arm.Overlay = c.folder(f.Overlay)
	}
	for _, v := range f.Plugins {
		arm.Plugins = append(arm.Plugins, c.folder(v))
	}
	if f.Patch.Present() {
		c.Files = append(c.Files, c.Path(f.Patch.Scalar()))
		data, err := input.ReadBytes(c.Path(f.Patch.Text()))
		arm.Patch = string(data)
		if err != nil {
			f.Patch.Faultf("%v; paths are relative to %s", err, FileName)
		}
	}
	arm.MCP = c.readServers(f.MCP)
	arm.readDescriptions(f.Descriptions)
	return arm
}

func (a *Arm) readDescriptions(v input.Value) {
	for _, e := range entries(v) {
		name := e.Key.Text()
		text := strings.TrimSpace(e.Value.Scalar())
		rest, isMCP := strings.CutPrefix(name, "mcp__")
		server, tool, _ := strings.Cut(rest, "__")
		if !isMCP || server == "" || tool == "" {
			e.Key.Faultf("%q is not the name of an MCP tool; write mcp__SERVER__TOOL", name)
		} else if text == "" {
			e.Key.Faultf("%s has no description; write one, or take the tool out to keep its own", name)
		}
		if a.ToolDescriptions == nil {
			a.ToolDescriptions = map[string]string{}
			a.DescribedAt = map[string]string{}
		}
		a.ToolDescriptions[name] = text
		a.DescribedAt[name] = e.Key.Where()
	}
}

// folder returns the absolute path that v names, and records a fault unless a folder is there.
func (c *Config) folder(v input.Value) string {
	dir := c.Path(v.Scalar())
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		v.Faultf("there is no folder %s; paths are relative to %s", input.Display(dir), FileName)
	}
	return dir
}
