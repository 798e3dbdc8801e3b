package gemini

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/harness"
)

// ownFolders returns the entries of context.includeDirectories that are inside the repository.
func (s projectSettings) ownFolders() []string {
	isOutside := func(dir string) bool { return !filepath.IsLocal(dir) || strings.ContainsAny(dir, "~$%") }
	return slices.DeleteFunc(append([]string{}, s.Context.IncludeDirectories...), isOutside)
}

// dropOutsideFolders removes the included folders that are outside the repository, since a workspace does not have them.
func dropOutsideFolders(doc harness.Document) {
	context, ok := doc["context"].(harness.Document)
	if ok && context["includeDirectories"] != nil {
		context["includeDirectories"] = parseSettings(doc.Encode(settingsFile)).ownFolders()
	}
}

// makeIncludedFolders creates the folders that a workspace's settings include, because the CLI does not start if one is missing. A
// folder is missing in an empty workspace, or if it held only instructions that the arm removed.
func makeIncludedFolders(work string) error {
	data, _ := input.ReadBytes(filepath.Join(work, settingsFile)) // the file is optional
	for _, dir := range parseSettings(data).ownFolders() {
		root, err := os.OpenRoot(work)
		if err != nil {
			return err
		}
		_ = root.MkdirAll(dir, 0o755) // the CLI reports a folder that is still missing
		if err := root.Close(); err != nil {
			return err
		}
	}
	return nil
}
