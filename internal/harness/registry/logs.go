package registry

import (
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/claude"
	"github.com/keepcut/keepcut/internal/harness/codex"
	"github.com/keepcut/keepcut/internal/harness/dsh"
	"github.com/keepcut/keepcut/internal/harness/gemini"
	"github.com/keepcut/keepcut/internal/harness/opencode"
)

// Logs returns the formats of saved logs, in the order in which to try them.
// dsh's is last, since it knows its events by their type alone.
func Logs() []harness.LogFormat {
	return []harness.LogFormat{
		claude.Log(),
		codex.StreamLog(), codex.SavedLog(),
		gemini.StreamLog(), gemini.SavedLog(),
		opencode.Log(),
		dsh.Log(),
	}
}

// InfersExit reports whether a harness's traces hold exit codes that its logs do not state.
func InfersExit(name string) bool { return name == dsh.New().Name }
