package config

import (
	"path"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/spec"
)

type shellFile struct {
	Language input.Value `yaml:"language" holds:"language"`
	Tool     string      `yaml:"tool"`
}

// readShell reads the keys shell and guard. A guard checks each of the agent's shell commands, and can refuse it.
func readShell(v, guard input.Value) spec.Shell {
	var f shellFile
	v.Decode(&f)
	s := spec.Shell{Tool: f.Tool, Guard: readGuard(guard)}
	language := f.Language.OneOf("language", "bash", spec.Nushell)
	nushellRules := s.Guard != nil && s.Guard.Nushell
	if nushellRules && language == "bash" {
		f.Language.Faultf("the guard has Nushell's rules, which would refuse good bash; write nushell here, or take them out")
	}
	if language == spec.Nushell || nushellRules {
		s.Language = spec.Nushell
	}
	rest, isMCP := strings.CutPrefix(f.Tool, "mcp__")
	if f.Tool != "" && (!isMCP || !strings.Contains(rest, "__")) {
		v.Key("tool").Faultf("%q is not the name of an MCP tool; write it as mcp__SERVER__TOOL", f.Tool)
	}
	return s
}

type guardFile struct {
	Rules   []input.Value `yaml:"rules" holds:"ruleSet|rule"`
	Hints   []input.Value `yaml:"hints" holds:"hint"`
	Checker []string      `yaml:"checker"`
	Install bool          `yaml:"install"`
}

func readGuard(v input.Value) *spec.Guard {
	if !v.Present() {
		return nil
	}
	f := guardFile{Install: true}
	v.Decode(&f)
	g := &spec.Guard{Checker: f.Checker, Passive: !f.Install}
	faultIfCommandLine(v.Key("checker"))
	for _, item := range f.Rules {
		if item.IsMap() {
			g.Rules = append(g.Rules, readRule(item))
		} else {
			item.Scalar() // records a fault for a list
			if item.OneOf("rule set", spec.Nushell) != "" {
				g.Nushell = true
			}
		}
	}
	for _, item := range f.Hints {
		var h spec.Hint
		item.Decode(&h)
		h.ID, h.Message = readIDAndMessage(item)
		if item.IsMap() {
			Pattern(item.Need("pattern"), input.Value{})
		}
		g.Hints = append(g.Hints, h)
	}
	if v.IsMap() && len(f.Rules)+len(f.Hints)+len(f.Checker) == 0 {
		v.Faultf("this guard does nothing; give it rules, hints or a checker")
	}
	return g
}

type ruleFile struct {
	ID        string        `yaml:"id"`
	Message   string        `yaml:"message"`
	Programs  []input.Value `yaml:"program" holds:"text"`
	Args      []input.Value `yaml:"args" holds:"text"`
	ArgsMatch input.Value   `yaml:"args_match" holds:"text"`
	SleepOver *float64      `yaml:"sleep_over"`
	Blocking  []input.Value `yaml:"blocking" holds:"blocking"`
}

func readRule(v input.Value) spec.Rule {
	var f ruleFile
	v.Decode(&f)
	r := spec.Rule{
		Programs:  readGlobs(f.Programs),
		Args:      readGlobs(f.Args),
		ArgsMatch: Pattern(f.ArgsMatch, input.Value{}),
		SleepOver: f.SleepOver,
	}
	r.ID, r.Message = readIDAndMessage(v)
	v.Key("sleep_over").AtLeast(0)
	for _, kind := range f.Blocking {
		r.Blocking = append(r.Blocking, kind.OneOf("blocking shape", shell.BlockingKinds()...))
	}
	for i, name := range r.Programs {
		if strings.ContainsAny(name, "/ ") {
			f.Programs[i].Faultf("%q can never match: a program is a bare name; put the rest under args", name)
		} else if name == "" || name[0] == '^' || strings.HasSuffix(strings.ToLower(name), ".exe") {
			f.Programs[i].Faultf("%q can never match; write the program's name, without a ^ or .exe", name)
		}
	}
	if len(r.Programs)+len(r.Args)+len(r.ArgsMatch)+len(r.Blocking) == 0 && r.SleepOver == nil {
		v.Faultf("this rule would refuse every command; give it program, args, args_match, sleep_over or blocking")
	}
	return r
}

// readIDAndMessage reads the id and the message of a rule or a hint. The message is joined into one line, to fit in a banner.
func readIDAndMessage(v input.Value) (id, message string) {
	id = v.Need("id").Text()
	if id != "" && !banner.ValidID(id) {
		v.Key("id").Faultf("%q cannot be an id; write up to 64 lower-case letters, digits and dashes, a letter first", id)
	}
	return id, strings.Join(strings.Fields(v.Need("message").Text()), " ")
}

func readGlobs(values []input.Value) (all []string) {
	for _, v := range values {
		if _, err := path.Match(v.Scalar(), ""); err != nil {
			v.Faultf("%q is not a valid glob; close its brackets, or escape them with \\", v.Text())
		}
		all = append(all, v.Text())
	}
	return all
}
