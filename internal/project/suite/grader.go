package suite

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/project/config"
	"github.com/keepcut/keepcut/internal/spec"
)

// graderKeys holds the keys that every grader has.
type graderKeys struct {
	Type   string  `yaml:"type"`
	Name   string  `yaml:"name"`
	Note   string  `yaml:"note"`
	Weight float64 `yaml:"weight"`
	Margin float64 `yaml:"margin"`
	Arm    string  `yaml:"arm" holds:"arm"`
}

type toolOrderFile struct {
	graderKeys
	Before input.Value `yaml:"before" holds:"text|call"`
	After  input.Value `yaml:"after" holds:"text|call"`
}

type fileExistsFile struct {
	graderKeys
	Path   string `yaml:"path"`
	Exists bool   `yaml:"exists"`
}

type commandFile struct {
	graderKeys
	Files   []input.Value `yaml:"files" holds:"hiddenFile"`
	Run     string        `yaml:"run"`
	Timeout time.Duration `yaml:"timeout_seconds"`
}

// readGrader reads one grader of the case in dir. body is the text below the front matter of a grader's own file.
func readGrader(dir string, v, body input.Value) spec.Grader {
	g := spec.Grader{Name: v.Key("name").Text()}
	if !v.IsMap() {
		v.Faultf("a grader is a mapping, as in {type: regex, pattern: done}")
		return g
	}
	v.Key("weight").Decode(&g.Weight)
	if v.Key("weight").Present() && g.Weight <= 0 {
		v.Key("weight").Faultf("a weight must be above 0")
	}
	g.Margin = margin(v.Key("margin"))
	g.Arm = v.Key("arm").OneOf("arm", spec.WithOnly, "both")
	g.Written = v.JSON()
	switch v.Need("type").OneOf("grader type", graderTypes().Names()...) {
	case "measure", "first_command", "recovery", "output_json":
		readShellGrader(&g, v)
	case "contract":
		g.Contract = contractGrader(v)
	case "llm", "baseline":
		g.Judged = judged(dir, v, body)
	case "regex":
		g.Regex = regex(v, body)
	case "tool_used":
		g.ToolUsed = toolUsed(v)
	case "tool_order":
		var f toolOrderFile
		v.Decode(&f)
		g.ToolOrder = &spec.ToolOrder{Before: callMatch(v.Need("before")), After: callMatch(v.Need("after"))}
	case "file_exists":
		f := fileExistsFile{Exists: true}
		v.Decode(&f)
		g.FileExists = &spec.FileExists{Glob: v.Need("path").LocalPath(), Exists: f.Exists}
		if !doublestar.ValidatePattern(f.Path) {
			v.Key("path").Faultf("%q is not a valid glob; close its brackets", f.Path)
		}
	case "file":
		g.File = fileCheck(v)
	case "command":
		var f commandFile
		v.Decode(&f)
		g.Command = &spec.Command{Run: v.Need("run").Text(), Timeout: f.Timeout, Files: hiddenFiles(f.Files)}
	}
	return g
}

// A hiddenFile is a file that a command grader writes before it runs.
type hiddenFile struct {
	Path       string `yaml:"path"`
	Content    string `yaml:"content"`
	Executable bool   `yaml:"executable"`
}

func hiddenFiles(values []input.Value) spec.Tree {
	if len(values) == 0 {
		return nil
	}
	files := spec.Tree{}
	for _, v := range values {
		var f hiddenFile
		v.Decode(&f)
		files[filePath(v.Need("path"))] = spec.File{Data: []byte(f.Content), Executable: f.Executable}
	}
	return files
}

const marginRange = "a margin is a share of the pass rate; give a number between 0 and 1, such as 0.1"

// margin reads a grader's own margin, or returns 0 if it has none.
func margin(v input.Value) float64 {
	if !v.Present() {
		return 0
	}
	share, ok := parseMargin(v)
	if !ok {
		v.Faultf(marginRange)
	}
	return share
}

func parseMargin(v input.Value) (share float64, ok bool) {
	share, err := strconv.ParseFloat(v.Text(), 64)
	if err == nil && share > 0 && share < 1 {
		return share, true
	}
	return 0, false
}

// numbered returns the nth name for an unnamed grader: "regex", "regex-2" and so on.
func numbered(name string, n int) string {
	name = cmp.Or(name, "grader")
	if n == 1 {
		return name
	}
	return fmt.Sprintf("%s-%d", name, n)
}

type regexFile struct {
	graderKeys
	Pattern string      `yaml:"pattern"`
	Flags   string      `yaml:"flags"`
	Match   string      `yaml:"match"`
	Target  input.Value `yaml:"target" holds:"target|fileTarget"`
}

func regex(v, body input.Value) *spec.Regex {
	var f regexFile
	v.Decode(&f)
	source := v.Key("pattern").Or(body)
	if source.Text() == "" {
		v.Need("pattern")
	}
	r := &spec.Regex{Pattern: config.Pattern(source, v.Key("flags")), Flags: f.Flags}
	r.Count = readMatchCount(v.Key("match"))
	r.Target, r.Path = target(f.Target)
	return r
}

