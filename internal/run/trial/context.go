package trial

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/workspace"
)

// addContext gives a launch the case's extra folders and its history.
// If the harness has no option for one of them, it is described in the prompt instead.
func (a *attempt) addContext(l *harness.Launch) error {
	for _, name := range slices.Sorted(maps.Keys(l.Beside)) {
		dir := filepath.Join(l.Setup, "beside", name)
		if err := workspace.WriteTree(dir, l.Beside[name]); err != nil {
			return err
		}
		if len(l.Beside[name]) > 0 {
			l.ReadDirs = append(l.ReadDirs, dir)
		}
	}
	if len(l.ReadDirs) > 0 && !a.harness.AddsDirs {
		l.Stage.SystemPrompt = strings.TrimSpace(
			l.Stage.SystemPrompt + "\n\nYou may also read, but not change, these folders:\n" + strings.Join(l.ReadDirs, "\n"),
		)
	}
	if l.Stage.History != "" && !a.harness.Resumes {
		l.Stage.Prompt = "The conversation so far:\n\n" + transcript(l.Stage.History) + "The user now says:\n\n" + l.Stage.Prompt
	}
	return nil
}
