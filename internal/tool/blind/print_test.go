package blind

import (
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/base/term"
)

func TestJudgeSummaryKeepsNamesAsText(t *testing.T) {
	name := "a|<b>[c](d)\x1b[2J\n# e"
	s := &Summary{
		Judges: []string{name},
		Actors: []string{name},
		Cells:  map[string]map[string]Cell{name: {"full": {Samples: 3, Mean: 1.5}}},
	}
	var terminal strings.Builder
	if err := PrintSummary(&terminal, term.Terminal{}, s); err != nil || strings.Contains(terminal.String(), "\x1b") {
		t.Errorf("%v: %q", err, &terminal)
	}
	got := SummaryMarkdown(s)
	if !strings.Contains(got, `| a\|\<b\>\[c\](d)\\x1b\[2J \# e | full | 3 | 1.50 |`) ||
		strings.Contains(got, "<b>") {
		t.Error(got)
	}
}