// readMatchCount reads the key match of a regex grader, as the number of matches that pass.
func readMatchCount(v input.Value) spec.Range {
	digits, isCount := strings.CutPrefix(v.Text(), "count:")
	n, err := strconv.Atoi(strings.TrimSpace(digits))
	if isCount && err == nil && n >= 0 {
		return spec.Range{Min: n, Max: n}
	}
	switch v.OneOf("match", "contains", "not_contains", "count:N") {
	case "not_contains":
		return spec.Range{}
	case "count:N":
		v.Faultf("write a number for N, as in count:2")
	}
	return spec.Range{Min: 1, Max: -1}
}

type targetFile struct {
	Source string `yaml:"source"`
	Path   string `yaml:"path"`
}

// target reads what a grader looks at: a named text such as the reply, a file in the workspace, or the lines
// added to the files that match a glob.
func target(v input.Value) (name, path string) {
	if !v.IsMap() {
		return cmp.Or(v.OneOf("target", targets()...), spec.TargetReply), ""
	}
	v.Decode(new(targetFile))
	name = v.Need("source").OneOf("source", spec.TargetFile, spec.TargetAdded)
	if name != spec.TargetAdded {
		return name, v.Need("path").LocalPath()
	}
	glob := v.Key("path").LocalPath()
	if !doublestar.ValidatePattern(glob) {
		v.Key("path").Faultf("%q is not a valid glob; close its brackets", glob)
	}
	if glob == "." || strings.HasSuffix(v.Key("path").Text(), "/") {
		v.Key("path").Faultf("a folder matches no file; end the glob with /**")
	}
	return name, glob
}

type judgedFile struct {
	graderKeys
	Criteria  string        `yaml:"criteria"`
	Focus     input.Value   `yaml:"focus" holds:"target|fileTarget"`
	Baseline  input.Value   `yaml:"baseline_file" holds:"text"`
	Rehearsal []input.Value `yaml:"rehearsal" holds:"move"`
}

// judged reads a grader of type llm or baseline.
func judged(dir string, v, body input.Value) *spec.Judged {
	var f judgedFile
	v.Decode(&f)
	j := &spec.Judged{Criteria: cmp.Or(f.Criteria, body.Text()), Targets: []string{spec.TargetTrace}, Script: readScript(f.Rehearsal)}
	if j.Criteria == "" {
		v.Need("criteria")
	}
	if f.Type == "llm" {
		j.Targets[0], j.Path = target(f.Focus)
	} else if v.Need("baseline_file").Text() != "" {
		j.Baseline = readFileInCase(dir, f.Baseline)
	}
	return j
}

type callFile struct {
	Tool  string `yaml:"tool"`
	Input string `yaml:"input_match"`
}

// callMatch reads a tool's name, or a mapping with a tool's name and a pattern for its input.
func callMatch(v input.Value) spec.CallMatch {
	if !v.IsMap() {
		v.Scalar()
		return spec.CallMatch{Tool: toolName(v)}
	}
	v.Decode(new(callFile))
	return readCall(v)
}

func readCall(v input.Value) spec.CallMatch {
	return spec.CallMatch{Tool: toolName(v.Need("tool")), Input: config.Pattern(v.Key("input_match"), input.Value{})}
}

// toolName reads the name of a tool. It records a fault for a spelling that can never match a
// call, since a grader that forbids such a tool would always pass.
func toolName(v input.Value) string {
	name := v.Text()
	for _, known := range []string{"Bash", "Read", "Write", "Edit", "Glob", "Grep", "Skill", "Agent"} {
		if name != known && (strings.EqualFold(name, known) || name == "Task" && known == "Agent") {
			v.Faultf("no tool is called %q; write %q", name, known)
		}
	}
	if strings.ContainsAny(name, "*(| ") {
		v.Faultf("%q is not the exact name of a tool; match its arguments with input_match", name)
	}
	return name
}

type toolUsedFile struct {
	graderKeys
	callFile
	Min int `yaml:"min"`
	Max int `yaml:"max"`
}

func toolUsed(v input.Value) *spec.ToolUsed {
	f := toolUsedFile{Min: 1, Max: -1}
	v.Decode(&f)
	v.Key("min").AtLeast(0)
	v.Key("max").AtLeast(0)
	switch {
	case f.Max == 0 && !v.Key("min").Present():
		f.Min = 0 // max: 0 means never, which the default min of 1 would contradict
	case f.Max >= 0 && f.Max < f.Min:
		v.Key("max").Faultf("max is below min, so nothing could pass; lower min")
	}
	return &spec.ToolUsed{CallMatch: readCall(v), Count: spec.Range{Min: f.Min, Max: f.Max}}
}

type fileCheckFile struct {
	graderKeys
	Path       string  `yaml:"path"`
	Exists     bool    `yaml:"exists"`
	Matches    *string `yaml:"matches"`
	NotMatches *string `yaml:"not_matches"`
	Flags      string  `yaml:"flags"`
}

func fileCheck(v input.Value) *spec.FileCheck {
	f := fileCheckFile{Exists: true}
	v.Decode(&f)
	config.Pattern(v.Key("matches"), v.Key("flags"))
	config.Pattern(v.Key("not_matches"), v.Key("flags"))
	if !f.Exists && (f.Matches != nil || f.NotMatches != nil) {
		v.Key("exists").Faultf("a file that must not exist has no content to match; remove one of the two")
	}
	return &spec.FileCheck{Path: v.Need("path").LocalPath(), Exists: f.Exists, Matches: f.Matches, NotMatches: f.NotMatches, Flags: f.Flags}
}
