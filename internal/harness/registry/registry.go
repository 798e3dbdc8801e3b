// Package registry lists the harnesses that keepcut knows. The rest of keepcut finds an adapter only through this package.
package registry

import (
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/builtin"
	"github.com/keepcut/keepcut/internal/harness/claude"
	"github.com/keepcut/keepcut/internal/harness/codex"
	"github.com/keepcut/keepcut/internal/harness/custom"
	"github.com/keepcut/keepcut/internal/harness/dsh"
	"github.com/keepcut/keepcut/internal/harness/gemini"
	"github.com/keepcut/keepcut/internal/harness/opencode"
)

// CLIs returns the agent CLIs, the default first. A new CLI needs only its line here.
func CLIs() []*harness.Harness {
	return []*harness.Harness{
		claude.New(),
		codex.New(),
		gemini.New(),
		opencode.New(),
		// Keep dsh last: its log reader recognises an event by its type alone, and would claim other CLIs' logs.
		dsh.New(),
	}
}

// Scripted is the name of the harness that plays a case's script inside keepcut, with no CLI.
const Scripted = builtin.Name

// All returns the agent CLIs and the scripted harness.
func All() []*harness.Harness {
	clis := CLIs()
	return append(clis, builtin.New(clis[0].Loading))
}

// Find returns the agent CLI with a name, or nil.
func Find(name string) *harness.Harness {
	for _, h := range CLIs() {
		if h.Name == name {
			return h
		}
	}
	return nil
}

// OwnFolders returns the folders in which the agent CLIs keep their files in a repository, such as ".claude".
func OwnFolders() []string {
	var folders []string
	for _, h := range CLIs() {
		folders = append(folders, h.OwnFolders...)
	}
	return folders
}

// JudgeModel returns the default model of a judge that runs on the named harness, or "".
func JudgeModel(name string) string {
	if h := Find(name); h != nil {
		return h.JudgeModel
	}
	return ""
}

// InfersExit reports whether the named harness's traces hold exit codes that its logs do not state.
func InfersExit(name string) bool {
	h := Find(name)
	return h != nil && h.InfersExitCodes
}

// LogTitles lists the CLIs whose logs can be read, as in "A, B or C".
func LogTitles() string {
	var titles []string
	for _, h := range CLIs() {
		if len(h.Logs) > 0 {
			titles = append(titles, h.Title)
		}
	}
	last := len(titles) - 1
	return strings.Join(titles[:last], ", ") + " or " + titles[last]
}

// TextStream is the stream of a command that prints only its reply.
const TextStream = "text"

// Streams returns the names of the streams that a custom command can print.
func Streams() []string {
	names := []string{TextStream}
	for _, h := range CLIs() {
		names = append(names, h.Name)
	}
	return names
}

// Custom returns the harness for a user's command; see custom.New.
func Custom(name, dir string, command []string, stream string) *harness.Harness {
	return custom.New(name, dir, command, Find(stream), CLIs()[0].Loading)
}
