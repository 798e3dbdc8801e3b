package suite

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/spec"
)

// claimKeys returns the keys under which a skill's case lists its claims: the statements that must be true of the agent's work.
func claimKeys() []string { return []string{"assertions", "expectations", "expected_behavior"} }

// claims returns a grader for each claim of a skill's case, or else one for its expected output.
func claims(item input.Value, task string) []spec.Grader {
	var all []spec.Grader
	for _, key := range claimKeys() {
		listed := item.Key(key).Items()
		if !item.Key(key).IsList() {
			listed = []input.Value{item.Key(key)}
		}
		for _, v := range listed {
			g, ok := typedClaim(v)
			if !ok {
				criteria := prose(v)
				if criteria == "" {
					continue
				}
				g = judgedClaim(criteria, task)
			}
			name := cmp.Or(slug(anyKey(v, "name", "id").Text(), 12), slug(wording(v), 6), "claim-"+strconv.Itoa(len(all)+1))
			g.Name = unique(name, func(name string) bool {
				return slices.ContainsFunc(all, func(other spec.Grader) bool { return other.Name == name })
			})
			g.Margin = claimMargin(v.Key("margin"))
			all = append(all, g)
		}
	}
	expected := item.Key("expected_output")
	text := strings.TrimSpace(expected.Text())
	if len(expected.Items())+len(expected.Entries()) > 0 {
		text = string(expected.JSON())
	}
	if all == nil && text != "" {
		all = []spec.Grader{
			judgedClaim("What the agent said and did fits this description of success, in substance if not in wording:\n"+text, task),
		}
		all[0].Name = "expected-output"
	}
	return all
}

// claimMargin only warns of a bad margin, since the file's author may mean something else by the key.
func claimMargin(v input.Value) float64 {
	share, ok := parseMargin(v)
	if v.Present() && !ok {
		v.Warnf("ignored, since " + marginRange)
	}
	return share
}

// judgedClaim shows the judge everything, since a claim may be about what the
// agent said, what it wrote or what it ran, and nothing says which.
func judgedClaim(criteria, task string) spec.Grader {
	return spec.Grader{
		Judged: &spec.Judged{Criteria: criteria, Task: task, Targets: []string{spec.TargetReply, spec.TargetDiff, spec.TargetTrace}},
	}
}

// wording returns the text of a claim, which is either a string or a mapping.
func wording(claim input.Value) string {
	return strings.TrimSpace(cmp.Or(claim.Text(), anyKey(claim, "text", "assertion", "description").Text()))
}

// prose returns a claim as criteria for a judge. A claim with a pattern, a value or a path is also shown as JSON.
func prose(claim input.Value) string {
	text := wording(claim)
	isScalar := len(claim.Entries())+len(claim.Items()) == 0
	hasCheck := anyKey(claim, "pattern", "value", "path", "file").Present()
	switch {
	case isScalar, text != "" && !hasCheck:
		return text
	case text == "":
		return "This check holds: " + string(claim.JSON())
	}
	return text + "\nIts author wrote it as this check: " + string(claim.JSON())
}

// typedClaim returns a grader that needs no judge, for a claim that can mean only one thing. It returns false if
// the claim has any key that might change its meaning, such as a file to search or a flag.
func typedClaim(v input.Value) (spec.Grader, bool) {
	hasOnly := func(keys ...string) bool {
		keys = append(keys, "id", "name", "text", "assertion", "description", "type", "check")
		if _, isMargin := parseMargin(v.Key("margin")); isMargin {
			keys = append(keys, "margin")
		}
		return !slices.ContainsFunc(v.Entries(), func(e input.Entry) bool { return e.Value.Present() && !slices.Contains(keys, e.Key.Text()) })
	}
	if v.Key("type").Present() && v.Key("check").Present() {
		return spec.Grader{}, false
	}
	kind, negated := strings.CutPrefix(strings.ReplaceAll(anyKey(v, "type", "check").Text(), "-", "_"), "not_")
	expr := anyKey(v, "pattern", "value").Text()
	file := v.Key("path").Text()
	switch {
	case kind == "file_exists" && hasOnly("path") && filepath.IsLocal(file) && !strings.ContainsAny(file, "*?[{<~"):
		return spec.Grader{File: &spec.FileCheck{Path: path.Clean(file), Exists: !negated}}, true
	case expr == "":
		return spec.Grader{}, false
	// With "contains", a "pattern" could be literal text or a regular expression. It is accepted only if both readings agree.
	case kind == "contains" && (hasOnly("value") || hasOnly("pattern") && regexp.QuoteMeta(expr) == expr):
		expr = regexp.QuoteMeta(expr)
	case (kind == "regex" || kind == "matches") && (hasOnly("pattern") || hasOnly("value")): // expr is already a regular expression
	default:
		return spec.Grader{}, false
	}
	// Require at least one match (a Max of -1 is no limit) or, for a negated claim, none.
	count := spec.Range{Min: 1, Max: -1}
	if negated {
		count = spec.Range{}
	}
	_, err := pattern.Compile(expr, "")
	return spec.Grader{Regex: &spec.Regex{Pattern: expr, Target: spec.TargetReply, Count: count}}, err == nil && pattern.Doubt(expr) == ""
}
