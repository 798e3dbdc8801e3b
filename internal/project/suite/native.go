package suite

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

// DefaultTimeout limits a trial whose case sets no limit.
const DefaultTimeout = 15 * time.Minute

// The limits of a case that was written for `claude plugin eval`.
const (
	pluginTurns   = 10
	pluginTimeout = 5 * time.Minute
)

// metadata holds the keys that stand at the top of both case.yaml and prompt.md.
type metadata struct {
	SchemaVersion string        `yaml:"schema_version"`
	Name          string        `yaml:"name"`
	Description   string        `yaml:"description"`
	Expected      string        `yaml:"expected_outcome"`
	Tags          []string      `yaml:"tags"`
	Runs          int           `yaml:"runs"`
	Covers        []input.Value `yaml:"guards" holds:"text"`
	Claim         string        `yaml:"claim"`
	Tier          string        `yaml:"tier"`
	Note          string        `yaml:"note"`
	Workspace     string        `yaml:"workspace" holds:"workspace"`
	Commit        string        `yaml:"commit"`
	Plugins       []input.Value `yaml:"plugins" holds:"text"`
	Privacy       input.Value   `yaml:"privacy" holds:"privacy|allowlist"`
}

// execution holds the keys that case.yaml nests and prompt.md does not.
type execution struct {
	Prompt          string        `yaml:"prompt"`
	Model           string        `yaml:"model"`
	MaxTurns        int           `yaml:"max_turns"`
	Timeout         time.Duration `yaml:"timeout_seconds"`
	AllowedTools    []string      `yaml:"allowed_tools"`
	DisallowedTools []string      `yaml:"disallowed_tools"`
	SystemPrompt    string        `yaml:"append_system_prompt"`
	Env             input.Value   `yaml:"env" holds:"map:text"`
}

type caseFile struct {
	metadata
	Execution execution     `yaml:"execution"`
	Context   contextFile   `yaml:"context"`
	Fixture   []input.Value `yaml:"fixture" holds:"step"`
	Graders   []input.Value `yaml:"graders" holds:"grader"`
	Rehearsal []input.Value `yaml:"rehearsal" holds:"move"`
	Stages    []input.Value `yaml:"stages" holds:"stage"`
}

type promptFile struct {
	metadata
	execution
}

// nativeFolder reads the case in a folder that has a case.yaml, a prompt.md, or both.
func (l *loader) nativeFolder(dir string) {
	var yaml, prompt *input.Document
	for _, name := range caseFileNames() {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		doc := l.read(path)
		switch {
		case doc == nil || len(doc.Faults) > 0 || faultIfStrayFrontMatter(doc):
			return
		case name == "prompt.md":
			prompt = doc
		case yaml != nil:
			doc.Root.Faultf("the folder also has a case.yaml; remove one")
		default:
			yaml = doc
		}
	}
	l.native(dir, filepath.Base(dir), yaml, prompt, l.graderFiles(filepath.Join(dir, "graders")))
}

// graderFiles reads the grader files in dir. It warns of each file that it skips,
// since a case that loses a grader passes too easily.
func (l *loader) graderFiles(dir string) []*input.Document {
	var docs []*input.Document
	entries, _ := os.ReadDir(dir) // most cases have no such folder
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		ext := filepath.Ext(e.Name())
		switch {
		case e.IsDir() || strings.HasPrefix(e.Name(), "."):
		case ext == ".yaml" || ext == ".yml":
			l.Warnings = append(l.Warnings, input.Display(path)+": passed over; a grader's own file is NAME.md, with its keys as front matter")
		case ext == ".md":
			doc := l.read(path)
			switch {
			case doc == nil:
			case doc.Root.Present() || len(doc.Faults) > 0 || faultIfStrayFrontMatter(doc):
				docs = append(docs, doc)
			case !strings.EqualFold(e.Name(), "README.md"):
				doc.Root.Warnf("passed over, since it has no front matter; start it with the grader's keys between two --- lines")
			}
		}
	}
	return docs
}

// faultIfStrayFrontMatter records a fault, and returns true, if a Markdown file's body opens with text that was meant as
// front matter. Sent as part of a prompt, that text would show the model what the case tests.
func faultIfStrayFrontMatter(doc *input.Document) bool {
	fence, rest, _ := strings.Cut(doc.Body.Text(), "\n")
	key, _, isKey := strings.Cut(strings.TrimSpace(rest), ":")
	looksLikeKey := isKey && strings.Trim(key, "abcdefghijklmnopqrstuvwxyz_") == ""
	if doc.Root.Present() || strings.TrimSpace(fence) != "---" || !looksLikeKey {
		return false
	}
	doc.Body.Faultf("front matter must start on the first line, and end with a line that holds only ---")
	return true
}

