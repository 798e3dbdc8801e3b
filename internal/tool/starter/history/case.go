package history

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/keepcut/keepcut/internal/base/pattern"
)

// A caseFile is a case.yaml.
type caseFile struct {
	Note      string   `yaml:"note"`
	Tags      []string `yaml:"tags,flow"`
	Workspace string   `yaml:"workspace"`
	Commit    string   `yaml:"commit"`
	Execution struct {
		Prompt string `yaml:"prompt"`
	} `yaml:"execution"`
	Graders   []grader `yaml:"graders"`
	Rehearsal []move   `yaml:"rehearsal"`
}

type grader struct {
	Name    string     `yaml:"name"`
	Type    string     `yaml:"type"`
	Target  string     `yaml:"target,omitempty"`
	Pattern string     `yaml:"pattern,omitempty"`
	Flags   string     `yaml:"flags,omitempty"`
	Run     string     `yaml:"run,omitempty"`
	Seconds int        `yaml:"timeout_seconds,omitempty"`
	Files   []testFile `yaml:"files,omitempty"`
}

type testFile struct {
	Path       string `yaml:"path"`
	Executable bool   `yaml:"executable,omitempty"`
	Content    string `yaml:"content"`
}

type move struct {
	Bash string `yaml:"bash"`
}

var notInName = pattern.Lazy(`[^a-z0-9]+`)

// caseName returns the first words of the subject, and the start of the commit's id.
func (c commit) caseName() string {
	const maxWords, idLength = 5, 7
	words := strings.Fields(notInName().ReplaceAllString(strings.ToLower(c.subject()), " "))
	return strings.Join(append(words[:min(maxWords, len(words))], c.id[:idLength]), "-")
}

// replay returns a script that makes the commit's change. No line of a patch can be the word that ends it.
func (c commit) replay() string {
	return "git apply --whitespace=nowarn <<'END_OF_PATCH'\n" + c.patch + "END_OF_PATCH\n"
}

// editsGrader passes if the agent changed any of the code that the commit edited.
func (c commit) editsGrader() grader {
	var paths []string
	for _, path := range c.editedCode() {
		paths = append(paths, regexp.QuoteMeta(path))
	}
	header := `^\+\+\+ b/(` + strings.Join(paths, "|") + `)$`
	return grader{Name: "changed-the-code", Type: "regex", Target: "diff", Flags: "m", Pattern: header}
}

// caseYAML returns the commit as a case with one grader.
func (c commit) caseYAML(done grader) (string, error) {
	file := caseFile{
		Note:      "From the commit " + c.id + ", which the rehearsal replays.",
		Tags:      []string{"history"},
		Workspace: "repo",
		Commit:    c.parent,
		Graders:   []grader{done},
		Rehearsal: []move{{Bash: c.replay()}},
	}
	file.Execution.Prompt = "Make the change that this describes.\n\n" + c.task + "\n"
	text, err := yaml.Marshal(file)
	return string(text), err
}
