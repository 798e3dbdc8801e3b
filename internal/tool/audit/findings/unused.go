package findings

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/tokens"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/instruction"
)

// A command is a program and its subcommands, as a unit gives them, without flags or other arguments.
type command []string

var (
	// commandStart matches a code span that is surely a command line.
	commandStart = pattern.Lazy(`^(\./\S+\.(sh|py)\b|\./\S+ |(make|just|mise|task|npm|npx|pnpm|yarn|bun|deno|node|go|cargo|` +
		`uv|poetry|pip|python3?|pytest|bundle|rake|mvn|gradle|dotnet|docker|kubectl|helm|terraform|git|gh|bash|sh) )`)
	subcommand = pattern.Lazy(`^[a-z][\w:-]*$`)
	// forbids matches text that may give a command as one to avoid. Not to run such a command is to follow the rule.
	forbids = pattern.Lazy(`(?i)\b(never|not|don['’]t|avoid|wrong|bad|forbidden|prohibited|banned|instead|rather than)\b|❌|🚫`)
	// scaffolding holds the programs that only prepare for a command, or that run whatever they are given.
	scaffolding = []string{"", "cd", "echo", "export", "set", "source", "bash", "sh", "env", "sudo"}
)

// commandsOf returns the commands that a unit gives. It returns none if the unit may forbid one,
// or if most of the unit is about something else, since such a unit can be of use without being run.
func commandsOf(unit document) []command {
	var commands []command
	var size, commandSize int
	for _, b := range unit.blocks {
		if b.isHeading {
			continue
		}
		size += len(b.text)
		before := len(commands)
		for _, s := range b.code {
			isCommand := commandStart().MatchString(strings.TrimPrefix(s.text, "$ ")) || b.isShell() && b.language != ""
			if !isCommand || b.isCode && !b.isShell() {
				continue
			}
			if forbids().MatchString(s.context) || forbids().MatchString(b.heading) {
				return nil
			}
			commands = append(commands, parseCommands(s.text)...)
		}
		if len(commands) > before {
			commandSize += len(b.text)
		}
	}
	if commandSize*3 < size {
		return nil
	}
	return commands
}

// placeholder matches an argument such as <name>, which a shell would take for redirections.
var placeholder = pattern.Lazy(`<[\w .|/-]+>`)

