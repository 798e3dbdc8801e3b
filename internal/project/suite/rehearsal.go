package suite

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// moveFile is one step of a rehearsal script.
type moveFile struct {
	Say         string        `yaml:"say"`
	Bash        string        `yaml:"bash"`
	Tool        string        `yaml:"tool"`
	Input       input.Value   `yaml:"input" holds:"map:any"`
	When        string        `yaml:"when"`
	WhenMatches string        `yaml:"when_matches"`
	Chance      *float64      `yaml:"chance"`
	Then        []input.Value `yaml:"then" holds:"move"`
	Else        []input.Value `yaml:"else" holds:"move"`
	Wait        time.Duration `yaml:"wait"`
	Fault       string        `yaml:"fault"`
}

func readScript(values []input.Value) spec.Script {
	var moves spec.Script
	for i, v := range values {
		m := readMove(v)
		if !m.Branches() && m.Tool == "" && i+1 < len(values) {
			values[i+1].Faultf("this step is never reached: a step without a tool ends the conversation; put its say beside the next tool")
		}
		moves = append(moves, m)
	}
	return moves
}

func readMove(v input.Value) spec.Move {
	var f moveFile
	v.Decode(&f)
	m := spec.Move{
		Say:         f.Say,
		Tool:        toolName(v.Key("tool")),
		When:        f.When,
		WhenMatches: config.Pattern(v.Key("when_matches"), input.Value{}),
		Chance:      f.Chance,
		Then:        readScript(f.Then),
		Else:        readScript(f.Else),
		Wait:        f.Wait,
		Fault:       f.Fault,
	}
	f.Input.Decode(new(map[string]input.Value))
	if f.Input.Present() {
		m.Input = f.Input.JSON()
	}
	if f.Bash != "" {
		m.Tool = trace.Bash
		m.Input = json.RawMessage(`{"command":` + plainjson.String(f.Bash) + `}`)
	}
	acts := m.Say != "" || m.Tool != "" || m.Fault != "" || m.Wait > 0
	status, _ := strconv.Atoi(f.Fault)
	switch {
	case f.Bash != "" && (f.Tool != "" || f.Input.Present()):
		v.Faultf("bash is short for a tool and its input; keep one or the other")
	case m.Branches() && acts:
		v.Faultf("a step with a condition only chooses; put what the model does under then or else")
	case !m.Branches() && (f.Then != nil || f.Else != nil):
		v.Faultf("then and else need a condition: when, when_matches or chance")
	case !m.Branches() && !acts && v.IsMap():
		v.Faultf("this step does nothing; give it say, bash, tool or a condition")
	case f.Chance != nil && (*f.Chance < 0 || *f.Chance > 1):
		v.Key("chance").Faultf("a chance lies between 0 and 1")
	case f.Fault != "" && f.Fault != spec.FaultCut && f.Fault != spec.FaultUsageLimit && (status < 400 || status > 599):
		v.Key("fault").Faultf("unknown fault %q; write an HTTP status from 400 to 599, cut or usage_limit", f.Fault)
	}
	return m
}
