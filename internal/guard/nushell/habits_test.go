package nushell

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
)

// Each command is run, to show that Nushell reports nothing and does not do what bash would.
func TestSilentHabits(t *testing.T) {
	t.Parallel()
	p := realParser(t)
	for _, c := range []struct{ command, id, leftover string }{
		{`echo hi>out.txt`, "stdout-redirect", "hi>out.txt"},
		{`echo hi>>out.txt`, "stdout-redirect", "hi>>out.txt"},
		{`echo hi> out.txt`, "stdout-redirect", "hi>"},
		{`^echo "hi there">logs/out`, "stdout-redirect", "there>logs/out"},
		{`^basename a>out.log`, "stdout-redirect", "a>out.log"},
		{`echo "$(pwd)"`, "command-substitution", "$(pwd)"},
		{`^echo "now in $(pwd)."`, "command-substitution", "$(pwd)"},
		{`let here = "$(pwd)"; $here`, "command-substitution", "$(pwd)"},
		{`echo dir=$(pwd)`, "command-substitution", "dir=$/"},
		{"echo `pwd`", "command-substitution", "pwd"},
		{`echo exit=$?`, "exit-status", "$?"},
		{`print "exit: $?"`, "exit-status", "$?"},
		{`echo "$HOME"`, "string-variable", "$HOME"},
		{`echo "in ${dir}"`, "string-variable", "${dir}"},
		{`echo "$env.HOME"`, "string-variable", "$env.HOME"},
		{`let x = 1; echo "x is $x"`, "string-variable", "$x"},
		{`for x in [1] { print "$x" }`, "string-variable", "$x"},
		{`^echo hi &`, "background", "&"},
		{`echo a&&echo b`, "and-or", "a&&echo"},
		{`mkdir d-{a,b}`, "brace-expansion", "d-{a,b}"},
		{`touch f{1..3}`, "brace-expansion", "f{1..3}"},
	} {
		if got := verdict(read(t, p, c.command)); got != c.id {
			t.Errorf("%q: got %q, want %q", c.command, got, c.id)
		}
		nu := exec.CommandContext(t.Context(), testkit.NeedNu(t), "--no-config-file", "-c", c.command)
		nu.Env = p.Env
		nu.Dir = t.TempDir()
		out, err := nu.CombinedOutput()
		if err != nil {
			t.Errorf("%q: %v: %s", c.command, err, out)
		}
		files, err := os.ReadDir(nu.Dir)
		testkit.Check(t, err)
		result := string(out)
		for _, file := range files {
			result += file.Name()
		}
		if !strings.Contains(result, c.leftover) {
			t.Errorf("%q gave %q, want %q left as it is", c.command, result, c.leftover)
		}
	}
}
