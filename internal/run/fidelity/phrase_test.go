package fidelity

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLinesThatGetAMarker(t *testing.T) {
	const request = "You are the model big-model-4.\n- tidy: Sorts imports\n" +
		"Never push on a Friday,\n  or on the day before a holiday.\n提交之前运行测试"
	for _, c := range []struct{ name, path, text, want string }{
		{"a short line", "a.md", "Hello there.\n* Never *push*\n", "Hello there.\n* Never *kcmark0xpush*\n"},
		{"part of a long line", "a.md", "So: push on a Friday, or on Monday\n", "So: push on a kcmark0xFriday, or on Monday\n"},
		{"a value without its key", "SKILL.md", "description: Sorts imports\n", "description: Sorts kcmark0ximports\n"},
		{"a script with no spaces", "a.md", "运行测试\n", "运行kcmark0x测试\n"},
		{"prose in settings", "a.json", `"prompt": "Never\npush on",`, `"prompt": "Never\nkcmark0xpush on",`},
		{"a name in settings", "a.json", `  "model": "big-model-4",`, ""},
		{"one word", "a.md", "Friday\n", ""},
		{"the same words in another order", "a.md", "push Never\n", ""},
		{"no text", "a.bin", "Never push\n\x00", ""},
	} {
		got, _ := markLines(c.path, []byte(c.text), phrasesOf(request), 0)
		if string(got) != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestOnlyAMarkerThatArrivesIsAFault(t *testing.T) {
	wanted := phrasesOf("Be brief. Be kind.")
	_, quoted := markLines("README.md", []byte("Be brief.\n"), wanted, 0)
	sent, marks := markLines("notes.md", []byte("\nBe brief.\nBe kind.\n"), wanted, len(quoted))
	got := faultsOf(arrived(append(quoted, marks...), string(sent)), "claude", bareArm)
	if d := cmp.Diff([]Fault{{Harness: "claude", Arm: "bare", File: "notes.md", Line: 2}}, got); d != "" {
		t.Error(d)
	}
}

func TestSettingsLoseOnlyTheirPrograms(t *testing.T) {
	for name, settings := range map[string]string{
		"opencode.jsonc": "// ours\n" + `{"mcp": {"a": {"command": ["gone"]}}, "tools": {"discoveryCommand": "gone", "core": "kept"}}`,
		"config.toml":    "model = 'kept'\nnotify = ['gone']\n[mcp_servers.a]\ncommand = 'gone'\n",
	} {
		keys, _ := programSettings()
		got := withoutKeys(name, []byte(settings), keys)
		if strings.Contains(string(got), "gone") || !strings.Contains(string(got), "kept") {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}
