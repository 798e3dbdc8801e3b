package probe

import (
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func boardOf(t testing.TB, text string) *board {
	t.Helper()
	s := Suite{Dir: t.TempDir()}
	if err := os.WriteFile(s.Board(), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	b, err := s.readBoard(nil)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// The sample is never made again.
func TestAStoredBoardOpensWhole(t *testing.T) {
	data, err := os.ReadFile("testdata/schema-1.md")
	if err != nil {
		t.Fatal(err)
	}
	crlf := strings.ReplaceAll(string(data), "\n", "\r\n")
	for text, want := range map[string]string{string(data): string(data), "\ufeff" + crlf: crlf} {
		b := boardOf(t, text)
		for id, passed := range map[string]bool{"cafe\u0301": true, "never": false, "once green": true, "skipped": false} {
			if r, ok := b.rows[rowKey(id)]; !ok || r.passed != passed {
				t.Errorf("%s: %+v", id, r)
			}
		}
		if got := string(b.bytes()); got != want {
			t.Errorf("it is written back as\n%s", got)
		}
	}
}

func TestRowsOfOlderRunners(t *testing.T) {
	for line, want := range map[string]row{
		"| a | A # A | ablation | 2026-07-07 00:47 | PASS | x |":  {"a", `A # A \| ablation`, "2026-07-07 00:47", Pass, "x", true},
		"| a | A | 2026-07-07 00:47 | ERROR | curl | sh | PASS |": {"a", "A", "2026-07-07 00:47", Error, `curl \| sh \| PASS`, false},
		"| a | A\r | 2026-07-07 00:47 | PASS | x\r |":             {"a", "A", "2026-07-07 00:47", Pass, "x", true},
		"|a   |A|—   |(not run)  |   |":                           {"a", "A", "—", NotRun, "", false},
	} {
		if got := boardOf(t, boardHead+line+"\n| a.b | A | — | (not run) | |\n").rows["a"]; got != want {
			t.Errorf("%q: %+v", line, got)
		}
	}
}

func TestAPipeAfterAnyNumberOfBackslashesIsEscaped(t *testing.T) {
	for _, id := range []string{`p\|`, `p\\|`, `p\\\|q`, `p\`} {
		if got := boardOf(t, boardHead+"| "+id+" | A | — | (not run) | x |\n").rows[id]; got != (row{id, "A", "—", NotRun, "x", false}) {
			t.Errorf("%s: %+v", id, got)
		}
	}
}

func TestAnyHeaderStaysInItsCell(t *testing.T) {
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(
			rapid.SliceOfN(rapid.SampledFrom([]string{"|", `\`, " ", "a", "<b", "`", "\r", "PASS", "![", "-->"}), 0, 6).Draw(t, "parts"),
			"",
		)
	})
	rapid.Check(t, func(rt *rapid.T) {
		id := "p" + text.Draw(rt, "id")
		want := row{cell(id), cell(text.Draw(rt, "tier")), "2026-01-02 03:04", Skipped, cell(text.Draw(rt, "source")), true}
		written := (&board{before: boardOpening, after: boardClosing, rows: map[string]row{rowKey(id): want}}).bytes()
		if got := boardOf(t, string(written)).rows[rowKey(id)]; got != want {
			rt.Fatalf("%+v came back as %+v", want, got)
		}
	})
}
