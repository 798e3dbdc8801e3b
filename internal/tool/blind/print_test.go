package report

import (
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/tool/blind"
)

func TestJudgeSummaryKeepsNamesAsText(t *testing.T) {
	name := "a|<b>[c](d)\x1b[2J\n# e"
	s := &blind.Summary{
		Judges: []string{name},
		Actors: []string{name},
		Cells:  map[string]map[string]blind.Cell{name: {"full": {Samples: 3, Mean: 1.5}}},
	}
	var terminal strings.Builder
	if err := JudgeSummary(&terminal, Terminal{}, s); err != nil || strings.Contains(terminal.String(), "\x1b") {
		t.Errorf("%v: %q", err, &terminal)
	}
	if got := JudgeMarkdown(
		s,
	); !strings.Contains(got, `| a\|\<b\>\[c\](d)\\x1b\[2J \# e | full | 3 | 1.50 |`) ||
		strings.Contains(got, "<b>") {
		t.Error(got)
	}
}
