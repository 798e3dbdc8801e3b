package banner

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRead(t *testing.T) {
	no := Refusal("and-or", "Use `;`.")
	refused := Marks{Refused: true, Refusals: []string{"and-or"}}
	for text, want := range map[string]Marks{
		"":             {},
		no:             refused,
		no + "\n" + no: refused,
		"Error: dsh-nu: refusing a and-or command.":          refused,
		"Exit code 2\r\n\x1b[1;31m" + no + "\x1b[0m\r\n":     refused,
		"PreToolUse:Bash hook error: " + no:                  refused,
		"Error: PreToolUse:mcp__nu__run hook error: " + no:   refused,
		"PreToolUse:Bash hook error: [echo '[a]: b']: " + no: refused,
		"Command blocked by PreToolUse hook: " + no:          refused,
		"Tool call blocked by PreToolUse hook: " + no:        refused,
		"Tool execution blocked: " + no:                      refused,
		"PreToolUse:Bash hook error: [guard]: not " + no:     {},
		" " + no:          {},
		"log.txt:3:" + no: {},
		"dsh-nu: refusing to hand this command to bash.":     {Refused: true},
		"keepcut: refusing a /home/secret command.":          {Refused: true},
		"Nushell hint (a): x\nHint (b): y\nHint (a): z":      {Hints: []string{"a", "b"}},
		"Hint (A): x\nsee Hint (b): y\nHint (c):d":           {},
		"Error: nu::shell::io::not_found\r\n":                {Diagnostics: []string{"nu::shell::io::not_found"}},
		"Warning: nu::parser::deprecated":                    {Diagnostics: []string{"nu::parser::deprecated"}, Deprecated: true},
		"Error: nu::parser::deprecated":                      {Diagnostics: []string{"nu::parser::deprecated"}},
		"Error: nu::a\nError: nu::a::b c\nError: nu::a::b::": {},
		"Error: nu::a::b::c::d::e::f":                        {},
		"x\n[exit code: 3]\n":                                {Exit: new(3)},
		"[exit code: 0]\r\n\r\n" + Hint("a", "one\ntwo\n"):   {Exit: new(0), Hints: []string{"a"}},
		"[exit code: 3]\nmore":                               {},
		"said [exit code: 3]":                                {},
		"[exit code: ]":                                      {},
	} {
		if diff := cmp.Diff(want, Read(text)); diff != "" {
			t.Errorf("Read(%q):\n%s", text, diff)
		}
	}
}

func TestBanners(t *testing.T) {
	got := []string{Refusal("and-or", "No."), Refusal("handoff", "No."), Hint("glob", "Try it.")}
	want := []string{"keepcut: refusing an and-or command. No.", "keepcut: refusing a handoff command. No.", "Hint (glob): Try it."}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestValidID(t *testing.T) {
	for id, want := range map[string]bool{
		"a": true, "a-2": true, strings.Repeat("a", 64): true,
		"": false, "2a": false, "aB": false, "a_b": false, "é": false, strings.Repeat("a", 65): false,
	} {
		if ValidID(id) != want {
			t.Errorf("ValidID(%q) = %v", id, !want)
		}
	}
}

func TestStrip(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[38;5;1mé\x1b[0m\x1b(B":             "é",
		"\x1b]8;;file:///a\x1b\\a\x1b]8;;\x1b\\": "a",
		"\x1b]0;title\aa":                        "a",
		"\x1b]0;cut\na\x1b[3\nb\x1b":             "\na\nb",
	} {
		if got := Strip(text); got != want {
			t.Errorf("Strip(%q) = %q, want %q", text, got, want)
		}
	}
}
