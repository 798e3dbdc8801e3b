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

// The stream does not show a rule or a nested file being loaded on demand, so a
// hook notes each one.

func loadedLog(l harness.Launch) string { return filepath.Join(l.Temp, ".loaded") }

func watchHook(l harness.Launch) map[string][]harness.HookGroup {
	return map[string][]harness.HookGroup{"InstructionsLoaded": {
		{
			Matcher: "nested_traversal|path_glob_match|include",
			Hooks:   []harness.HookCommand{{Type: "command", Command: "cat >> " + shell.Quote(loadedLog(l))}},
		},
	}}
}

func loadedFiles(l harness.Launch) (paths []string) {
	log, _ := input.ReadBytes(loadedLog(l)) // no log, nothing loaded
	for decoder := json.NewDecoder(bytes.NewReader(log)); ; {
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
