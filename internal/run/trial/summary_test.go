package trial

import (
	"testing"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

func TestInvokes(t *testing.T) {
	definition := []byte("---\nname: critic\n---\n")
	for _, c := range []struct {
		tool, input, file string
		want              bool
	}{
		{trace.Skill, `{"skill": "plugin:deploy"}`, ".claude/skills/deploy/SKILL.md", true},
		{trace.Skill, `{"skill": "git:push"}`, ".claude/commands/git/push.md", true},
		{trace.Skill, `{"skill": "push"}`, ".claude/commands/git/push.md", false},
		{"Agent", `{"subagent_type": "critic"}`, ".claude/agents/review.md", true},
		{"Agent", `{"subagent_type": "review"}`, ".claude/agents/review.md", false},
		{"Agent", `{"subagent_type": "critic"}`, ".claude/skills/critic/SKILL.md", false},
	} {
		if got := invokes(&trace.Call{Tool: c.tool, Input: []byte(c.input)}, c.file, definition); got != c.want {
			t.Errorf("%s %s invokes %s: %t", c.tool, c.input, c.file, got)
		}
	}
}
