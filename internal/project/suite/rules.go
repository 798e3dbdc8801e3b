package suite

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

// ruleKeys holds the keys that a rule grader has besides those of its type.
type ruleKeys struct {
	Covers  []input.Value `yaml:"guards" holds:"text"`
	When    []input.Value `yaml:"when" holds:"grader"`
	Follows input.Value   `yaml:"follows" holds:"examples"`
	Breaks  input.Value   `yaml:"breaks" holds:"examples"`
}

// LoadRules reads a file of rule graders, which need not exist. Its error lists every fault of the file.
func LoadRules(path string) (rules []spec.Grader, warnings []string, err error) {
	doc, err := input.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	if err != nil || hasPrompt(doc.Root) {
		return nil, nil, err
	}
	if doc.Root.Present() && !doc.Root.IsList() {
		doc.Root.Faultf(`this file is a list of graders; start each one with "- name:", at the start of a line`)
	}
	if len(doc.Faults) == 0 && len(doc.Root.Items()) == 0 {
		doc.Root.Warnf("the file holds no rule grader; add one, or remove the file")
	}
	for _, v := range doc.Root.Items() {
		rule := readRule(filepath.Dir(path), v)
		if rule.Name != "" && slices.ContainsFunc(rules, func(other spec.Grader) bool { return other.Name == rule.Name }) {
			v.Key("name").Faultf("another rule grader is called %q; rename one", rule.Name)
		}
		rules = append(rules, rule)
	}
	for _, w := range doc.Warnings.Sorted() {
		warnings = append(warnings, w.Error())
	}
	return rules, warnings, doc.Faults.Err()
}

// hasPrompt reports whether the root of a file is that of a case.
func hasPrompt(root input.Value) bool {
	return root.Key("execution").Present() || root.Key("stages").Present()
}

// isRulesFile reports whether path is a project's file of rule graders, and not a case that happens to have its name.
func isRulesFile(path string) bool {
	if !strings.HasSuffix(filepath.ToSlash(path), "/"+spec.RulesFile) {
		return false
	}
	doc, err := input.Read(path)
	return err != nil || !hasPrompt(doc.Root)
}

func readRule(dir string, v input.Value) spec.Grader {
	if !v.IsMap() {
		v.Faultf("a rule grader is a mapping, with a name, guards and a type")
		return spec.Grader{}
	}
	keys := []string{"guards", "follows", "breaks"}
	if !isContractForm(v) {
		keys = append(keys, "when")
	}
	own, ordinary := v.Split(keys...)
	var f ruleKeys
	own.Decode(&f)

	rule := readUnscoredGrader(dir, ordinary)
	if v.Need("name").Text() != "" {
		rule.Name = config.Name(v.Key("name"))
	}
	rule.Where = v.Where()
	rule.Covers = config.Selectors(f.Covers)
	if len(rule.Covers) == 0 {
		v.Key("guards").Faultf("the grader guards nothing; under guards, list the units that it tests, as keepcut weigh prints them")
	}
	for _, condition := range f.When {
		rule.When = append(rule.When, readUnscoredGrader(dir, condition))
	}
	rule.Follows = readExamples(f.Follows)
	rule.Breaks = readExamples(f.Breaks)
	return rule
}

// isContractForm reports whether a rule grader's key "when" is the form of its contract, which selects calls, and holds no grader.
func isContractForm(v input.Value) bool {
	when := v.Key("when")
	isGrader := func(item input.Value) bool { return item.Key("type").Present() }
	return v.Key("type").Text() == "contract" && !isGrader(when) && !slices.ContainsFunc(when.Items(), isGrader)
}

// scoringKeys returns the keys that set a grader's part in a case's score.
func scoringKeys() []string { return []string{"weight", "arm"} }

// readUnscoredGrader reads a grader that has no part in a case's score.
func readUnscoredGrader(dir string, v input.Value) spec.Grader {
	for _, key := range scoringKeys() {
		if v.Key(key).Present() {
			v.Key(key).Faultf("a rule grader is not scored, so %s has no effect; remove it", key)
		}
	}
	return readGrader(dir, v, input.Value{})
}

// readExamples reads the steps of one example, or a list of such lists.
func readExamples(v input.Value) []spec.Script {
	if !v.Present() || v.IsList() && len(v.Items()) == 0 {
		return nil
	}
	if !slices.ContainsFunc(v.Items(), input.Value.IsList) {
		return []spec.Script{readExample(v)}
	}
	var examples []spec.Script
	for _, item := range v.Items() {
		examples = append(examples, readExample(item))
	}
	return examples
}

func readExample(v input.Value) spec.Script {
	var steps []input.Value
	v.Decode(&steps)
	script := readScript(steps)
	for i, move := range script {
		if move.Branches() || move.Fault != "" || move.Wait > 0 {
			steps[i].Faultf("an example always goes the same way; give this step only say, bash, or tool and input")
		}
	}
	return script
}
