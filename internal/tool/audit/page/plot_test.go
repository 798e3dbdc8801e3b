package page

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/keepcut/keepcut/internal/tool/audit"
)

func january(date, hour int) time.Time { return time.Date(2026, 1, date, hour, 0, 0, 0, time.UTC) }

func TestPeriodsBreakAtTheCommit(t *testing.T) {
	// One conversation a day, which follows the rule from the 13th on.
	var days []audit.Day
	for date := 1; date <= 30; date++ {
		counts := audit.Day{Date: january(date, 0).Format(time.DateOnly), Applied: 1, Models: map[string]int{"m": 1}}
		if date >= 13 {
			counts.Followed = 1
		}
		days = append(days, counts)
	}
	atTheCommit := []string{"1-5: 0/5", "6-12: 0/7", "13-19: 7/7", "20-26: 7/7", "27-30: 4/4"}
	fromTheStart := []string{"1-7: 0/7", "8-14: 2/7", "15-21: 7/7", "22-28: 7/7", "29-30: 2/2"}
	for name, test := range map[string]struct {
		changes []audit.Change
		want    []string
	}{
		"added in the morning":   {[]audit.Change{{Kind: audit.Added, Time: january(13, 9)}}, atTheCommit},
		"added the night before": {[]audit.Change{{Kind: audit.Added, Time: january(12, 22)}}, atTheCommit},
		"added, then changed": {
			[]audit.Change{{Kind: audit.Added, Time: january(13, 9)}, {Kind: audit.Changed, Time: january(23, 9)}}, atTheCommit,
		},
		"added long ago, then changed": {
			[]audit.Change{{Kind: audit.Added, Time: january(-50, 9)}, {Kind: audit.Changed, Time: january(13, 9)}}, atTheCommit,
		},
		"added after the logs": {[]audit.Change{{Kind: audit.Added, Time: january(45, 9)}}, fromTheStart},
	} {
		t.Run(name, func(t *testing.T) {
			drawn, err := newPlot(audit.Grader{Days: days, Changes: test.changes}, january(1, 8), january(30, 17))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, p := range drawn.Periods {
				got = append(got, fmt.Sprintf("%d-%d: %d/%d", p.Start.Day(), p.End.Add(-day).Day(), p.Followed, p.Applied))
				if p.Models["m"] != p.Applied || p.Low >= p.High || p.Share() < p.Low || p.Share() > p.High {
					t.Errorf("wrong models or interval: %+v", p)
				}
			}
			if d := cmp.Diff(test.want, got); d != "" {
				t.Error(d)
			}
		})
	}
}

func TestPeriodLength(t *testing.T) {
	for span, want := range map[time.Duration]time.Duration{1: 1, 8: 1, 9: 3, 24: 3, 25: 7, 56: 7, 57: 14, 365: 49} {
		if got := periodLength(span*day) / day; got != want {
			t.Errorf("%d days are split into periods of %d, want %d", span, got, want)
		}
	}
}
