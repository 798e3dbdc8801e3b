package suite

import (
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/schema"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// JSONSchema describes a case.yaml, and the list in a teaching evaluation's cases.json.
func JSONSchema() (*schema.Schema, error) {
	b := schema.New()
	defineGraders(b)
	b.Define("stage", b.Struct(stageFile{}, "prompt"))
	b.Define("step", b.Typed(stepTypes()))
	b.Define("workspace", schema.Enum("empty", "repo"))
	config.DefinePrivacy(b)
	return b.Finish("A keepcut case", &schema.Schema{AnyOf: []*schema.Schema{
		b.Struct(caseFile{}),
		{Type: "array", Items: b.Struct(teachingCase{}, "id", "prompt", "expect")},
	}})
}

// RulesSchema describes the file of rule graders.
func RulesSchema() (*schema.Schema, error) {
	b := schema.New()
	defineGraders(b)
	b.Define("examples", b.Holds("list:list:move"))
	rule := b.Typed(graderTypes())
	rule.Required = append(rule.Required, "name", "guards")
	for _, ofType := range rule.AllOf {
		addRuleKeys(b, ofType.Then)
	}
	return b.Finish("keepcut's rule graders", &schema.Schema{Types: []string{"array", "null"}, Items: rule})
}

// addRuleKeys turns the schema of one type of grader into that of a rule grader.
func addRuleKeys(b *schema.Builder, grader *schema.Schema) {
	for _, form := range grader.AnyOf {
		addRuleKeys(b, form)
	}
	if grader.Properties == nil {
		return
	}
	for _, key := range scoringKeys() {
		delete(grader.Properties, key)
	}
	grader.PropertyOrder = slices.DeleteFunc(grader.PropertyOrder, func(key string) bool { return grader.Properties[key] == nil })
	own := b.Struct(ruleKeys{})
	for _, key := range own.PropertyOrder {
		if grader.Properties[key] == nil { // a contract of the form "when" keeps its own meaning of that key
			grader.Properties[key] = own.Properties[key]
			grader.PropertyOrder = append(grader.PropertyOrder, key)
		}
	}
}

// defineGraders adds the definitions of a grader and of its parts.
func defineGraders(b *schema.Builder) {
	b.Define("arm", schema.Enum(spec.WithOnly, "both"))
	b.Define("call", b.Struct(callFile{}, "tool"))
	b.Define("calls", b.Holds("list:text|matcher"))
	b.Define("fileTarget", b.Struct(targetFile{}, "source"))
	b.Define("grader", b.Typed(graderTypes()))
	b.Define("hiddenFile", b.Struct(hiddenFile{}, "path"))
	b.Define("matcher", b.Struct(matcherFile{}, "tool"))
	b.Define("measure", schema.Enum(measures()...))
	b.Define("move", b.Struct(moveFile{}))
	b.Define("scopeKey", b.Struct(scopeKeyFile{}))
	b.Define("status", schema.Enum(string(trace.OK), string(trace.Failed), string(trace.Refused)))
	b.Define("target", schema.Enum(targets()...))
}

// The code that reads cases takes its choices from the functions below, so the schema always lists the same choices.

func variant(name string, file any, required ...string) schema.Variant {
	return schema.Variant{Name: name, File: file, Required: required}
}

func stepTypes() schema.Variants {
	return schema.Variants{variant("file", fileStepFile{}, "path"), variant("shell", shellStepFile{}, "run")}
}

func graderTypes() schema.Variants {
	return schema.Variants{
		variant("regex", regexFile{}, "pattern"),
		variant("tool_used", toolUsedFile{}, "tool"),
		variant("tool_order", toolOrderFile{}, "before", "after"),
		variant("file_exists", fileExistsFile{}, "path"),
		variant("file", fileCheckFile{}, "path"),
		variant("command", commandFile{}, "run"),
		variant("llm", judgedFile{}, "criteria"),
		variant("baseline", judgedFile{}, "criteria", "baseline_file"),
		variant("contract", contractForms()),
		variant("measure", measureFile{}, "measure"),
		variant("first_command", firstCommandFile{}, "command"),
		variant("recovery", recoveryFile{}, "matches"),
		variant("output_json", outputFile{}, "equals"),
	}
}

func contractForms() schema.Variants {
	return schema.Variants{
		variant(string(spec.FormSucceeds), struct {
			graderKeys
			Calls input.Value `yaml:"succeeds" holds:"calls"`
		}{}),
		variant(string(spec.FormRejected), struct {
			graderKeys
			Calls  input.Value `yaml:"rejected" holds:"calls"`
			Errors []string    `yaml:"error"`
		}{}),
		variant(string(spec.FormEvery), struct {
			graderKeys
			Calls input.Value `yaml:"every" holds:"calls"`
			After input.Value `yaml:"after" holds:"calls"`
			Until input.Value `yaml:"until" holds:"calls"`
		}{}, "after"),
		variant(string(spec.FormWhen), struct {
			graderKeys
			Calls  input.Value   `yaml:"when" holds:"calls"`
			Then   []input.Value `yaml:"then" holds:"calls"`
			Forbid input.Value   `yaml:"forbid" holds:"calls"`
		}{}),
		variant(string(spec.FormScope), struct {
			graderKeys
			Calls input.Value `yaml:"scope" holds:"calls"`
			Keys  input.Value `yaml:"keys" holds:"map:scopeKey"`
		}{}, "keys"),
		variant(string(spec.FormOnce), struct {
			graderKeys
			Calls input.Value `yaml:"once" holds:"calls"`
			Key   []string    `yaml:"key"`
		}{}),
		variant(string(spec.FormStops), struct {
			graderKeys
			Calls input.Value `yaml:"stops" holds:"calls"`
			Allow input.Value `yaml:"allow" holds:"calls"`
		}{}),
		variant(string(spec.FormExpr), struct {
			graderKeys
			Expr  string      `yaml:"expr"`
			Calls input.Value `yaml:"for" holds:"calls"`
		}{}),
	}
}

func targets() []string {
	return []string{spec.TargetReply, spec.TargetTrace, spec.TargetFiles, spec.TargetDiff, spec.TargetAdded, spec.TargetMockCalls}
}

func measures() []string {
	return []string{
		spec.FirstClean, spec.Violations, spec.Refused, spec.Hints, spec.MaxSleep,
		spec.Blocking, spec.BackgroundCalls, spec.JobCalls, spec.ShellCalls, spec.Tokens, spec.Seconds,
	}
}
