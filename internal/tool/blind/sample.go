package blind

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// How much of a trial a judge sees, in characters and in calls.
const (
	maxTask  = 4000
	maxFinal = 1200
	maxText  = 500
	maxCalls = 40
)

// Shown is all that a judge sees of a trial. Results[i] is the result of Commands[i].
type Shown struct {
	Task     string   `json:"task"`
	Final    string   `json:"final"`
	Commands []string `json:"commands"`
	Results  []string `json:"results"`
}

// Collect returns a row for each trial that has a result, and counts the trials that ended in an error.
// The rows are blinded: in the text that a judge sees, the names of models, arms and runs are replaced with "[hidden]".
// A trial that several runs share gets one row.
func Collect(runs []*store.Run) (rows []Row, errored int, err error) {
	type stored struct {
		run *store.Run
		spec.Record
	}
	var trials []stored
	var names []string
	seen := map[string]bool{}
	for _, run := range runs {
		names = append(names, run.Plan.Run, run.Plan.Label)
		for _, arm := range run.Plan.Arms {
			names = append(names, arm.Name)
		}
		err := run.Records(func(r spec.Record) {
			origin := run.Origin(r)
			switch {
			case r.Outcome == spec.Error:
				errored++
			case !seen[origin]:
				seen[origin] = true
				trials = append(trials, stored{run, r})
				names = append(names, r.Arm, r.Harness, r.Model, r.Last().Model)
			}
		})
		if err != nil {
			return nil, 0, err
		}
	}
	blind := blinder(names)
	for _, t := range trials {
		var tr trace.Trace
		if t.Trace != "" {
			if err := t.run.Blob(t.Trace, &tr); err != nil {
				return nil, 0, err
			}
		}
		if tr.Bounded {
			return nil, 0, fmt.Errorf("the run %s has bounded privacy, so it holds nothing for a judge to read; name another run", t.run.Plan.Run)
		}
		plan := t.run.Plan
		task := ""
		if i := slices.IndexFunc(plan.Cases, func(c spec.PlannedCase) bool { return c.Name == t.Case }); i >= 0 {
			task = plan.Cases[i].Prompt
		}
		row := Row{
			Trial:     t.run.Origin(t.Record),
			Run:       plan.Run,
			Case:      t.Case,
			Sample:    t.Repeat,
			Arm:       t.Arm,
			Rehearsed: plan.Rehearsed,
			Actor:     cmp.Or(plan.Label, t.Model, t.Last().Model, t.Harness),
			Shown:     show(task, &tr, blind),
			Agent:     Identity{Via: t.Harness, Model: t.Model, ModelPatch: plan.Request.Flags["model-patch"]},
		}
		if model := t.Last().Model; model != "" {
			row.Agent.Answered = []string{model}
		}
		rows = append(rows, row)
	}
	return rows, errored, nil
}

// show returns the judge's view of a trace. Each text is blinded before it is shortened, since half a name would not be found.
func show(task string, t *trace.Trace, blind func(string) string) Shown {
	share := maxTask / (1 + len(t.Stages))
	s := Shown{Task: cut(blind(task), share), Final: cut(blind(t.Reply), maxFinal), Commands: []string{}, Results: []string{}}
	for _, stage := range t.Stages {
		s.Task += "\n\nThen, in a new conversation:\n" + cut(blind(stage.Prompt), share)
	}
	calls := t.Calls()
	over := len(calls) - maxCalls // this many calls are left out of the middle
	for i, c := range calls {
		if i >= maxCalls/2 && i < maxCalls/2+over {
			if i == maxCalls/2 {
				s.Commands = append(s.Commands, fmt.Sprintf("(%d calls left out)", over))
				s.Results = append(s.Results, "")
			}
			continue
		}
		result := "(no result seen)"
		if c.Result != nil {
			result = string(c.Result.Status) + ": " + c.Result.Text
		}
		s.Commands = append(s.Commands, cut(blind(command(c)), maxText))
		s.Results = append(s.Results, cut(blind(result), maxText))
	}
	return s
}

// command returns a call as text, without the arguments that only some harnesses have.
// Values are decoded, so that no escape of JSON hides a name from the blinder.
func command(c *trace.Call) string {
	var input map[string]any
	_ = json.Unmarshal(c.Input, &input) // a call with no readable input is its tool's name
	if text, ok := input["command"].(string); ok && c.Tool == trace.Bash {
		return text
	}
	words := []string{c.Tool}
	for _, key := range []string{"file_path", "pattern", "skill", "prompt", "content", "old_string", "new_string"} {
		if value, ok := input[key]; ok {
			words = append(words, fmt.Sprintf("%s=%v", key, value))
		}
	}
	if len(words) == 1 && len(input) > 0 {
		words = append(words, strings.TrimPrefix(fmt.Sprint(input), "map"))
	}
	return strings.Join(words, " ")
}

// cut shortens text to limit characters, and marks the cut with "...".
func cut(text string, limit int) string {
	n := 0
	for i := range text {
		n++
		if n > limit {
			return text[:i] + "..."
		}
	}
	return text
}

const hidden = "[hidden]"

var (
	slotPath = pattern.Lazy(`(/[^\s/"'=:]+)*/kc-\d+/\d+\b`)
	// plainArms are arm names that are not hidden. No agent sees them, so in a trace they are ordinary English words.
	plainArms = []string{"with", "without", "full", "bare"}
)

// brandPattern returns a regular expression for the ways in which agents name themselves and their main
// instruction files, whichever model was asked for. It matches "Claude Code", "gpt-5.1-mini" and "AGENTS.md".
func brandPattern(clis []*harness.Harness) string {
	var files, brands []string
	for _, h := range clis {
		if len(h.Loading.Roots) > 0 {
			files = append(files, regexp.QuoteMeta(h.Loading.Roots[0]))
		}
		for _, brand := range append([]string{h.Name}, h.Brands...) {
			brands = append(brands, regexp.QuoteMeta(brand))
		}
	}
	// A version or a variant may follow a brand, as in "Sonnet 4.5" and "gemini-2.5-pro".
	const suffixes = `([- ]\d+(\.\d+)*\w*|[-_]\w+(\.\d+)*)*`
	return `\b(` + strings.Join(files, "|") + `|(` + strings.Join(brands, "|") + `)` + suffixes + `)\b`
}

// blinder returns a function that removes names, as whole words, and slots' paths.
// Every name is removed from every trial, so that a hidden word does not reveal the trial's arm or agent.
func blinder(names []string) func(string) string {
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	word := regexp.MustCompile(`^\w`)
	// edge returns a word boundary if s starts with a word character. Beside any other character, \b would not match.
	edge := func(s string) string {
		if word.MatchString(s) {
			return `\b`
		}
		return ""
	}
	var patterns []string
	for _, name := range slices.Compact(names) {
		if len(name) > 1 && !slices.Contains(plainArms, name) {
			patterns = append(patterns, edge(name)+regexp.QuoteMeta(strings.ToValidUTF8(name, "?"))+edge(name[len(name)-1:]))
		}
	}
	known := regexp.MustCompile("(?i)" + strings.Join(append(patterns, brandPattern(registry.CLIs())), "|"))
	known.Longest()
	return func(text string) string {
		return known.ReplaceAllLiteralString(slotPath().ReplaceAllLiteralString(text, "/sandbox"), hidden)
	}
}
