// Package shell reads the commands that a command line would run, and writes
// words for a POSIX shell. It runs nothing.
package shell

import (
	"slices"
	"strings"
)

// A Word is a program's name or one of its arguments.
type Word struct {
	// Text is the word without its quoting. An expansion stays as it was written.
	Text string
	// Literal is false if the word holds a variable or a substitution.
	Literal bool
}

// A Command is one call of a program, a built-in command or a function.
type Command struct {
	Words []Word
	// Input is the here-document or here-string that the command reads, if any.
	Input *Word
	// Pipeline is shared by the commands of one pipeline; 0 outside any.
	Pipeline int
	// Piped means that the next command of the pipeline reads its output.
	Piped bool
	// Internal means that the name is a built-in command or a function, and therefore neither a launcher nor a shell. Only package
	// nushell sets it.
	Internal bool
}

// Program returns the command's name in lower case, without its folder, a
// leading ^ or a final .exe. It returns "" if the name is not literal.
func (c Command) Program() string {
	if len(c.Words) == 0 || !c.Words[0].Literal {
		return ""
	}
	name := strings.TrimPrefix(c.Words[0].Text, "^")
	name = name[strings.LastIndexAny(name, `/\`)+1:]
	return strings.TrimSuffix(strings.ToLower(name), ".exe")
}

// Args returns the text of the words after the name.
func (c Command) Args() []string {
	if len(c.Words) < 2 {
		return nil
	}
	return texts(c.Words[1:])
}

// IsShell reports whether the command starts a shell other than Nushell.
func (c Command) IsShell() bool {
	others := []string{"fish", "csh", "tcsh", "pwsh", "powershell", "cmd", "wsl"}
	return !c.Internal && (isPOSIX(c.Program()) || slices.Contains(others, c.Program()))
}

func isPOSIX(program string) bool {
	return slices.Contains([]string{"bash", "sh", "dash", "zsh", "ksh", "mksh", "ash"}, program)
}

// A Script is what a command line would run.
type Script struct {
	// Commands are in the order in which they would start, whichever branch is
	// taken. A launcher (a program such as sudo or xargs) or a shell is followed by what it runs.
	Commands []Command
	// Endless means that the script holds a loop whose condition is always true.
	Endless bool
	// Unsure means that a part of the script could not be parsed, and may hide a sleep or a blocking command.
	Unsure bool

	pipelines int
}

// NewPipeline returns a value for Command.Pipeline that the script has not used.
func (s *Script) NewPipeline() int {
	s.pipelines++
	return s.pipelines
}

// Add appends a command. If the command is a launcher or a shell, Add also appends the commands that it would run.
func (s *Script) Add(c Command) { s.add(c, 0) }

// maxDepth bounds how often a part of the text is parsed again.
const maxDepth = 16

func (s *Script) add(c Command, depth int) {
	for len(c.Words) > 0 {
		s.Commands = append(s.Commands, c)
		if c.Internal {
			return
		}
		if c.Program() == "find" {
			s.addActions(c, depth+1)
		}
		next, code := launched(c)
		if code != nil {
			s.parse(*code, depth+1)
		}
		if name := c.Program(); name == "xargs" || name == "parallel" {
			c.Input = nil // These programs consume their input, and do not pass it on.
		}
		c.Words = next
	}
}

// addActions adds the commands that find runs on what it finds.
func (s *Script) addActions(find Command, depth int) {
	if depth > maxDepth {
		s.Doubt(joined(find.Words).Text)
		return
	}
	for _, words := range findActions(find.Words[1:]) {
		find.Words = words
		s.add(find, depth)
	}
}

func texts(words []Word) []string {
	all := make([]string, len(words))
	for i, w := range words {
		all[i] = w.Text
	}
	return all
}
