package codex

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// scriptInput holds the arguments of all of keepcut's tools.
type scriptInput struct {
	Command, Content, Pattern, Path, Skill, Prompt string

	File string `json:"file_path"`
	Old  string `json:"old_string"`
	New  string `json:"new_string"`
	All  bool   `json:"replace_all"`
}

var notInName = pattern.Lazy(`\W`)

// translate turns a scripted call into the CLI's own, using exec_command for nearly everything. The tools on offer depend on
// the model's name, but exec_command is accepted for every model, and also applies patches.
func translate(c scripted.Call, _ scripted.Request) scripted.Call {
	var in scriptInput
	_ = json.Unmarshal(c.Input, &in) // a missing argument makes the call fail, as it would for a real model
	switch c.Tool {
	case trace.Bash:
		return shellCall(in.Command)
	case trace.Read:
		return shellCall(shell.Quote("cat", in.File))
	case trace.Glob:
		return shellCall(shell.Quote("rg", "--files", "-g", in.Pattern, cmp.Or(in.Path, ".")))
	case trace.Grep:
		return shellCall(shell.Quote("rg", "-n", "-e", in.Pattern, cmp.Or(in.Path, ".")))
	case trace.Skill:
		var tries []string
		for _, dir := range skillDirs() {
			tries = append(tries, shell.Quote("cat", path.Join(dir, in.Skill, "SKILL.md")))
		}
		return shellCall(strings.Join(tries, " 2>/dev/null || "))
	case trace.Write:
		return patchCall(addFile + in.File + "\n" + marked("+", in.Content))
	case trace.Edit:
		before, after := wholeLines(in)
		return patchCall(updateFile + in.File + "\n@@\n" + marked("-", before) + marked("+", after))
	case trace.Agent:
		return scripted.Call{Tool: "spawn_agent", Namespace: "collaboration", Input: plainjson.Bytes(map[string]string{
			"task_name": "task", "message": in.Prompt, "fork_turns": "none",
		})}
	}
	if rest, ok := strings.CutPrefix(c.Tool, "mcp__"); ok {
		server, tool, _ := strings.Cut(notInName().ReplaceAllString(rest, "_"), "__")
		c.Namespace = "mcp__" + server
		c.Tool = tool
	}
	return c
}

func shellCall(command string) scripted.Call {
	// A script cannot poll for a command that is still running, so wait as long as the CLI will.
	return scripted.Call{Tool: "exec_command", Input: plainjson.Bytes(struct {
		Cmd   string `json:"cmd"`
		Yield int    `json:"yield_time_ms"`
	}{command, 30000})}
}

// patchCall returns a command that applies a patch. The delimiter EOF cannot occur in the
// patch, because every line of text there starts with a mark.
func patchCall(body string) scripted.Call {
	return shellCall("apply_patch <<'EOF'\n" + beginPatch + "\n" + body + "*** End Patch\nEOF")
}

// marked puts a mark at the start of each line of text.
func marked(mark, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(mark + strings.TrimSuffix(line, "\n") + "\n")
	}
	return out.String()
}

// wholeLines widens an edit to the lines that it touches, since a patch cannot replace less.
func wholeLines(in scriptInput) (before, after string) {
	data, _ := readRegular(in.File, 0) // without the file, the patch fails as the edit would
	text := string(data)
	start := strings.Index(text, in.Old)
	if start < 0 || in.Old == "" {
		return in.Old, in.New
	}
	end, times := start+len(in.Old), 1
	if in.All {
		end = strings.LastIndex(text, in.Old) + len(in.Old)
		times = -1
	}
	rest, _, _ := strings.Cut(text[end:], "\n")
	before = text[strings.LastIndex(text[:start], "\n")+1 : min(end+len(rest)+1, len(text))]
	return before, strings.Replace(before, in.Old, in.New, times)
}
