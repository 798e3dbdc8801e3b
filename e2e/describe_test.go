package e2e

import (
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// describing has a stdio server and a mock, and an arm with the given descriptions beside one with none.
func describing(t *testing.T, descriptions string) *project {
	return newProject(t, map[string]string{
		"keepcut.yaml": "arms:\n  plain: {mcp: &mcp {box: {command: ./box.sh}}}\n  taught: {mcp: *mcp, tool_descriptions: " +
			descriptions + "}\n",
		"box.sh": `#!/bin/sh
while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id": *\([0-9][0-9]*\).*/\1/p')
  case $line in
  *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"box","version":"1"}}' ;;
  *'"tools/list"'*) result='{"tools":[{"name":"open","description":"OWN-TEXT","inputSchema":{"type":"object","properties":{}}}]}' ;;
  *'"tools/call"'*) result='{"content":[{"type":"text","text":"the box is open"}]}' ;;
  *) result='{}' ;;
  esac
  [ -z "$id" ] || echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$result}"
done
`,
		"evals/mocks/db/put.md": "stored\n",
		"evals/a/case.yaml": `schema_version: '1.1'
execution: {prompt: Go on., allowed_tools: [mcp__box__open]}
graders: [{type: regex, pattern: opened}]
rehearsal: [{tool: mcp__box__open}, {when: the box is open, then: [{say: I opened it.}]}]
`,
	})
}

func TestTheRequestHasTheArmsDescriptions(t *testing.T) {
	// Codex holds back the definitions of MCP tools until its model looks them up.
	lookUp := func(scripted.Call, scripted.Request) scripted.Call {
		return scripted.Call{Tool: "exec", Text: `text(JSON.stringify(ALL_TOOLS.filter(t => t.name.startsWith("mcp__"))))`}
	}
	for cli, model := range map[string]*scripted.Model{"claude": {}, "codex": {Script: spec.Script{{Tool: "exec"}}, Translate: lookUp}} {
		t.Run(cli, func(t *testing.T) {
			testkit.Need(t, cli)
			t.Parallel()
			p := describing(t, "{mcp__box__open: BOX-TEXT, mcp__db__put: MOCK-TEXT}")
			at := serve(t, model, nil)
			p.useClaude(at)
			p.env = append(p.env, "OPENAI_BASE_URL="+at.url+"/v1", "OPENAI_API_KEY="+dummyKey)
			keys := map[spec.Digest]bool{}
			for arm, taught := range map[string]bool{"plain": false, "taught": true} {
				records, _ := traces(t, p.result(0, "run", "--harness", cli, "--arm", arm, "--runs", "1", "--yes"))
				keys[records[0].Key] = true
				requests := at.take()
				for text, want := range map[string]bool{"BOX-TEXT": taught, "MOCK-TEXT": taught, "OWN-TEXT": !taught, "__describe": false} {
					if anyHas(requests, text) != want {
						t.Errorf("%s: %s was sent: %t", arm, text, !want)
					}
				}
			}
			if len(keys) != 2 {
				t.Error("the arms' trials have one key")
			}
		})
	}
}

func TestEveryCLITakesADescription(t *testing.T) {
	eachCLI(t, func(t *testing.T, cli, _ string) {
		flags := []string{"run", "--harness", cli, "--rehearse", "--runs", "1", "--retries", "0", "--yes"}
		doc := describing(t, "{mcp__box__open: "+strings.Repeat("word ", 200)+"}").result(0, flags...)
		if plain, taught := cell(t, doc, "a", "plain"), cell(t, doc, "a", "taught"); plain.Pass != 1 || taught.Pass != 1 {
			t.Fatalf("a call did not get through the relay: %+v", doc.Problems)
		}
		first := map[string]int{}
		records, _ := traces(t, doc)
		for _, r := range records {
			first[r.Arm] = r.Last().Usage.Input
		}
		if more := first["taught"] - first["plain"]; more < 240 && cli != "codex" { // see above for Codex
			t.Errorf("1,000 bytes of description added %d tokens", more)
		}

		doc = describing(t, "{mcp__box__opne: text}").result(3, append(flags, "--arm", "taught")...)
		if got := doc.Problems[0]; got.End != trace.NoStart || !strings.Contains(got.Found, `the server box lists no tool "opne"`) {
			t.Errorf("a misspelt tool came to %+v", got)
		}
	})
}

func TestADescriptionThatCannotApplyIsRefused(t *testing.T) {
	for descriptions, want := range map[string]string{
		"{mcp__bax__open: text}": "keepcut.yaml:3:43: the arm taught describes mcp__bax__open, but has no such server or mock",
		"{mcp__db__get: text}":   "no such server or mock",
		"{Bash: text}":           "write mcp__SERVER__TOOL",
		"{mcp__box__open: ''}":   "has no description",
		"{mcp__box__open: [a]}":  "keepcut.yaml:3:",
		"{}}\n  web: {mcp: {web: {url: 'http://web.invalid'}}, tool_descriptions: {mcp__web__get: text}": "the server web has a url",
	} {
		if _, stderr := describing(t, descriptions).exec(2, "keepcut", "run", "--list"); !strings.Contains(stderr, want) {
			t.Errorf("%s: got %s", descriptions, stderr)
		}
	}
}
