package codex

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A script is JavaScript that the model asked the CLI to run. Most models call tools only through scripts. The CLI
// saves a script's call only if the call ran. A refused call throws an exception instead, and the CLI's sandbox also
// drops a command whose failure looks like a denial by the sandbox.
type script struct {
	code      string
	completed bool // the script reached its end without an uncaught exception
}

const jsString = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|` + "`(?:[^`\\\\$]|\\\\.|\\$[^{`])*`"

var (
	// toolUse matches each use of the object named tools. Group 1 is the word "tools", group 2 the tool's name, and group 3 the
	// command if that is a constant. Strings and comments also match, with no groups, so that their content is skipped.
	toolUse = pattern.Lazy(jsString + `|//.*|\b(tools)\b(?:\.(\w+)(?:\(\s*\{\s*["']?cmd["']?\s*:\s*(` + jsString + `)\s*[,}])?)?`)
	// catches matches code that could swallow the exception of a refused call.
	catches = pattern.Lazy(`\b(catch|finally|allSettled|then|Promise\.(any|race))\b`)
	// typing matches an argument named chars that may not be empty.
	typing = pattern.Lazy(`\bchars["']?\s*(?:[,}]|:\s*(?:[^"'\s]|"[^"]|'[^']))`)
)

// checkScripts records a gap for each tool that a script may have called without leaving a record.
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
			cmd, constant := jsText(use[3])
			switch {
			case use[1] == "": // a string or a comment
			case tool != "" && slices.Contains(c.logged, tool): // the guard's log has every call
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
				c.t.Miss(typedInputGap())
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

// jsText returns the value of a JavaScript string literal. It returns false if the literal uses an uncommon escape.
func jsText(literal string) (string, bool) {
	if len(literal) < 2 {
		return "", false
	}
	asJSON := strings.NewReplacer(`\\`, `\\`, `\"`, `\"`, `\'`, `'`, "\\`", "`", `\$`, `$`, `"`, `\"`, "\n", `\n`, "\t", `\t`)
	var value string
	err := json.Unmarshal([]byte(`"`+asJSON.Replace(literal[1:len(literal)-1])+`"`), &value)
	return value, err == nil
}
