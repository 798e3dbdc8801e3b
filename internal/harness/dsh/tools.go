package dsh

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

const (
	webSearch = "web_search"
	webFetch  = "web_fetch"
)

// A toolName pairs one of dsh's tools with keepcut's. Their inputs have the same keys, except for the skill tool.
type toolName struct{ own, canonical string }

// toolNames lists the pairs. If two tools share a canonical name, a script calls the first.
func toolNames() []toolName {
	return []toolName{
		{"bash", trace.Bash}, {"pwsh", trace.Bash}, {"read", trace.Read}, {"write", trace.Write}, {"edit", trace.Edit},
		{"glob", trace.Glob}, {"grep", trace.Grep}, {"skill", trace.Skill}, {"subagent", trace.Agent}, {"subagent_fork", trace.Agent},
		{webSearch, "WebSearch"}, {webFetch, "WebFetch"},
	}
}

// canonical returns a call's tool and input in keepcut's vocabulary.
func canonical(tool string, input json.RawMessage) (string, json.RawMessage) {
	if tool == "skill" {
		input = edited(input, rename("name", "skill"))
	}
	for _, name := range toolNames() {
		if name.own == tool {
			return name.canonical, input
		}
	}
	return tool, input
}

func translate(call scripted.Call, _ scripted.Request) scripted.Call {
	switch call.Tool {
	case trace.Skill:
		call.Input = edited(call.Input, rename("skill", "name"))
	case trace.Bash, trace.Agent:
		call.Input = edited(call.Input, func(f fields) {
			if f["description"] == nil { // dsh requires one
				f["description"] = json.RawMessage(`"Scripted step"`)
			}
		})
	}
	call.Tool = ownName(call.Tool)
	return call
}

// ownName returns what dsh calls a tool of keepcut's vocabulary.
func ownName(tool string) string {
	for _, name := range toolNames() {
		if name.canonical == tool {
			return name.own
		}
	}
	return tool
}

type fields map[string]json.RawMessage

func rename(from, to string) func(fields) {
	return func(f fields) {
		if value, ok := f[from]; ok {
			delete(f, from)
			f[to] = value
		}
	}
}

// edited returns a tool's input after a change, or as it is if it is not an object.
func edited(input json.RawMessage, change func(fields)) json.RawMessage {
	var f fields
	if json.Unmarshal(input, &f) != nil || f == nil {
		return input
	}
	change(f)
	return plainjson.Bytes(f)
}

// shellMarker matches the last line of a command that did not simply exit with 0.
var shellMarker = pattern.Lazy(`^\[(?:exit code: (-?\d{1,10})|(timed out after|killed by signal:|stopped:) .*|still running after .*)\]$`)

// readShellExit sets a result's exit code and status from its text, which must not be truncated. dsh reports every
// command that ran as completed, and adds a last line only if the command did not exit with 0.
func readShellExit(r *trace.Result, input json.RawMessage) {
	var in struct {
		Background bool `json:"run_in_background"`
	}
	if json.Unmarshal(input, &in) != nil || in.Background {
		return
	}
	text := strings.TrimRight(r.Text, "\n")
	lastLine := text[strings.LastIndexByte(text, '\n')+1:]
	marker := shellMarker().FindStringSubmatch(lastLine)
	switch {
	case marker == nil: // a hint may follow the exit code
		r.Exit = cmp.Or(banner.Read(r.Text).Exit, new(0))
		if *r.Exit != 0 {
			r.Status = trace.Failed
		}
	case marker[1] != "": // an exit code
		code, _ := strconv.Atoi(marker[1]) // it is all digits
		r.Exit = &code
		if code != 0 {
			r.Status = trace.Failed
		}
	case marker[2] != "": // timed out, killed or stopped
		r.Status = trace.Failed
	}
}
