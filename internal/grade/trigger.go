package grade

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// insteadPrefix starts the list of other skills in a finding.
const insteadPrefix = "it did not fire; instead: "

// Instead returns the skills that the agent used in place of the wanted one, according to a trigger grader's finding.
func Instead(f spec.Finding) []string {
	if list, ok := strings.CutPrefix(f.Found, insteadPrefix); ok {
		return strings.Split(list, ", ")
	}
	return nil
}

// trigger grades whether a skill was used. It looks at every call, including those of
// subagents, since an agent often explores before it picks a skill.
func (c check) trigger(t spec.Trigger) spec.Finding {
	f := spec.Finding{Wanted: "the skill " + t.Skill + " to fire"}
	if !t.Should {
		f.Wanted = "the skill " + t.Skill + " not to fire"
	}
	names := c.skillNames(t.Skill)
	var others []string
	for _, call := range c.Trace.Calls() {
		for _, used := range skillsUsed(call) {
			if slices.Contains(names, used[strings.LastIndexByte(used, ':')+1:]) {
				f.Outcome = passIf(t.Should)
				f.Found = "it fired, by " + call.Tool + " " + c.head(string(call.Input))
				return f
			}
			if used != "" && !slices.Contains(others, used) {
				others = append(others, used)
			}
		}
	}
	f.Outcome = passIf(!t.Should)
	f.Found = "no skill fired"
	if unseen := cmp.Or(c.Trace.Unseen(trace.Skill, true), c.Trace.Unseen(trace.Read, true)); unseen != "" {
		f.Outcome = spec.Soft
		f.Found = "no use of it, but " + unseen
	} else if others != nil {
		f.Found = insteadPrefix + strings.Join(others, ", ")
	}
	return f
}

// skillNames returns the names by which a harness may call the skill in a folder. Some
// harnesses use the folder's name, and others the name in the front matter.
func (c check) skillNames(folder string) []string {
	names := []string{folder}
	if c.Files == nil {
		return names
	}
	installed, _ := fs.Glob(c.Files, ".*/skills/"+folder+"/SKILL.md") // an odd name only finds nothing
	for _, file := range installed {
		if info, err := fs.Stat(c.Files, file); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if data, err := fs.ReadFile(c.Files, file); err == nil {
			names = append(names, input.Parse(file, data).Root.Key("name").Text())
		}
	}
	return names
}

// skillsUsed returns the skills that a call loads. A plugin's skill is called plugin:skill.
func skillsUsed(call *trace.Call) []string {
	var in struct {
		Skill   string `json:"skill"`
		File    string `json:"file_path"`
		Command string `json:"command"`
	}
	if call.Result != nil && call.Result.Status == trace.Failed || json.Unmarshal(call.Input, &in) != nil {
		return nil
	}
	folder, file := path.Split(strings.ReplaceAll(in.File, `\`, "/"))
	switch {
	case call.Tool == trace.Skill:
		return []string{strings.TrimPrefix(strings.TrimSpace(in.Skill), "/")}
	case call.Tool == trace.Read && file == "SKILL.md" && folder != "":
		return []string{path.Base(folder)}
	case call.Tool == trace.Bash && call.Result != nil && call.Result.Status == trace.OK:
		return shell.PrintedSkills(in.Command)
	}
	return nil
}
