package pattern

import (
	"errors"
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	for _, tt := range []struct {
		expr, flags, text string
		want              int
	}{
		{`(?<=a)b`, "", "ab cb ab", 2},
		{`(\w)\1`, "", "book", 1},
		{`FIXED`, "i", "fixed", 1},
		{`^b$`, "", "a\nb\n", 0},
		{`^b$`, "m", "a\nb\n", 1},
		{`a.b`, "", "a\nb", 0},
		{`a.b`, "s", "a\nb", 1},
		{`\p{L}+`, "u", "größe 12", 1},
		{`a\sb`, "", "a\u00a0b", 1},
		{`[(?i)]`, "", "?", 1},
		{`[\u{1F300}-\u{1FAFF}]`, "u", "done 😀", 1},
		{`\\uD83D`, "", `\uD83D`, 1},
		{`é`, "y", "ééxé", 2},
	} {
		p, err := Compile(tt.expr, tt.flags)
		if err != nil {
			t.Errorf("/%s/%s: %v", tt.expr, tt.flags, err)
			continue
		}
		if got, _, err := p.Find(tt.text, -1); got != tt.want || err != nil {
			t.Errorf("/%s/%s on %q = %d, %v; want %d", tt.expr, tt.flags, tt.text, got, err, tt.want)
		}
	}
}

func TestRefused(t *testing.T) {
	for _, tt := range [][2]string{{"(", ""}, {"(?i)a", ""}, {"a", "x"}, {"a", "ii"}, {"*a", ""}, {`[\uD83C-\uDBFF][\uDC00-\uDFFF]`, ""}} {
		if _, err := Compile(tt[0], tt[1]); err == nil {
			t.Errorf("/%s/%s compiled", tt[0], tt[1])
		}
	}
}

func TestDoubt(t *testing.T) {
	for expr, want := range map[string]bool{
		`\Adone`: true, `done\z`: true, `\Qa.b\E`: true, `[[:space:]]+`: true, `/done/i`: true,
		`^done$`: false, `C:\\Apps`: false, `/usr/bin`: false, `/tmp/`: false, `a\`: false, ``: false,
	} {
		if got := Doubt(expr); (got != "") != want {
			t.Errorf("Doubt(%s) = %q", expr, got)
		}
	}
}

func TestRunawayPatternGivesUp(t *testing.T) {
	p, err := Compile(`^(a+|a\w)+\1$`, "")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := p.Match(strings.Repeat("a", 80) + "!"); !errors.Is(err, ErrGaveUp) {
		t.Errorf("got %v, want ErrGaveUp", err)
	}
}
