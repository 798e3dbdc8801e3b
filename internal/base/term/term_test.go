package term

import (
	"encoding/json"
	"strings"
	"testing"
)

const hostile = "a\x1b[2J\r\u009b\u202eb\n größe"

func TestTextStaysText(t *testing.T) {
	if got, want := Plain(hostile), `a\x1b[2J\r\u009b\u202eb  größe`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	var b strings.Builder
	var back string
	if err := JSON(&b, hostile); err != nil || json.Unmarshal([]byte(b.String()), &back) != nil || back != hostile {
		t.Fatalf("%v: %q", err, back)
	}
	if strings.ContainsFunc(strings.TrimSpace(b.String()), IsControl) {
		t.Errorf("JSON holds a control character: %q", b.String())
	}
}

func TestTableAlignsWideText(t *testing.T) {
	var p Page
	p.Table([]string{"case", "unused", ">n"}, [][]Cell{Cells("测试", "", "1"), Cells("abcde", "", "10")})
	if want := "  case    n\n  测试    1\n  abcde  10\n"; p.String() != want {
		t.Errorf("got\n%swant\n%s", p.String(), want)
	}
}

func TestNumbers(t *testing.T) {
	got := strings.Join([]string{
		Number(-1234567.4), Dollars(0.0123), Dollars(-2.5), Dollars(0), Signed(Number)(-0.2), Count(2, "harness"),
	}, " ")
	if want := "-1,234,567 $0.012 -$2.50 $0.00 0 2 harnesses"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestAHeadingFitsItsTerminal(t *testing.T) {
	for width, want := range map[int]string{
		0:  "Passes  out of the trials\n",
		25: "Passes  out of the trials\n",
		16: "Passes\n  out of the\n  trials\n",
	} {
		p := &Page{Terminal: Terminal{Width: width}}
		p.Heading("Passes", "out of the trials")
		if p.String() != want {
			t.Errorf("in %d cells: %q", width, p.String())
		}
	}
}
