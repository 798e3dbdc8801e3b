package history

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/grade"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// maxCandidates is how many commits are ranked, unless more cases are wanted.
const maxCandidates = 200

// candidates returns the commits that could be tasks. Those on which the most rule graders would apply come first, and then the newest.
func candidates(p *project.Project, o Options) ([]commit, error) {
	log, err := readLog(p.Config.Dir)
	if err != nil {
		return nil, err
	}
	// A workspace has today's version of these paths, or none.
	reserved := slices.Concat(p.SettingsPlaces(), p.Instructions.Paths())
	isReserved := func(f changedFile) bool {
		return sandbox.WithinAny(f.path, reserved) || sandbox.WithinAny(p.Config.Path(f.path), p.Private)
	}
	var grader grade.Grader
	var found []commit
	subjects := map[string]bool{}
	for _, c := range log {
		if len(found) >= max(maxCandidates, o.Count) {
			break
		}
		lacksTests := o.Test != "" && !slices.ContainsFunc(c.files, changedFile.isTest)
		if lacksTests || subjects[c.subject()] || !c.looksLikeTask() || slices.ContainsFunc(c.files, isReserved) {
			continue
		}
		fits, err := c.readPatch(p.Config.Dir)
		if err != nil {
			return nil, err
		}
		if !fits {
			continue
		}
		for _, finding := range grader.RulesInLog(p.Rules, c.asTrace()) {
			if finding.Outcome == spec.Followed || finding.Outcome == spec.Broken {
				c.rules++
			}
		}
		subjects[c.subject()] = true // a commit may have been picked onto several branches
		found = append(found, c)
	}
	slices.SortStableFunc(found, func(a, b commit) int { return b.rules - a.rules })
	return found, nil
}

// asTrace returns a conversation in which an agent writes the lines that the commit added.
func (c commit) asTrace() *trace.Trace {
	t := &trace.Trace{}
	for _, f := range c.files {
		input, _ := json.Marshal(map[string]string{"file_path": f.path, "content": strings.Join(f.added, "\n")}) // strings always encode
		call := &trace.Call{Tool: trace.Write, Input: input, Result: &trace.Result{Status: trace.OK, Replaced: new("")}}
		t.Events = append(t.Events, trace.Event{Call: call})
	}
	return t
}
