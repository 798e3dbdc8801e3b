package report

import (
	"testing"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/result"
)

func TestASpreadIsNeverAnIntervalOfZeroWidth(t *testing.T) {
	for _, c := range []struct {
		low, high *float64
		seen      *result.Range
		want      string
	}{
		{new(3.0), new(5.0), &result.Range{Min: 1, Max: 9}, "(3 to 5)"},
		{new(3.9), new(4.1), &result.Range{Min: 1, Max: 9}, "range 1 to 9"},
		{nil, nil, &result.Range{Min: 1, Max: 9}, "range 1 to 9"},
		{nil, nil, &result.Range{Min: 4, Max: 4}, "all 4"},
		{nil, nil, nil, ""},
	} {
		if got := spread(term.Number, c.low, c.high, c.seen); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
