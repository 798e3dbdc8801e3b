package suite

import (
	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

// ablationFile is the JSON case of session-orchestrator's instruction ablation.
type ablationFile struct {
	ID        string        `yaml:"id"`
	Prompt    string        `yaml:"prompt"`
	Covers    []input.Value `yaml:"guards"`
	RuleBytes int           `yaml:"rule_bytes"` // ignored: keepcut measures the size itself
	Tier      string        `yaml:"tier"`
	Claim     string        `yaml:"claim"`
	Note      string        `yaml:"note"`
	Fixture   []input.Value `yaml:"fixture"`
	Oracles   []input.Value `yaml:"oracles"`
	// These two are keepcut's additions.
	Tags      []string      `yaml:"tags"`
	Rehearsal []input.Value `yaml:"rehearsal"`
}

// ablation reads a case in the format of ablationFile.
func (l *loader) ablation(path string, doc *input.Document) {
	var f ablationFile
	doc.Root.Decode(&f)
	c := spec.Case{
		Path:    path,
		Tags:    f.Tags,
		Covers:  config.Selectors(f.Covers),
		Claim:   f.Claim,
		Tier:    f.Tier,
		Fixture: readFixture(f.Fixture),
		Stage:   spec.Stage{Prompt: doc.Root.Need("prompt").Text(), Timeout: DefaultTimeout, Script: readScript(f.Rehearsal)},
	}
	id := doc.Root.Need("id")
	if id.Text() != "" {
		c.Name = config.Name(id)
	}
	for _, v := range f.Oracles {
		c.Graders = append(c.Graders, oracle(v))
	}
	if len(c.Graders) == 0 {
		doc.Root.Key("oracles").Faultf("the case has no oracle, so nothing could fail; add one under oracles")
	}
	l.addFound(foundCase{Case: c, nameAt: id, ablationJSON: true})
}

type oracleFile struct {
	stepFile
	Path   string `yaml:"path"`
	Expect bool   `yaml:"expect"`
	// Margin is keepcut's addition.
	Margin float64 `yaml:"margin"`
}

// oracle reads one of a JSON case's oracles, which is that format's word for a grader.
func oracle(v input.Value) spec.Grader {
	kind := v.Need("type").OneOf("oracle", "file-exists", "file-matches")
	check := &spec.FileCheck{Path: v.Need("path").LocalPath(), Exists: true}
	g := spec.Grader{Name: kind + ":" + check.Path, File: check, Margin: margin(v.Key("margin"))}
	v.Need("expect")
	switch kind {
	case "file-exists":
		var f oracleFile
		v.Decode(&f)
		check.Exists = f.Expect
	case "file-matches":
		var f struct {
			oracleFile
			Pattern string `yaml:"pattern"`
		}
		v.Decode(&f)
		g.Name += "~/" + config.Pattern(v.Need("pattern"), input.Value{}) + "/"
		if f.Expect {
			check.Matches = &f.Pattern
		} else {
			check.NotMatches = &f.Pattern
		}
	}
	return g
}
