package opencode

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A tool pairs keepcut's name for a built-in tool (ours) with the CLI's name (theirs).
type tool struct {
	ours, theirs string
	// keys maps keepcut's argument names to the CLI's, where the two differ.
	keys map[string]string
}

func tools() []tool {
	file := map[string]string{"file_path": "filePath", "old_string": "oldString", "new_string": "newString", "replace_all": "replaceAll"}
	return []tool{
		{ours: trace.Bash, theirs: "bash"},
		{ours: trace.Read, theirs: "read", keys: file},
		{ours: trace.Write, theirs: "write", keys: file},
		{ours: trace.Edit, theirs: "edit", keys: file},
		{ours: trace.Glob, theirs: "glob"},
		{ours: trace.Grep, theirs: "grep", keys: map[string]string{"glob": "include"}},
		{ours: trace.Skill, theirs: "skill", keys: map[string]string{"skill": "name"}},
		{ours: trace.Agent, theirs: "task"},
		// So that a grader written for Claude Code means the same here.
		{ours: "WebFetch", theirs: "webfetch"},
		{ours: "WebSearch", theirs: "websearch"},
		{ours: "TodoWrite", theirs: "todowrite"},
	}
}

// sanitize spells a server's name as the CLI does in the names of its tools.
func sanitize(name string) string { return regexp.MustCompile(`[^\w-]`).ReplaceAllString(name, "_") }

// cliName returns the CLI's name for a tool.
func cliName(name string) string {
	if rest, ok := strings.CutPrefix(name, "mcp__"); ok {
		if server, tool, ok := strings.Cut(rest, "__"); ok {
			return sanitize(server) + "_" + tool
		}
		return sanitize(rest)
	}
	for _, t := range tools() {
		if t.ours == name {
			return t.theirs
		}
	}
	return name
}

func translate(c scripted.Call, r scripted.Request) scripted.Call {
	if (c.Tool == trace.Write || c.Tool == trace.Edit) && slices.Contains(r.Tools, patchTool) {
		return asPatch(c)
	}
	if c.Tool == trace.Agent {
		task := struct {
			Description string `json:"description"`
			Prompt      string `json:"prompt"`
			Type        string `json:"subagent_type"`
		}{Description: "A task"}
		if json.Unmarshal(c.Input, &task) == nil {
			task.Type = cmp.Or(strings.TrimSuffix(task.Type, "-purpose"), "general")
			c.Input = plainjson.Bytes(task)
		}
	}
	for _, t := range tools() {
		if t.ours == c.Tool {
			c.Input = rename(c.Input, t.keys)
		}
	}
	c.Tool = cliName(c.Tool)
	return c
}

// convert puts one of the CLI's calls in keepcut's vocabulary. A patch becomes one call for each file.
func convert(name string, input json.RawMessage, servers []string, miss func(trace.Gap)) []trace.Call {
	if name == patchTool {
		if calls := patchCalls(input); len(calls) > 0 {
			return calls
		}
	}
	call, known := canonical(name, input, servers)
	// An unknown name may be SERVER_TOOL, split at any of its underscores, so record a gap for each possibility.
	for i := range min(len(name), 128) {
		if !known && name[i] == '_' {
			miss(trace.Gap{
				Tool:   "mcp__" + name[:i] + "__" + name[i+1:],
				Reason: name + " may be a tool of an MCP server that keepcut does not know",
			})
		}
	}
	return []trace.Call{call}
}

// canonical converts one of the CLI's calls to keepcut's vocabulary, and reports whether the tool is known.
func canonical(name string, input json.RawMessage, servers []string) (trace.Call, bool) {
	for _, t := range tools() {
		if t.theirs == name {
			back := map[string]string{}
			for ours, theirs := range t.keys {
				back[theirs] = ours
			}
			return trace.Call{Tool: t.ours, Input: rename(input, back)}, true
		}
	}
	for _, server := range servers {
		if tool, ok := strings.CutPrefix(name, server+"_"); ok {
			return trace.Call{Tool: "mcp__" + server + "__" + tool, Input: input}, true
		}
	}
	return trace.Call{Tool: name, Input: input}, false
}

// rename renames an object's keys. Their order and their values stay as they
// were written, since graders match the text.
func rename(object json.RawMessage, names map[string]string) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return object
	}
	var fields []string
	for decoder.More() {
		token, err := decoder.Token()
		key, _ := token.(string)
		var value json.RawMessage
		if err != nil || decoder.Decode(&value) != nil {
			return object
		}
		fields = append(fields, plainjson.String(cmp.Or(names[key], key))+":"+string(value))
	}
	return json.RawMessage("{" + strings.Join(fields, ",") + "}")
}