func parseCommands(line string) []command {
	line = placeholder().ReplaceAllString(strings.TrimPrefix(line, "$ "), "X")
	var commands []command
	isPiped := false
	for _, parsed := range shell.Parse(strings.TrimSuffix(line, `\`)).Commands {
		isFilter := isPiped // or a choice, as in --type bug|feature
		isPiped = parsed.Piped
		if isFilter || slices.Contains(scaffolding, parsed.Program()) || strings.HasPrefix(parsed.Program(), "-") {
			continue
		}
		c := command{path.Base(parsed.Words[0].Text)}
		for _, argument := range parsed.Args() {
			if !subcommand().MatchString(argument) {
				break
			}
			c = append(c, argument)
			if argument != "run" {
				break
			}
		}
		commands = append(commands, c)
	}
	return commands
}

// ran reports whether a command line has all the words of c. That errs towards use: `npm run test` counts for `npm test`, and the reverse.
func (a activity) ran(c command) bool {
	return slices.ContainsFunc(a.commands, func(line string) bool {
		return !slices.ContainsFunc(c, func(word string) bool { return word != "run" && !strings.Contains(line, word) })
	})
}

// isNeverRun leaves out what loads on demand, since the conversations that did not load it could not follow it.
func (u *unitUsage) isNeverRun() bool {
	return len(u.commands) > 0 && !u.isRun && u.hadAlways >= fewestConversations
}

func (u *unitUsage) neverRun() Finding {
	var quoted []string
	for _, c := range u.commands {
		quoted = append(quoted, "`"+strings.Join(c, " ")+"`")
	}
	quoted = lists.Distinct(quoted)
	if len(quoted) > 3 {
		quoted = append(quoted[:3], "its other commands")
	}
	f := u.finding(Unused)
	f.Tokens = tokens.Count(string(u.unit.Text()))
	f.Detail = fmt.Sprintf("none of the %d conversations that had it ran %s", u.hadAlways, strings.Join(quoted, " or "))
	f.Next = "if the commands are seldom needed, move them to a skill; if they should have run, reword the rule"
	return f
}

// A trigger is what makes a harness load a file on demand. The zero trigger means that a log cannot show the loading.
type trigger struct {
	// paths are the file's own paths, and names are those by which it is invoked.
	paths, names []string
	isSubagent   bool
	// signature is a line by which the file's text can be recognised.
	signature string
	// globs match the files that bring a rule or a folder's instructions with them.
	globs []string
}

func triggerOf(f *instruction.File) trigger {
	t := trigger{paths: append([]string{f.Path}, f.Names...), signature: instruction.Signature(f.Data)}
	t.isSubagent = f.Kind == instruction.Agent
	found := instruction.Found{Path: f.Path, Kind: f.Kind, Data: f.Data}
	switch f.Kind {
	case instruction.Skill:
		t.names = []string{path.Base(path.Dir(f.Path)), found.Header("name")}
	case instruction.Agent, instruction.Command:
		t.names = []string{strings.TrimSuffix(path.Base(f.Path), path.Ext(f.Path)), found.Header("name")}
	case instruction.Nested:
		dir := path.Dir(f.Path)
		if slices.Contains(registry.OwnFolders(), path.Base(dir)) { // api/.claude/CLAUDE.md applies to all of api
			dir = path.Dir(dir)
		}
		t.globs = []string{path.Join(dir, "**")}
	case instruction.Rule:
		t.globs = splitGlobs(found.HeaderList("paths"))
		if len(t.globs) == 0 {
			return trigger{}
		}
	default:
		return trigger{}
	}
	return t
}

// listedGlob matches one glob of a list. A comma between braces is part of the glob.
var listedGlob = pattern.Lazy(`(?:\{[^}]*\}|[^,\s"'])+`)

// splitGlobs returns the globs of a list, widened to match at any depth and all that lies below a match.
func splitGlobs(list string) []string {
	var globs []string
	for _, glob := range listedGlob().FindAllString(list, -1) {
		globs = append(globs, path.Join("**", glob), path.Join("**", glob, "**"))
	}
	return globs
}

func (t trigger) isPulledBy(a activity) bool {
	for _, p := range t.paths {
		if slices.Contains(a.paths, p) || a.hasCommandWith(p) {
			return true
		}
	}
	used := a.invoked
	if t.isSubagent {
		used = a.subagents
	}
	hasSignature := func(text string) bool { return t.signature != "" && strings.Contains(text, t.signature) }
	isNamed := func(name string) bool { return slices.Contains(t.names, name) }
	return slices.ContainsFunc(a.loaded, hasSignature) || slices.ContainsFunc(used, isNamed) || slices.ContainsFunc(t.globs, a.opened)
}

// opened reports whether a tool was given a path that matches the glob.
func (a activity) opened(glob string) bool {
	return slices.ContainsFunc(a.paths, func(p string) bool { return doublestar.MatchUnvalidated(glob, p) })
}

func (u *unitUsage) isNeverLoaded() bool {
	if u.mayBeInvoked && u.unit.File.Kind == instruction.Command {
		return false
	}
	return len(u.trigger.paths) > 0 && !u.isLoaded && u.hadAlways == 0 && u.hadOnDemand >= fewestConversations
}

func (u *unitUsage) neverLoaded() Finding {
	f := u.finding(Unused)
	f.Detail = fmt.Sprintf("none of the %d conversations that could load this file did", u.hadOnDemand)
	f.Next = "delete the file, or say in its description when to use it"
	if u.mayBeInvoked {
		f.Detail = fmt.Sprintf("the agent chose this file in none of %d conversations; the logs may not show a user invoking it", u.hadOnDemand)
	}
	if u.unit.File.Kind == instruction.Command {
		f.Next = "delete the command, or tell the team about it"
	}
	if len(u.trigger.globs) > 0 {
		f.Next = "check that the file is meant for the paths that load it"
	}
	return f
}
