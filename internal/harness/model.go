package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

var (
	modelFamily = pattern.Lazy(`\b(claude|gemini|gemma|gpt|glm|deepseek|kimi|qwen|llama|mistral|grok|minimax)(.*)`)
	// A date or a build number has more digits than any part of a version.
	modelVersion = pattern.Lazy(`\b\d{1,2}(?:[.-]\d{1,2})*\b`)
	modelSize    = pattern.Lazy(`\b(?:opus|sonnet|haiku|pro|flash(?:-lite)?)\b`)
)

// A modelID holds the parts of a model's name, however a provider spells it. A part that the name lacks is "".
// "claude-sonnet-4-5-20250929" has the family "claude", the size "sonnet" and the version "4.5".
type modelID struct{ family, size, version string }

func parseModelID(name string) modelID {
	match := modelFamily().FindStringSubmatch(strings.ToLower(name))
	if match == nil {
		return modelID{}
	}
	version := strings.ReplaceAll(modelVersion().FindString(match[2]), "-", ".")
	return modelID{
		family:  match[1],
		size:    modelSize().FindString(match[2]),
		version: strings.TrimSuffix(version, ".0"),
	}
}

// IsModelID reports whether name is the id of one model, and not an alias or a name that a gateway made up.
func IsModelID(name string) bool { return parseModelID(name).version != "" }

// OtherModel reports whether the model that answered is clearly not the one requested.
// A false alarm would discard a paid trial, so a name that cannot be parsed never counts as another model.
func OtherModel(requested, answered string) bool {
	want := parseModelID(requested)
	got := parseModelID(answered)
	if want.version == "" || got.family == "" {
		return false
	}
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return want.family != got.family || differ(want.size, got.size) || differ(want.version, got.version)
}

// AllOtherModels reports whether there are answers, and each is plainly from another model than the one requested.
func AllOtherModels(requested string, answered []string) bool {
	mayMatch := func(name string) bool { return !OtherModel(requested, name) }
	return len(answered) > 0 && !slices.ContainsFunc(answered, mayMatch)
}

// MarkSwapped ends a trace as ModelSwapped. A trace that has already ended in an error keeps that error.
func MarkSwapped(t *trace.Trace, requested, answered string) {
	if t.End.Graded() {
		t.End = trace.ModelSwapped
		t.Model = answered
		t.Message = fmt.Sprintf("%s answered in place of %s; name a model that the endpoint serves, by its full id", answered, requested)
	}
}
