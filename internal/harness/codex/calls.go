package codex

import (
	"encoding/json"
	"path"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

const webSearch = "WebSearch"

// The lines that structure a patch.
const (
	beginPatch = "*** Begin Patch"
	addFile    = "*** Add File: "
	updateFile = "*** Update File: "
	deleteFile = "*** Delete File: "
	moveTo     = "*** Move to: "
)

type bashInput struct {
	Command string `json:"command"`
}

func bashCall(id, command string) trace.Call {
	return trace.Call{ID: id, Tool: trace.Bash, Input: plainjson.Bytes(bashInput{command})}
}

func mcpName(server, tool string) string { return "mcp__" + server + "__" + tool }

// unwrap returns the command that the model wrote, from the line that the CLI ran.
func unwrap(line string) string {
	if len(line) > shell.MaxBytes {
		return line
	}
	var argv []string
	for word, err := range syntax.NewParser().WordsSeq(strings.NewReader(line)) {
		if err != nil {
			return line
		}
		text, ok := literal(word.Parts, false)
		if !ok {
			return line
		}
		argv = append(argv, text)
	}
	if !isWrapper(argv) {
		return line
	}
	return argv[2]
}

var (
	bareEscape   = pattern.Lazy(`(?s)\\(.)`)
	quotedEscape = pattern.Lazy("\\\\([$`\"\\\\])")
)

// literal returns a shell word without its quoting. It returns false if the shell would expand any part of the word.
func literal(parts []syntax.WordPart, quoted bool) (string, bool) {
	var out strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			escape := bareEscape
			if quoted {
				escape = quotedEscape
			}
			out.WriteString(escape().ReplaceAllString(part.Value, "$1"))
		case *syntax.SglQuoted:
			out.WriteString(part.Value)
		case *syntax.DblQuoted:
			text, ok := literal(part.Parts, true)
			if !ok {
				return "", false
			}
			out.WriteString(text)
		default:
			return "", false
		}
	}
	return out.String(), true
}

// isWrapper reports whether argv has the form "sh -c COMMAND", in which the CLI runs the model's commands.
func isWrapper(argv []string) bool {
	return len(argv) == 3 && strings.HasSuffix(path.Base(argv[0]), "sh") && (argv[1] == "-c" || argv[1] == "-lc")
}

// commandOf is like unwrap, for a command line that is already split into words.
func commandOf(argv []string) string {
	if isWrapper(argv) {
		return argv[2]
	}
	return shell.Quote(argv...)
}

// A change is what a patch does to one file. Text is the whole content of an added or
// deleted file, and Diff holds the hunks of an updated file.
type change struct {
	Path   string
	Kind   string `json:"type"` // add, update or delete
	Text   string `json:"content"`
	Diff   string `json:"unified_diff"`
	MoveTo string `json:"move_path"`
}

// call returns a Write for a new file, and an Edit for any other change. A deletion counts as an Edit,
// so that deleting a file fails a check that the file is not edited.
func (c change) call(id string) trace.Call {
	if c.Kind == "add" {
		return trace.Call{ID: id, Tool: trace.Write, Input: plainjson.Bytes(struct {
			File    string `json:"file_path"`
			Content string `json:"content"`
		}{c.Path, c.Text})}
	}
	before, after := sides(c.Diff)
	return trace.Call{ID: id, Tool: trace.Edit, Input: plainjson.Bytes(struct {
		File   string `json:"file_path"`
		Old    string `json:"old_string"`
		New    string `json:"new_string"`
		MoveTo string `json:"move_to,omitempty"`
	}{
		File:   c.Path,
		Old:    c.Text + strings.TrimSuffix(before, "\n"),
		New:    strings.TrimSuffix(after, "\n"),
		MoveTo: c.MoveTo,
	})}
}

// sides returns the text before and after the hunks of a diff.
func sides(diff string) (before, after string) {
	var a, b strings.Builder
	for line := range strings.Lines(diff) {
		if line[0] == '-' || line[0] == ' ' {
			a.WriteString(line[1:])
		}
		if line[0] == '+' || line[0] == ' ' {
			b.WriteString(line[1:])
		}
	}
	return a.String(), b.String()
}

// parsePatch returns the changes in a patch. Relative paths are resolved against dir.
func parsePatch(patch, dir string) []change {
	kinds := map[string]string{addFile: "add", updateFile: "update", deleteFile: "delete"}
	var changes []change
	for section := range strings.SplitSeq(patch, "\n*** ") {
		head, body, _ := strings.Cut("*** "+section, "\n")
		verb, name, _ := strings.Cut(head, ": ")
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		switch kind := kinds[verb+": "]; {
		case kind == "add":
			_, text := sides(body + "\n")
			changes = append(changes, change{Path: name, Kind: kind, Text: text})
		case kind != "":
			changes = append(changes, change{Path: name, Kind: kind, Diff: body})
		case verb+": " == moveTo && len(changes) > 0:
			last := &changes[len(changes)-1]
			last.MoveTo = name
			last.Diff = body
		}
	}
	return changes
}

// missShellTools reports a gap for each tool whose work Codex does in the shell.
func missShellTools(miss func(trace.Gap)) {
	for _, tool := range []string{trace.Read, trace.Glob, trace.Grep, trace.Skill} {
		miss(trace.Gap{Tool: tool, AsBash: true, Reason: "Codex has no " + tool + " tool, and uses the shell instead"})
	}
}

// withSkills adds a Skill call after each command that printed a skill's file. Codex has no
// skill tool: the agent uses a skill by reading its file.
func withSkills(events []trace.Event) []trace.Event {
	var out []trace.Event
	for _, e := range events {
		out = append(out, e)
		c := e.Call
		if c == nil || c.Tool != trace.Bash || c.Result == nil || c.Result.Status != trace.OK {
			continue
		}
		for _, skill := range skillCalls(c) {
			skill.Result = &trace.Result{Status: trace.OK}
			out = append(out, trace.Event{Kind: trace.Called, Call: &skill})
		}
	}
	return out
}

// skillCalls returns a Skill call for each skill whose file a command prints.
func skillCalls(c *trace.Call) []trace.Call {
	var calls []trace.Call
	for _, name := range shell.PrintedSkills(command(c)) {
		input := plainjson.Bytes(map[string]string{"skill": name})
		calls = append(calls, trace.Call{ID: c.ID, Tool: trace.Skill, Input: input, Parent: c.Parent})
	}
	return calls
}

// command returns a Bash call's command, and "" for any other call.
func command(c *trace.Call) string {
	var in bashInput
	if c.Tool == trace.Bash {
		_ = json.Unmarshal(c.Input, &in) // cannot fail: bashCall wrote the input
	}
	return in.Command
}
