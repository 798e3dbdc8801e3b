package claude

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/workspace"
)

// maxProjectName is the length at which the CLI cuts the name of a project's folder, and adds a hash.
const maxProjectName = 200

var notInProjectName = pattern.Lazy(`[^a-zA-Z0-9]`)

// findLogs returns the logs of the projects whose names allow that they are in one of folders.
// The CLI names a project after its working directory, with a dash for each other character than a letter or a digit.
func findLogs(host workspace.Env, folders []string) []string {
	projectsDir := filepath.Join(configDir(host), "projects")
	projects, _ := os.ReadDir(projectsDir) // the CLI may never have run
	var logs []string
	for _, project := range projects {
		mayHold := func(folder string) bool {
			name := notInProjectName().ReplaceAllString(folder, "-")
			return strings.HasPrefix(project.Name(), name[:min(len(name), maxProjectName)])
		}
		if slices.ContainsFunc(folders, mayHold) {
			found := harness.FindFiles(filepath.Join(projectsDir, project.Name()), "{*,*/subagents/**/agent-*}.jsonl")
			logs = append(logs, found...)
		}
	}
	return logs
}
