package page

import (
	"fmt"
	"time"

	"github.com/keepcut/keepcut/internal/base/stats"
	"github.com/keepcut/keepcut/internal/tool/audit"
)

const (
	day = 24 * time.Hour
	// maxPeriods bounds the whole periods in a plot, so that their counts can be printed side by side on a phone.
	maxPeriods = 8
)

// A plot shows how often one rule was followed over time.
type plot struct {
	// Start and End are the midnights, in UTC, that enclose all the conversations. They are the same for every rule.
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Periods lists those in which the rule applied, the oldest first.
	Periods []period `json:"periods"`
}

// A period pools the conversations that began from Start until just before End.
type period struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	audit.Rate
	// Models counts the conversations of each model.
	Models map[string]int `json:"models"`
}

// newPlot pools a grader's days into periods of equal length. from and to are the times of the first and last conversation.
func newPlot(grader audit.Grader, from, to time.Time) (plot, error) {
	p := plot{Start: midnight(from), End: midnight(to).Add(day), Periods: []period{}}
	length := periodLength(p.End.Sub(p.Start))
	boundary := p.boundary(grader.Changes)
	for _, counts := range grader.Days {
		date, err := time.Parse(time.DateOnly, counts.Date)
		if err != nil {
			return plot{}, fmt.Errorf("plot the grader %s: %w", grader.Name, err)
		}
		if len(p.Periods) == 0 || !date.Before(p.Periods[len(p.Periods)-1].End) {
			p.Periods = append(p.Periods, p.periodOf(date, boundary, length))
		}
		p.Periods[len(p.Periods)-1].add(counts)
	}
	return p, nil
}

func midnight(t time.Time) time.Time { return t.UTC().Truncate(day) }

// periodLength returns a day, three days, or a number of weeks: the shortest that fits maxPeriods times in span or fewer.
func periodLength(span time.Duration) time.Duration {
	for _, length := range []time.Duration{day, 3 * day} {
		if span <= maxPeriods*length {
			return length
		}
	}
	const week = 7 * day
	weeks := (span-1)/(maxPeriods*week) + 1
	return weeks * week
}

// boundary returns a midnight at which a period must start, so that no point mixes the days before and after a commit.
// It is the midnight nearest to the last commit that added or removed the rule, or else to the last that changed it.
func (p plot) boundary(changes []audit.Change) time.Time {
	boundary := p.Start
	addedOrRemoved := false
	for _, change := range changes {
		if change.Time.Before(p.Start) || !change.Time.Before(p.End) {
			continue
		}
		if change.Kind == audit.Changed && addedOrRemoved {
			continue
		}
		boundary = change.Time.UTC().Round(day)
		addedOrRemoved = change.Kind != audit.Changed
	}
	return boundary
}

// periodOf returns the empty period that holds date. The first and last periods are cut to fit the plot.
func (p plot) periodOf(date, boundary time.Time, length time.Duration) period {
	elapsed := date.Sub(boundary) % length
	if elapsed < 0 {
		elapsed += length
	}
	start := date.Add(-elapsed)
	own := period{Start: start, End: start.Add(length), Models: map[string]int{}}
	if own.Start.Before(p.Start) {
		own.Start = p.Start
	}
	if own.End.After(p.End) {
		own.End = p.End
	}
	return own
}

func (p *period) add(counts audit.Day) {
	p.Applied += counts.Applied
	p.Followed += counts.Followed
	interval := stats.Wilson(stats.Count{K: p.Followed, N: p.Applied})
	p.Low = interval.Low
	p.High = interval.High
	for model, conversations := range counts.Models {
		p.Models[model] += conversations
	}
}
