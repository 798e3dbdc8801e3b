package suite

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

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

func bound(measure string, least, most input.Value) *spec.Bound {
	b := &spec.Bound{Measure: measure}
	least.Decode(&b.Min)
	most.Decode(&b.Max)
	least.AtLeast(0)
	most.AtLeast(0)
	if b.Min != nil && b.Max != nil && *b.Max < *b.Min {
		most.Faultf("the upper bound is below the lower one, so nothing could pass; change one")
	}
	return b
}

type firstCommandFile struct {
	graderKeys
	Command string `yaml:"command"`
}

type recoveryFile struct {
	graderKeys
	Matches string `yaml:"matches"`
	Flags   string `yaml:"flags"`
}

type outputFile struct {
	graderKeys
	Equals input.Value `yaml:"equals" holds:"any"`
}

// readShellGrader reads a grader of what happened in the shell.
func readShellGrader(g *spec.Grader, v input.Value) {
	switch v.Key("type").Text() {
	case "measure":
		g.Measure = measureGrader(v)
	case "first_command":
		v.Decode(new(firstCommandFile))
		g.FirstCommand = &spec.FirstCommand{Command: strings.TrimSpace(v.Need("command").Text())}
	case "recovery":
		var f recoveryFile
		v.Decode(&f)
		g.Recovery = &spec.Recovery{Pattern: config.Pattern(v.Need("matches"), v.Key("flags")), Flags: f.Flags}
	default:
		var f outputFile
		v.Decode(&f)
		if !hasKey(v, "equals") {
			v.Need("equals")
		}
		g.Output = &spec.Output{Equals: f.Equals.JSON()}
	}
}

type measureFile struct {
	graderKeys
	Measure string      `yaml:"measure" holds:"measure"`
	ID      string      `yaml:"id"`
	Min     input.Value `yaml:"min" holds:"number"`
	Max     input.Value `yaml:"max" holds:"number"`
}

func measureGrader(v input.Value) *spec.Bound {
	var f measureFile
	v.Decode(&f)
	b := bound(v.Need("measure").OneOf("measure", measures()...), f.Min, f.Max)
	_, hasIDs := spec.Measures{}.Tallies()[b.Measure]
	b.ID = f.ID
	switch {
	case b.Measure == spec.FirstClean && b.Min == nil && b.Max == nil:
		b.Min = new(1.0)
	case b.Max == nil && (b.Min == nil || *b.Min == 0):
		v.Faultf("nothing could fail this grader; give it a max, or a min above 0")
	}
	if f.ID != "" && b.Measure != "" && !hasIDs {
		v.Key("id").Faultf("%s has no ids; take this out", b.Measure)
	} else if f.ID != "" && !banner.ValidID(f.ID) {
		v.Key("id").Faultf("%q cannot be an id, so it would never be counted; write lower-case letters, digits and dashes", f.ID)
	}
	return b
}
