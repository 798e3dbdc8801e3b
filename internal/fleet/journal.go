package fleet

import (
	"go.temporal.io/sdk/workflow"

	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// Note implements experiment.Journal.
func (c *coordinator) Note(e store.Entry) error {
	l := line{Entry: &e}
	if e.Ended != nil {
		l.Attempts = []string{c.last}
	}
	c.lines = append(c.lines, l)
	return nil
}

// Add implements experiment.Journal.
func (c *coordinator) Add(r spec.Record) error {
	c.History.Keep(r, c.search != nil)
	c.lines = append(c.lines, line{Record: &r, Attempts: c.keys[r.ID], Done: c.History.Done()})
	delete(c.keys, r.ID)
	return nil
}

func (c *coordinator) progress(s experiment.Status) {
	c.status.Done = c.History.Done()
	c.status.Spent = s.Spent
	if c.search != nil {
		c.status.Stage = c.search.Status()
	}
}

// scribe writes the lines as they come, a segment at a time. A segment is an activity's
// input, so it is in the history before it is in the depot, and never changes.
func (c *coordinator) writeSegments(ctx workflow.Context) {
	const most = 400 // far below the 2 MB of a payload
	for workflow.Await(ctx, func() bool { return len(c.lines) > 0 }) == nil {
		n := min(len(c.lines), most)
		seg := segment{Lines: c.lines[:n:n]}
		c.lines, c.writing = c.lines[n:], true
		if err := c.write(ctx, seg); err != nil {
			panic(err) // the activity is retried for ever; this leaves the run to be looked at
		}
		c.writing = false
	}
}

func (c *coordinator) write(ctx workflow.Context, seg segment) error {
	seg.Schema = spec.Schema
	seg.Status = c.status
	d := journalInput{runRef: c.runRef, Number: c.Segment, Segment: seg, Quotes: map[string]string{}}
	for _, text := range seg.texts() {
		for _, reference := range references().FindAllString(*text, -1) {
			d.Quotes[reference] = c.quotes[reference]
		}
	}
	c.Segment++
	if seg.End != nil && c.search != nil {
		d.History = c.History
	}
	return c.startDepotActivity(ctx, journalName, d).Get(ctx, nil)
}

// texts returns the runner's own words in a segment.
func (s *segment) texts() (all []*string) {
	for i := range s.Lines {
		all = append(all, &s.Lines[i].Say)
	}
	if s.End != nil {
		all = append(all, &s.End.Stopped)
	}
	return all
}
