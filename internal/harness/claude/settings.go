package claude

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A settingsFile is the part of one of the CLI's settings files that concerns the provider.
type settingsFile struct {
	Env       map[string]scalar
	KeyHelper string `json:"apiKeyHelper"`
	AWSExport string `json:"awsCredentialExport"`

	path  string
	scope scope
}

// A scope says whose a settings file is.
type scope int

const (
	userScope scope = iota
	projectScope
	localScope
	managedScope
)

// A scalar is a variable's value, which the settings may give as a number or a boolean.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(s)) != nil {
		*s = scalar(data)
	}
	return nil
}

func (f settingsFile) env() workspace.Env {
	env := workspace.Env{}
	for name, value := range f.Env {
		env[name] = string(value)
	}
	return env
}

// readSettings returns the settings files. A later file outranks an earlier one.
func readSettings(o harness.Origin) ([]settingsFile, error) {
	managed := "/etc/claude-code"
	if runtime.GOOS == "darwin" {
		managed = "/Library/Application Support/ClaudeCode"
	}
	files := []settingsFile{
		{path: filepath.Join(cmp.Or(o.Host["CLAUDE_CONFIG_DIR"], o.Host["HOME"]), ".claude.json"), scope: userScope},
		{path: filepath.Join(configDir(o.Host), "settings.json"), scope: userScope},
		{path: filepath.Join(o.Dir, ".claude", "settings.json"), scope: projectScope},
		{path: filepath.Join(o.Dir, ".claude", "settings.local.json"), scope: localScope},
		{path: filepath.Join(managed, "managed-settings.json"), scope: managedScope},
	}
	const userFile, projectFile = 1, 2
	if files[projectFile].path == files[userFile].path { // the project is the home folder
		files[projectFile].scope = userScope
	}
	for i := range files {
		data, err := harness.ReadSettings(files[i].path)
		if err == nil && strings.TrimSpace(string(data)) != "" && json.Unmarshal(data, &files[i]) != nil {
			err = harness.Malformed(files[i].path, "a JSON object of settings")
		}
		// The first file is the CLI's own state, which may be huge or half written, and which the CLI repairs.
		if err != nil && i > 0 {
			return nil, err
		}
	}
	return files, nil
}
