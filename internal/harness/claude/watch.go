package claude

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/harness"
)

// loadedLog returns the file in which watchHook lists the instruction files that the CLI loads on demand.
// The CLI's stream does not show a rule or a nested file being loaded.
func loadedLog(l harness.Launch) string { return filepath.Join(l.Temp, ".loaded") }

func watchHook(l harness.Launch) map[string][]harness.HookGroup {
	return map[string][]harness.HookGroup{"InstructionsLoaded": {
		{
			Matcher: "nested_traversal|path_glob_match|include",
			Hooks:   []harness.HookCommand{{Type: "command", Command: "cat >> " + shell.Quote(loadedLog(l))}},
		},
	}}
}

// loadedFiles returns the paths in loadedLog, relative to the workspace.
func loadedFiles(l harness.Launch) (paths []string) {
	log, _ := input.ReadBytes(loadedLog(l)) // no log, nothing loaded
	decoder := json.NewDecoder(bytes.NewReader(log))
	for {
		var event struct {
			Path string `json:"file_path"`
		}
		if decoder.Decode(&event) != nil {
			return paths
		}
		if event.Path != "" {
			paths = append(paths, strings.TrimPrefix(event.Path, l.Work+"/"))
		}
	}
}
