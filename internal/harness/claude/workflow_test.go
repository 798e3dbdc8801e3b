package claude

import (
	"testing"

	"github.com/keepcut/keepcut/internal/instruction"
)

// The entries are those that Claude Code 2.1.358 sends for these scripts.
func TestListWorkflow(t *testing.T) {
	for _, c := range []struct{ name, meta, want string }{
		{"a.js", "{ name: \"alpha\", description: \"the \\\"first\\\"\", whenToUse: `on A` }", `alpha: the "first" - on A`},
		{"b.js", "{ phases: [{description: 'inner'}], 'name': 'beta', // it's }\n description:\n 'outer', }", "beta: outer"},
		{"sub/c.js", "{ name: 'below', description: 'in a folder' }", ""},
		{"d.js", "{ name: 'bare' }", ""},
		{"e.js", "{ name: 'joined', description: 'a ' + 'b' }", ""},
	} {
		script := "// A comment.\nexport const meta = " + c.meta + ";\nreturn { name: 'other' };\n"
		got := listWorkflow(instruction.Found{Path: workflowsDir + "/" + c.name, Data: []byte(script)}).Text()
		if got != c.want {
			t.Errorf("%s is listed as %q, want %q", c.name, got, c.want)
		}
	}
}