// native reads a case from its case.yaml, its prompt.md, or both.
func (l *loader) native(path, name string, yaml, prompt *input.Document, graderFiles []*input.Document) {
	// main is the file in which faults of the whole case are reported.
	main := cmp.Or(yaml, prompt)
	if yaml == nil {
		yaml = input.Parse(main.Name, nil)
	}
	// A case in the plugin-eval format may have keys from a newer version of that tool.
	forPlugins := prompt != nil || yaml.Root.Key("schema_version").Present()
	for _, doc := range append([]*input.Document{main, yaml, cmp.Or(prompt, yaml)}, graderFiles...) {
		doc.Lenient = forPlugins
	}
	var f caseFile
	f.Execution.Timeout = DefaultTimeout
	if forPlugins {
		f.Execution.MaxTurns = pluginTurns
		f.Execution.Timeout = pluginTimeout
	}
	yaml.Root.Decode(&f)
	validate(yaml.Root, yaml.Root.Key("execution"))
	nameAt := main.Root.Key("name")
	commitAt := yaml.Root.Key("commit")
	if prompt != nil {
		f.overrideWith(prompt)
		nameAt = prompt.Root.Key("name").Or(nameAt)
		commitAt = prompt.Root.Key("commit").Or(commitAt)
	}
	f.validateCommit(commitAt)
	if nameAt.Present() {
		name = config.Name(nameAt)
	}
	e := f.Execution
	c := spec.Case{
		Name:    name,
		Path:    path,
		Tags:    f.Tags,
		Covers:  config.Selectors(f.Covers),
		Claim:   f.Claim,
		Tier:    f.Tier,
		Runs:    f.Runs,
		Model:   e.Model,
		Repo:    f.Workspace == "repo",
		Commit:  f.Commit,
		Fixture: readFixture(f.Fixture),
		Env:     config.Env(e.Env),
		Stage: spec.Stage{
			Prompt:          e.Prompt,
			SystemPrompt:    e.SystemPrompt,
			MaxTurns:        e.MaxTurns,
			Timeout:         e.Timeout,
			AllowedTools:    e.AllowedTools,
			DisallowedTools: e.DisallowedTools,
			Script:          readScript(f.Rehearsal),
		},
	}
	c.Bounded = config.Privacy(yaml.Root)
	if prompt != nil {
		c.Bounded = cmp.Or(config.Privacy(prompt.Root), c.Bounded)
	}
	if len(f.Stages) > 0 {
		readStages(&c, f.Stages)
	} else if strings.TrimSpace(e.Prompt) == "" {
		main.Root.Key("execution").Key("prompt").Faultf("the case has no prompt; set execution.prompt, or write it in prompt.md")
	}
	dir := path
	if filepath.Ext(main.Name) != ".md" && !slices.Contains(caseFileNames(), filepath.Base(main.Name)) {
		dir = filepath.Dir(path) // the case is a file of its own
	}
	if forPlugins {
		c.Format = spec.PluginFormat
		c.Source = pluginSource(yaml, prompt, graderFiles)
	}
	readContext(&c, dir, f.Context, f.Plugins)
	c.Mocks = l.mocks(c)
	c.Graders = readGraders(dir, f.Graders, graderFiles)
	if len(f.Graders)+len(graderFiles) == 0 {
		main.Root.Key("graders").Faultf("the case has no grader, so nothing could fail; add one under graders")
	}
	checkStages(c, main.Root.Key("graders"))
	l.add(c, nameAt)
}

// overrideWith replaces the settings of case.yaml with those that prompt.md has.
func (f *caseFile) overrideWith(prompt *input.Document) {
	merged := promptFile{f.metadata, f.Execution}
	env := f.Execution.Env
	prompt.Root.Decode(&merged)
	validate(prompt.Root, prompt.Root)
	f.metadata = merged.metadata
	f.Execution = merged.execution
	f.Execution.Prompt = cmp.Or(prompt.Body.Text(), merged.Prompt)
	f.Execution.Env = merged.Env.Or(env)
}

// pluginSource says which files a case is written in, in the words of `claude plugin eval`.
func pluginSource(yaml, prompt *input.Document, graderFiles []*input.Document) string {
	switch {
	case prompt == nil && len(graderFiles) == 0:
		return "case_yaml"
	case !yaml.Root.Present():
		return "prose"
	default:
		return "mixed"
	}
}

// validate checks the values of a case's keys. In prompt.md, top and execution are the same mapping.
func validate(top, execution input.Value) {
	top.Key("runs").AtLeast(1)
	top.Key("workspace").OneOf("workspace", "empty", "repo")
	execution.Key("max_turns").AtLeast(1)
	if version := top.Key("schema_version"); version.Present() && !strings.HasPrefix(version.Text()+".", "1.") {
		version.Faultf("schema_version %s is not known; write \"1.1\"", version.Text())
	}
}

// validateCommit checks the key commit. It takes no branch and no tag, since those move.
func (m metadata) validateCommit(at input.Value) {
	const shortestID = 7
	switch {
	case !at.Present():
	case m.Workspace != "repo":
		at.Faultf("commit says where the repository's files come from; add workspace: repo")
	case len(m.Commit) < shortestID || strings.Trim(m.Commit, "0123456789abcdef") != "":
		at.Faultf("%q is not the id of a commit; write what git rev-parse prints for it", m.Commit)
	}
}

// readGraders reads the graders that a case lists, and then those in its grader files.
func readGraders(dir string, listed []input.Value, files []*input.Document) []spec.Grader {
	var all []spec.Grader
	taken := func(name string) bool {
		return slices.ContainsFunc(all, func(other spec.Grader) bool { return other.Name == name })
	}
	add := func(g spec.Grader, at input.Value) {
		if taken(g.Name) {
			at.Faultf("another grader of this case is called %q; rename one", g.Name)
		}
		all = append(all, g)
	}
	for _, v := range listed {
		g := readGrader(dir, v, input.Value{})
		// An unnamed grader is called after its type.
		unnamed := !v.Key("name").Present()
		for n := 1; g.Name == "" || unnamed && taken(g.Name); n++ {
			g.Name = numbered(v.Key("type").Text(), n)
		}
		add(g, v.Key("name"))
	}
	for _, doc := range files {
		if !doc.Root.Present() {
			continue // the file did not parse, and its fault is already recorded
		}
		g := readGrader(dir, doc.Root, doc.Body)
		g.Name = cmp.Or(g.Name, strings.TrimSuffix(filepath.Base(doc.Name), ".md"))
		add(g, doc.Root)
	}
	return all
}
