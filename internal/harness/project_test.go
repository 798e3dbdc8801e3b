package harness

import (
	"strings"
	"testing"
)

func TestDocumentKeepsOnlyTheNamedSettings(t *testing.T) {
	keys := []string{"model.name", "rules", "missing.key"}
	for _, c := range []struct{ name, content, want string }{
		{
			"a.jsonc", `{/* note */ "key": "secret", "model": {"name": "m", "turns": 2}, "rules": {"z": 1, "a": 2},}`,
			`{"model":{"name":"m"},"rules":{"z":1,"a":2}}`,
		},
		{"a.toml", "key = 'secret'\n[model]\nname = 'm'\nturns = 2\n", `[model]name="m"`},
		{"broken.json", `{"rules": `, `{}`},
	} {
		kept := ParseDocument(c.name, []byte(c.content)).Only(keys).Encode(c.name)
		got := strings.Join(strings.Fields(string(kept)), "")
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
