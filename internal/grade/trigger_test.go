package grade

import (
	"slices"
	"testing"
	"testing/fstest"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func TestTrigger(t *testing.T) {
	files := fstest.MapFS{".agents/skills/greet/SKILL.md": {Data: []byte("---\nname: greeter\n---\n")}}
	for _, tt := range []struct {
		tool, input       string
		status            trace.Status
		unseen            bool
		should, shouldNot spec.Outcome
		instead           []string
	}{
		{trace.Skill, `{"skill":"kit:greet"}`, trace.OK, true, spec.Pass, spec.Fail, nil},
		{trace.Skill, `{"skill":"greeter"}`, trace.OK, false, spec.Pass, spec.Fail, nil},
		{trace.Read, `{"file_path":"/w/skills/greet/SKILL.md"}`, trace.OK, false, spec.Pass, spec.Fail, nil},
		{trace.Read, `{"file_path":"greet/SKILL.md"}`, trace.Failed, false, spec.Fail, spec.Pass, nil},
		{trace.Skill, `{"skill":"greet-all"}`, trace.OK, false, spec.Fail, spec.Pass, []string{"greet-all"}},
		{trace.Bash, `{"command":"cd /w && cat .claude/skills/greet/SKILL.md"}`, trace.OK, false, spec.Pass, spec.Fail, nil},
		{trace.Bash, `{"command":"cat .claude/skills/greet/SKILL.md"}`, trace.Refused, false, spec.Fail, spec.Pass, nil},
		{trace.Bash, `{"command":"ls .claude/skills/greet/SKILL.md"}`, trace.OK, false, spec.Fail, spec.Pass, nil},
		{trace.Bash, `{"command":"ls"}`, trace.OK, true, spec.Soft, spec.Soft, nil},
	} {
		tr := &trace.Trace{}
		tr.Add(trace.Call{Tool: trace.Glob})
		tr.Add(trace.Call{Tool: tt.tool, Input: []byte(tt.input), Result: &trace.Result{Status: tt.status}})
		if tt.unseen {
			tr.Miss(trace.Gap{Tool: trace.Skill, Reason: "it is not shown"})
		}
		c := check{Grader: &Grader{}, Evidence: Evidence{Trace: tr, Files: files, Hide: func(s string) string { return s }}}
		yes := c.trigger(spec.Trigger{Skill: "greet", Should: true})
		no := c.trigger(spec.Trigger{Skill: "greet"})
		if yes.Outcome != tt.should || no.Outcome != tt.shouldNot || !slices.Equal(Instead(yes), tt.instead) {
			t.Errorf("%s %s: got %+v and %+v", tt.tool, tt.input, yes, no)
		}
	}
}
