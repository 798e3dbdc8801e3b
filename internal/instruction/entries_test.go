package instruction

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
	"github.com/keepcut/keepcut/internal/spec"
)

func findPlugin(t *testing.T, content files) *Set {
	dir := repository(t, content)
	set, err := Find(
		dir,
		Options{Loaders: []Loader{{"agent", Loading{Plugins: true}}, {"other", Loading{}}}, Plugins: []string{dir}, Split: BySection},
	)
	testkit.Check(t, err)
	return set
}

const someHooks = `{
  "description": "a, b",
  "hooks": {
    "PreToolUse": [
      {"matcher": "Bash", "hooks": [
        {"type": "command", "command": "\"${CLAUDE_PLUGIN_ROOT}\"/bin/Prüfe.sh --token hunter2"},
        {"type": "command", "command": "curl -u me:hunter2 x"}
      ]},
      {"hooks": [{"type": "command", "command": "echo '}],'"}], "matcher": "Edit|Write"}
    ],
    "Unused": [],
    "Stop": [{"hooks": [{"type": "prompt"}, {"type": "prompt"}]}]
  }
}
`

func TestEachHookAndServerIsAUnit(t *testing.T) {
	set := findPlugin(t, files{
		Manifest:           `{"hooks": "./more.json", "agents": ["./team/a.md"], "mcpServers": ["./one.json", {"Own": {}}]}`,
		"hooks/hooks.json": someHooks, "more.json": "{", "team/a.md": "a", "team/unlisted.md": "b",
		".mcp.json": `{"a": {}, "b.c": {}}`, "one.json": `{"mcpServers": {"d": {}}}`,
	})
	var got []string
	for _, u := range set.Units {
		got = append(got, strings.Join(append([]string{u.ID, string(set.ReachOf(u, "other").Delivery)}, set.Servers(u)...), " "))
	}
	same(t, "units", []string{
		"hooks/hooks.json#pretooluse/prüfe never", "hooks/hooks.json#pretooluse/bash never", "hooks/hooks.json#pretooluse/edit-write never",
		"hooks/hooks.json#stop/prompt never", "hooks/hooks.json#stop/prompt-2 never", "more.json never",
		".mcp.json#a always a", ".mcp.json#bc always b.c", "one.json always d", Manifest + "#own always Own", "team/a.md never",
	}, got)
}

func TestRenderEntries(t *testing.T) {
	const manifest = `{"name": "k", "hooks": {"Stop": [{"hooks": [{}]}]}, "mcpServers": {"a": {}, "b": {}}}`
	for _, c := range []struct{ name, text, drop, want string }{
		{".mcp.json", "{\n  \"a\": {},\n  \"b\": {}\n}\n", "#a", "{\n  \"b\": {}\n}\n"},
		{".mcp.json", "{\n  \"a\": {},\n  \"b\": {}\n}\n", "#b", "{\n  \"a\": {}\n}\n"},
		{".mcp.json", `{"a": {}, "b": {}}`, "#*", ""},
		{Manifest, manifest, "#Stop", `{"name": "k", "hooks": {}, "mcpServers": {"a": {}, "b": {}}}`},
		{Manifest, manifest, "", `{"name": "k", "hooks": {}, "mcpServers": {}}`},
	} {
		set := findPlugin(t, files{c.name: c.text})
		dropped, err := set.Select(spec.Selector{Text: c.name + c.drop})
		testkit.Check(t, err)
		sub := set.All()
		sub.MarkAll(dropped, false)
		same(t, c.name+c.drop, c.want, string(set.Render(sub, "agent")[PluginPrefix(0)+c.name].Data))
	}
}

func TestEverySubsetOfHooksIsJSONWithJustThose(t *testing.T) {
	windows := "\ufeff" + strings.ReplaceAll(someHooks, "\n", "\r\n")
	compact := strings.Join(strings.Fields(someHooks), "")
	for _, text := range []string{someHooks, windows, compact} {
		set := findPlugin(t, files{"hooks/hooks.json": text})
		whole := ""
		for _, u := range set.Units {
			whole += string(u.Text())
		}
		same(t, "the units' texts", text, whole)
		hooks := func(data []byte) (all []string) {
			var doc struct {
				Hooks map[string][]struct {
					Matcher string
					Hooks   []json.RawMessage
				}
			}
			testkit.Check(t, json.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), &doc))
			for _, event := range []string{"PreToolUse", "Stop"} {
				for _, group := range doc.Hooks[event] {
					for _, hook := range group.Hooks {
						all = append(all, event+group.Matcher+string(hook))
					}
				}
			}
			return all
		}
		all := hooks([]byte(text))
		for mask := 1; mask < 1<<len(all); mask++ {
			sub, want := set.None(), []string(nil)
			for i, hook := range all {
				sub.Mark(set.Units[i], mask>>i&1 == 1)
				if sub[i] {
					want = append(want, hook)
				}
			}
			same(t, "hooks", want, hooks(set.Texts(sub)[set.Files[0]]))
		}
	}
}
