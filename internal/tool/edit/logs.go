package edit

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/grade"
	"github.com/keepcut/keepcut/internal/harness/conversations"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A delay counts the conversations in which the moved text would have come too late. Its add method is safe for concurrent use.
type delay struct {
	globs []string
	// rules are the rule graders that guard the text.
	rules  []spec.Grader
	grader grade.Grader

	mutex         sync.Mutex
	conversations int
	// needed counts the conversations in which the text applied, and early those in which it did so before it would have loaded.
	needed, early int
}

// readLogs returns the sentences that say how often the text applied before it would have loaded.
func (m *mover) readLogs(ctx context.Context, to destination) ([]string, error) {
	p := m.project
	d := &delay{globs: m.Paths}
	for _, rule := range p.Rules {
		guarded, _ := p.Select(rule.Covers) // check reports a guard that matches nothing
		if !slices.Equal(without(guarded, m.moved), guarded) && !rule.NeedsTrial() {
			d.rules = append(d.rules, rule)
		}
	}
	which := conversations.Options{Paths: m.Logs, Repository: p.Config.Dir, Env: p.Options.Host}
	_, err := conversations.Read(ctx, which, func(t *trace.Trace) {
		if to.reach[t.Saved.Harness].Delivery == instruction.OnDemand {
			d.add(t)
		}
	})
	return d.sentences(), err
}

func (d *delay) add(t *trace.Trace) {
	needed := d.applies(t)
	early := needed && d.applies(d.beforeLoading(t))
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.conversations++
	if needed {
		d.needed++
	}
	if early {
		d.early++
	}
}

// applies reports whether a grader of the text applies to a conversation. With no grader, writing a matching file stands in for that.
func (d *delay) applies(t *trace.Trace) bool {
	if len(d.rules) == 0 {
		return slices.ContainsFunc(t.Events, func(e trace.Event) bool { return d.usesFile(e.Call, trace.Write, trace.Edit) })
	}
	didApply := func(f spec.Finding) bool { return f.Outcome == spec.Followed || f.Outcome == spec.Broken }
	return slices.ContainsFunc(d.grader.RulesInLog(d.rules, t), didApply)
}

// beforeLoading returns what was done without the text. The agent and each subagent get the text only after their own first read.
func (d *delay) beforeLoading(t *trace.Trace) *trace.Trace {
	before := *t
	before.Events = nil
	hasText := map[string]bool{}
	for _, e := range t.Events {
		agent := ""
		if e.Call != nil {
			agent = e.Call.Parent
		}
		if d.usesFile(e.Call, trace.Read) && (e.Call.Result == nil || e.Call.Result.Status == trace.OK) {
			hasText[agent] = true
		}
		if !hasText[agent] {
			before.Events = append(before.Events, e)
		}
	}
	return &before
}

// usesFile reports whether a call, which may be nil, gives a matching file to one of the tools.
func (d *delay) usesFile(call *trace.Call, tools ...string) bool {
	if call == nil || !slices.Contains(tools, call.Tool) {
		return false
	}
	var in struct {
		FilePath string `json:"file_path"`
	}
	_ = json.Unmarshal(call.Input, &in) // a malformed call used no file
	return slices.ContainsFunc(d.globs, func(glob string) bool { return matches(glob, path.Clean(in.FilePath)) })
}

func (d *delay) sentences() []string {
	if d.conversations == 0 {
		return []string{"Writing a file does not load it. No saved conversation shows how often that matters; give some with --logs."}
	}
	read := term.Count(d.conversations, "logged conversation")
	if len(d.rules) == 0 {
		return []string{
			fmt.Sprintf("Of %s, %d wrote such a file, and %d did so before the rule would have loaded.", read, d.needed, d.early),
			"No rule grader says when it applies, so a need for it elsewhere is not counted.",
		}
	}
	sentences := []string{fmt.Sprintf("Of %s, the rule applied in %d, and in %d before it would have loaded.", read, d.needed, d.early)}
	if i := slices.IndexFunc(d.rules, func(rule spec.Grader) bool { return len(rule.When) == 0 }); i >= 0 {
		sentences = append(sentences, fmt.Sprintf("The grader %s has no when, so it can apply from a conversation's start.", d.rules[i].Name))
	}
	return sentences
}
