package gemini

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

const shellTool = "run_shell_command"

// A tool pairs keepcut's name for a tool with the CLI's native name.
type tool struct {
	name, native string
	// key is an argument that the CLI calls nativeKey.
	key, nativeKey string
	// needs is an argument that only the CLI requires, and filler is its value in a rehearsal.
	needs, filler string
}

func tools() []tool {
	return []tool{
		{name: trace.Bash, native: shellTool},
		{name: trace.Read, native: "read_file"},
		{name: trace.Write, native: "write_file"},
		{name: trace.Edit, native: "replace", key: "replace_all", nativeKey: "allow_multiple", needs: "instruction", filler: "Make this edit."},
		{name: trace.Glob, native: "glob", key: "path", nativeKey: "dir_path"},
		{name: trace.Grep, native: "grep_search", key: "path", nativeKey: "dir_path"},
		{name: trace.Skill, native: "activate_skill", key: "skill", nativeKey: "name"},
		{name: trace.Agent, native: "invoke_agent", needs: "agent_name", filler: "generalist"},
	}
}

// nativeName returns the CLI's name for a built-in tool that a case names.
func nativeName(name string) string {
	for _, t := range append(tools(), tool{name: "WebFetch", native: "web_fetch"}, tool{name: "WebSearch", native: "google_web_search"}) {
		if t.name == name {
			return t.native
		}
	}
	return name
}

var notInName = pattern.Lazy(`[^a-zA-Z0-9_.:-]`)

// serverPrefix returns how the CLI starts the names of an MCP server's tools.
func serverPrefix(server string) string {
	return "mcp_" + strings.TrimPrefix(notInName().ReplaceAllString(server, "_")+"_", "mcp_")
}

func translate(c scripted.Call, _ scripted.Request) scripted.Call {
	if rest, ok := strings.CutPrefix(c.Tool, "mcp__"); ok {
		server, name, _ := strings.Cut(rest, "__")
		c.Tool = serverPrefix(server) + name
	}
	for _, t := range tools() {
		if t.name != c.Tool {
			continue
		}
		c.Tool, c.Input = t.native, renamed(c.Input, t.key, t.nativeKey)
		var fields map[string]json.RawMessage
		if t.needs != "" && json.Unmarshal(c.Input, &fields) == nil && fields != nil && fields[t.needs] == nil {
			fields[t.needs] = plainjson.Bytes(t.filler)
			c.Input = encode(fields)
		}
	}
	return c
}

// canonical returns a call's tool name and input in keepcut's vocabulary. The CLI joins an MCP server's name and a
// tool's name with one underscore, and either name may contain underscores too. The server is therefore taken to be
// the longest known server that matches, or else the first word.
func canonical(native string, input json.RawMessage, servers []string) (string, json.RawMessage) {
	for _, t := range tools() {
		if t.native == native {
			return t.name, renamed(input, t.nativeKey, t.key)
		}
	}
	for _, server := range slices.SortedStableFunc(slices.Values(servers), func(a, b string) int { return len(b) - len(a) }) {
		if name, ok := strings.CutPrefix(native, serverPrefix(server)); ok {
			return "mcp__" + server + "__" + name, input
		}
	}
	if words := strings.SplitN(native, "_", 3); len(words) == 3 && words[0] == "mcp" && words[1] != "" {
		return strings.Join(words, "__"), input
	}
	return native, input
}

// renamed returns input with an argument under another key.
func renamed(input json.RawMessage, from, to string) json.RawMessage {
	var fields map[string]json.RawMessage
	if from == "" || json.Unmarshal(input, &fields) != nil || fields[from] == nil {
		return input
	}
	fields[to] = fields[from]
	delete(fields, from)
	return encode(fields)
}

// encode returns the fields as a JSON object, with each value exactly as written. json.Marshal would escape &, < and >.
func encode(fields map[string]json.RawMessage) json.RawMessage {
	var pairs [][]byte
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		pairs = append(pairs, append([]byte(plainjson.String(key)+":"), fields[key]...))
	}
	return slices.Concat([]byte("{"), bytes.Join(pairs, []byte(",")), []byte("}"))
}
