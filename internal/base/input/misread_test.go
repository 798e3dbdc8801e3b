package input

import (
	"fmt"
	"strings"
	"testing"
)

func TestValuesThatYAMLWouldMisreadAreRefusedWithTheirQuotedForm(t *testing.T) {
	for text, quoted := range map[string]string{
		`run: ! grep -q TODO out.txt`:      `'! grep -q TODO out.txt'`,
		`run: !grep -q 'é' f`:              `'!grep -q ''é'' f'`,
		`run: ! [ -f x ]`:                  `'! [ -f x ]'`,
		`run: ! "$CHECK"`:                  `'! "$CHECK"'`,
		"run:\n  ! test -f x":              `'! test -f x'`,
		"é: 1\nrun:\n- ! test -f x":        `'! test -f x'`,
		"a: \"x\u2028y\"\nrun: ! true":     `'! true'`,
		`{é: 1, run: ! true}`:              `'! true`,
		"run: &a ! true\nb: *a":            `'&a ! true'`,
		`not_matches: !important`:          `'!important'`,
		`not_matches: !!null x`:            `'!!null x'`,
		`prompt: &mut self is wrong`:       `'&mut self is wrong'`,
		`not_matches: &nbsp`:               `'&nbsp'`,
		`prompt: Fix issue #12 today`:      `'Fix issue #12 today'`,
		"prompt: Please\n  fix #12 today":  `'fix #12 today'`,
		`not_matches: ## Summary`:          `'## Summary'`,
		"not_matches: # TODO\nb: 1":        `'# TODO'`,
		`run: grep -q ' # ' f`:             `'grep -q '' # '' f'`,
		`run: grep -q "x  # noqa" f`:       `'grep -q "x  # noqa" f'`,
		`{run: cut -f1,2 f}`:               `'cut -f1,2 f'`,
		`{prompt: Read it, then stop}`:     `'Read it, then stop'`,
		`tools: [Read, Bash(make a,make)]`: `'Bash(make a,make)'`,
	} {
		for name, content := range map[string]string{"case.yaml": text + "\n", "prompt.md": "---\n" + text + "\n---\nGo.\n"} {
			if got := fmt.Sprint(Parse(name, []byte(content)).Faults.Err()); !strings.Contains(got, "single quotes, as in "+quoted) {
				t.Errorf("%s with %q: got %s, want the advice %s", name, text, got, quoted)
			}
		}
	}
}

func TestAWordBoundaryInDoubleQuotesIsRefused(t *testing.T) {
	for _, name := range []string{"case.yaml", "case.json"} {
		doc := Parse(name, []byte(`{"run": "! grep '\bTODO' f"}`))
		if got := fmt.Sprint(doc.Faults.Err()); !strings.Contains(got, name+`:1:9: in double quotes "\b" is a backspace`) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestOrdinaryYAMLIsReadAsWritten(t *testing.T) {
	for text, want := range map[string]string{
		`v: '! grep -q TODO f'`:             "! grep -q TODO f",
		"v: |\n  ! grep ' #x' f":            "! grep ' #x' f\n",
		`v: test ! -e x && a#b`:             "test ! -e x && a#b",
		`v: !!str 5`:                        "5",
		"a: &text Go.\nv: *text":            "Go.",
		"a: &unused {b: 1}\nv: x":           "x",
		"a: &base\n  v: x\n<<: *base":       "x",
		`v: make test # slow`:               "make test",
		`v: Don't stop # it's a comment`:    "Don't stop",
		`v: make  #slow`:                    "make",
		`v: 3 #three`:                       "3",
		`v: "Go." #quoted`:                  "Go.",
		"v:  # unset":                       "",
		"a: # the settings\n  b: 1\nv: x":   "x",
		`v: "\x08"`:                         "\b",
		`v: "\\bx"`:                         `\bx`,
		`{a: [f(x), g(y)], b: , v: x, c: }`: "x",
	} {
		doc := Parse("case.yaml", []byte(text+"\n"))
		if got := doc.Root.Key("v").Text(); got != want || doc.Faults != nil {
			t.Errorf("%q: got %q and %v, want %q", text, got, doc.Faults, want)
		}
	}
}
