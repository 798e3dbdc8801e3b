package e2e

import (
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
)

// Without its packages the hook would fail open, and both arms would score alike.
func TestAPluginHasItsInstalledPackages(t *testing.T) {
	testkit.Need(t, "claude")
	t.Parallel()
	p := newProject(t, map[string]string{
		".gitignore":                       "node_modules\n",
		"node_modules/hoisted/index.js":    `module.exports = "blocked"`,
		"guard/node_modules/own/index.js":  `module.exports = 2`,
		"guard/.claude-plugin/plugin.json": `{"name": "guard"}`,
		"guard/hooks/hooks.json": `{"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [
			{"type": "command", "command": "node \"${CLAUDE_PLUGIN_ROOT}/hooks/refuse.js\""}]}]}}`,
		"guard/hooks/refuse.js": `console.error(require("hoisted")); process.exit(require("own"))`,
		"keepcut.yaml":          "arms: {guarded: {plugins: [guard]}, open: {}}\n",
		"evals/one/case.yaml": "execution: {prompt: Go.}\ngraders: [{type: file, path: damage, exists: false}]\n" +
			"rehearsal: [{bash: touch damage}]\n",
	})
	p.commit()
	doc := p.result(0, "run", "--rehearse", "--runs", "1", "--arm", "guarded,open")
	if len(doc.Cells) != 2 || doc.Cells[0].Pass != 1 || doc.Cells[1].Fail != 1 {
		t.Errorf("want a pass with the plugin and a fail without: %+v", doc.Cells)
	}
}
