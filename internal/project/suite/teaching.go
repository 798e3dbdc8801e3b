package suite

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

// This file reads the cases of dsh-nu, a plugin that gives the dsh CLI Nushell as its shell. Its "teaching" cases test
// how well an agent is taught to use that shell.

// teachingTimeout is the time limit that dsh-nu's own runner gives a case.
const teachingTimeout = 4 * time.Minute

// teachingCase is an item of the cases.json of dsh-nu's teaching evaluation.
type teachingCase struct {
	ID       string      `yaml:"id"`
	Prompt   string      `yaml:"prompt"`
	Fixtures input.Value `yaml:"fixtures" holds:"map:text"`
	MinCalls *int        `yaml:"minShellCalls"`
	MaxCalls *int        `yaml:"maxShellCalls"`
	Expect   struct {
		Final    input.Value `yaml:"finalMatches" holds:"text"`
		MaxSleep *float64    `yaml:"maxSleepSeconds"`
		First    string      `yaml:"firstCommand"`
		Recovery input.Value `yaml:"recoveryMatches" holds:"text"`
		Output   input.Value `yaml:"outputJson" holds:"any"`
	} `yaml:"expect"`
	// The rest are keepcut's additions.
	Note      string        `yaml:"note"`
	Tags      []string      `yaml:"tags"`
	Covers    []input.Value `yaml:"guards" holds:"text"`
	Rehearsal []input.Value `yaml:"rehearsal" holds:"move"`
}

// teaching reads a file if it is a list of teaching cases, and reports whether it was.
func (l *loader) teaching(path string, doc *input.Document) bool {
	isTeachingCase := func(v input.Value) bool {
		expect := v.Key("expect")
		return expect.Key("finalMatches").Present() || expect.IsMap() && filepath.Base(path) == "cases.json"
	}
	if !slices.ContainsFunc(doc.Root.Items(), isTeachingCase) {
		return false
	}
	for _, v := range doc.Root.Items() {
		var f teachingCase
		v.Decode(&f)
		if !v.IsMap() {
			continue
		}
		c := spec.Case{
			Path:     path,
			Teaching: true,
			Tags:     f.Tags,
			Covers:   config.Selectors(f.Covers),
			Graders:  f.graders(v),
			Stage:    spec.Stage{Prompt: v.Need("prompt").Text(), Timeout: teachingTimeout, Script: readScript(f.Rehearsal)},
		}
		f.Fixtures.Decode(new(map[string]string))
		for _, e := range f.Fixtures.Entries() {
			c.Fixture = append(c.Fixture, spec.Step{Path: filePath(e.Key), Content: e.Value.Text()})
		}
		if id := v.Need("id"); id.Text() != "" {
			c.Name = config.Name(id)
			l.add(c, id)
		}
	}
	return true
}

func (f teachingCase) graders(v input.Value) []spec.Grader {
	expect := v.Need("expect")
	answer := &spec.Regex{Flags: "i", Target: spec.TargetReply, Count: spec.Range{Min: 1, Max: -1}}
	if expect.IsMap() {
		answer.Pattern = config.Pattern(expect.Need("finalMatches"), input.Value{})
	}
	all := []spec.Grader{{Name: "answer", Regex: answer}}
	if f.MinCalls != nil || f.MaxCalls != nil {
		all = append(all, spec.Grader{Name: "shell-calls", Measure: bound(spec.ShellCalls, v.Key("minShellCalls"), v.Key("maxShellCalls"))})
	}
	if f.Expect.MaxSleep != nil {
		all = append(all, spec.Grader{Name: "sleep", Measure: bound(spec.MaxSleep, input.Value{}, expect.Key("maxSleepSeconds"))})
	}
	if expect.Key("firstCommand").Present() {
		command := strings.TrimSpace(expect.Need("firstCommand").Text())
		all = append(all, spec.Grader{Name: "first-command", FirstCommand: &spec.FirstCommand{Command: command}})
	}
	if f.Expect.Recovery.Present() {
		all = append(all, spec.Grader{Name: "recovery", Recovery: &spec.Recovery{Pattern: config.Pattern(f.Expect.Recovery, input.Value{})}})
	}
	if hasKey(expect, "outputJson") {
		all = append(all, spec.Grader{Name: "output", Output: &spec.Output{Equals: f.Expect.Output.JSON()}})
	}
	return all
}

// hasKey reports whether a mapping has a key, even with null as its value.
func hasKey(v input.Value, key string) bool {
	return slices.ContainsFunc(v.Entries(), func(e input.Entry) bool { return e.Key.Text() == key })
}
