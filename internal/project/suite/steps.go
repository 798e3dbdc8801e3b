package suite

import (
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

type stepFile struct {
	Type string `yaml:"type"`
	Note string `yaml:"note"`
}

type fileStepFile struct {
	stepFile
	Path       string `yaml:"path"`
	Content    string `yaml:"content"`
	Executable bool   `yaml:"executable"`
}

type shellStepFile struct {
	stepFile
	Run     string        `yaml:"run"`
	Timeout time.Duration `yaml:"timeout_seconds"`
}

func readFixture(values []input.Value) []spec.Step {
	var steps []spec.Step
	for _, v := range values {
		if !v.IsMap() {
			v.Faultf("a fixture step is a mapping, as in {type: shell, run: git init}")
			continue
		}
		switch v.Need("type").OneOf("fixture step", stepTypes().Names()...) {
		case "file":
			var f fileStepFile
			v.Decode(&f)
			steps = append(steps, spec.Step{Path: filePath(v.Need("path")), Content: f.Content, Executable: f.Executable})
		case "shell":
			var f shellStepFile
			v.Decode(&f)
			steps = append(steps, spec.Step{Run: v.Need("run").Text(), Timeout: f.Timeout})
		}
	}
	return steps
}

// filePath reads the path of a file in the workspace.
func filePath(v input.Value) string {
	path := v.LocalPath()
	if path == "." || strings.HasSuffix(v.Text(), "/") {
		v.Faultf("%q is a folder; name a file, or make the folder in a shell step", v.Text())
	}
	return path
}
