package findings

import (
	"bytes"
	"encoding/json"
	"iter"
	"path"
	"regexp"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
)

// A runner is a program that runs named tasks.
type runner struct {
	// kind is what the runner calls a task.
	kind string
	// call matches a command line, and captures the task's name.
	call func() *regexp.Regexp
	// files matches the paths of the files that define tasks.
	files func() *regexp.Regexp
	// defines reports whether such a file defines a task.
	defines func(data []byte, task string) bool
}

const taskName = `\s+(\w[\w:./-]*)(?:$|[\s;)])`

var runners = []runner{
	{
		kind:    "script",
		call:    pattern.Lazy(`\b(?:(?:npm|bun) run|(?:pnpm|yarn)(?: run)?)` + taskName),
		files:   pattern.Lazy(`(^|/)package\.json$`),
		defines: definesScript,
	},
	{
		kind:    "make target",
		call:    pattern.Lazy(`\bmake` + taskName),
		files:   pattern.Lazy(`(?i)(^|/)(gnu)?makefile[^/]*$|\.mk$`),
		defines: definesBy(`^(?:[\w./-]+ +)*`, `(?: +[\w./-]+)* *:(?:[^=]|$)`),
	},
	{
		kind:    "just recipe",
		call:    pattern.Lazy(`\bjust` + taskName),
		files:   pattern.Lazy(`(?i)(^|/)\.?justfile$|\.just$`),
		defines: definesBy(`^(?:@|alias )?`, `(?: [^:\n]*)?:`),
	},
	{
		kind:    "mise task",
		call:    pattern.Lazy(`\bmise run` + taskName),
		files:   pattern.Lazy(`(^|/)\.?mise(\.\w+|/config)?\.toml$`),
		defines: definesBy(`^(?:\[tasks\.|alias *= *)?["']?`, `["']?(?:\]| *=|$)`),
	},
}

func definesScript(data []byte, task string) bool {
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal(data, &manifest) // a broken file defines nothing
	_, isDefined := manifest.Scripts[task]
	return isDefined
}

// definesBy returns a test for a line that has a task's name between two patterns.
func definesBy(before, after string) func([]byte, string) bool {
	return func(data []byte, task string) bool {
		return bytes.Contains(data, []byte(task)) && regexp.MustCompile(`(?m)`+before+regexp.QuoteMeta(task)+after).Match(data)
	}
}

// tasksIn returns the tasks that a command line runs.
func tasksIn(command string) []name {
	var tasks []name
	for _, r := range runners {
		for _, match := range r.call().FindAllStringSubmatch(command, -1) {
			tasks = append(tasks, name{kind: r.kind, text: match[1]})
		}
	}
	return tasks
}

var (
	sourceFile = pattern.Lazy(`\.(go|py|[cm]?[jt]sx?|rs|rb|java|kt|swift|cs|php|exs?|scala|dart|lua|zig|c|cc|cpp|h|hpp|sh|vue|svelte)$`)
	// foreignFile matches tests and other people's code, whose definitions an instruction is unlikely to mean.
	foreignFile = pattern.Lazy(`(^|/)(vendor|node_modules|third_party|dist|testdata|fixtures|examples?)/|\.min\.js$`)
	// declaration matches the start of a line, up to the name that the line declares.
	// A variable counts only at the top level, since a local one may borrow any name.
	declaration = pattern.Lazy(`^(?:\s*(?:(?:export|default|async|pub(?:\(\w+\))?|public|private|protected|static|abstract|final) +)*` +
		`(?:func(?: \([^)]*\))?|function\*?|def|fn|fun|class|interface|struct|enum|trait|type)|(?:export |pub )?(?:const|let|var|static)) +$`)
	// methodHead matches what follows the name of a method or a shell function, which has no keyword.
	methodHead = pattern.Lazy(`^\([^()]*\)(?:: [^=;]+)? \{$`)
	modifiers  = pattern.Lazy(`^\s*(?:(?:async|public|private|protected|static) +)*$`)
	// constantValue matches what follows the name of a constant in Python, or in a Go block.
	constantValue = pattern.Lazy(`^(?::? +[\w.\[\]]+)? += `)
)

// mayDefine reports whether a file is of the sort that defines names of a kind.
func mayDefine(file, kind string) bool {
	if foreignFile().MatchString(file) {
		return false
	}
	for _, r := range runners {
		if r.kind == kind {
			return r.files().MatchString(file)
		}
	}
	return kind == anIdentifier && sourceFile().MatchString(file)
}

// definitions returns those of the wanted names that a file defines.
// To use a name is not to define it, so a name from a library is never found.
func definitions(file string, data []byte, wanted map[name]bool) []name {
	var defined []name
	for _, r := range runners {
		if !mayDefine(file, r.kind) {
			continue
		}
		for n := range wanted {
			if n.kind == r.kind && r.defines(data, n.text) {
				defined = append(defined, n)
			}
		}
	}
	if !mayDefine(file, anIdentifier) {
		return defined
	}
	for start, word := range words(data) {
		if wanted[name{kind: anIdentifier, text: string(word)}] && isDeclared(file, data, start, start+len(word)) {
			defined = append(defined, name{kind: anIdentifier, text: string(word)})
		}
	}
	return defined
}

// isDeclared reports whether the word at data[start:end] is being declared.
func isDeclared(file string, data []byte, start, end int) bool {
	before := data[bytes.LastIndexByte(data[:start], '\n')+1 : start]
	after, _, _ := bytes.Cut(data[end:], []byte("\n"))
	after = bytes.TrimRight(after, "\r")
	if bytes.HasSuffix(after, []byte(",")) && strings.TrimSpace(string(before)) == "type" || bytes.Contains(after, []byte("require(")) {
		return false // an import in TypeScript or JavaScript
	}
	isTopLevel := len(before) == 0 || string(before) == "\t" && path.Ext(file) == ".go"
	return declaration().Match(before) || modifiers().Match(before) && methodHead().Match(after) || isTopLevel && constantValue().Match(after)
}

// words yields the offset and the text of each run of letters, digits and underscores that is long enough for an identifier.
func words(data []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for i := 0; i < len(data); i++ {
			start := i
			for i < len(data) && isWordByte(data[i]) {
				i++
			}
			if i-start > 4 && !yield(start, data[start:i]) {
				return
			}
		}
	}
}

func isWordByte(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '_'
}

var miseTaskFile = pattern.Lazy(`(?:^|/)\.?mise[-/]tasks/(.+?)(?:/_default)?(?:\.\w+)?$`)

// taskOfFile returns the task that a file defines by its path alone, or the zero name.
func taskOfFile(file string) name {
	match := miseTaskFile().FindStringSubmatch(file)
	if match == nil {
		return name{}
	}
	return name{kind: "mise task", text: strings.ReplaceAll(match[1], "/", ":")}
}
