package codex

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A script is JavaScript that the model had the CLI run; most models use tools
// in no other way. A call in it is saved only if it ran. One that is refused
// throws, and the CLI's sandbox loses commands that fail as if it had denied them.
type script struct {
	code      string
	completed bool // it reached its end, and nothing was thrown out of it
}

const jsString = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|` + "`(?:[^`\\\\$]|\\\\.|\\$[^{`])*`"

var (
	// toolUse matches strings and comments, so as to pass over them, and each use
	// of the object tools: with the tool's name, and the command if it is a constant.
	toolUse = pattern.Lazy(jsString + `|//.*|\b(tools)\b(?:\.(\w+)(?:\(\s*\{\s*["']?cmd["']?\s*:\s*(` + jsString + `)\s*[,}])?)?`)
	catches = pattern.Lazy(`\b(catch|finally|allSettled|then|Promise\.(any|race))\b`)
	typing  = pattern.Lazy(`\bchars["']?\s*(?:[,}]|:\s*(?:[^"'\s]|"[^"]|'[^']))`)
)

// checkScripts records a gap for each tool that a script may have called unseen.
func (c *conversation) checkScripts() {
	ran := map[string]int{}
	for _, call := range c.t.Calls() {
		ran[command(call)]++
	}
	miss := func(tools ...string) {
		for _, tool := range tools {
			c.t.Miss(trace.Gap{Tool: tool, Reason: "Codex ran a script that may have made calls of which it keeps no record"})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.scripts)) {
		s := c.scripts[id]
		noneRefused := s.completed && !catches().MatchString(s.code)
		for _, use := range toolUse().FindAllStringSubmatch(s.code, -1) {
			tool := use[2]
			switch cmd, constant := jsText(use[3]); {
			case use[1] == "", tool != "" && slices.Contains(c.logged, tool):
			case constant && tool == "exec_command":
				ran[cmd]--
				if ran[cmd] < 0 {
					miss(trace.Bash)
				}
			case tool == "exec_command":
				if !noneRefused || c.confined {
					miss(trace.Bash)
				}
			case tool == "apply_patch":
				if !noneRefused {
					miss(trace.Write, trace.Edit)
				}
			case tool == "write_stdin" && typing().MatchString(s.code):
				c.t.Miss(typed())
			case strings.HasPrefix(tool, "mcp__"):
				if !noneRefused {
					miss("") // a script's name for the tool need not be the trace's
				}
			case strings.HasPrefix(tool, "web"):
				miss(webSearch)
			default: // a tool that leaves no item or, with no name, any tool at all
				miss(tool)
			}
		}
	}
}

// jsText returns the value of a string literal, if its escapes are common ones.
func jsText(literal string) (string, bool) {
	if len(literal) < 2 {
		return "", false
	}
	asJSON := strings.NewReplacer(`\\`, `\\`, `\"`, `\"`, `\'`, `'`, "\\`", "`", `\$`, `$`, `"`, `\"`, "\n", `\n`, "\t", `\t`)
	var value string
	err := json.Unmarshal([]byte(`"`+asJSON.Replace(literal[1:len(literal)-1])+`"`), &value)
	return value, err == nil
}
