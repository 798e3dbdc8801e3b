package fleet

import (
	"go.temporal.io/sdk/workflow"

	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// Note implements experiment.Journal. It queues an entry for writeSegments.
// An entry that ends an attempt is about the attempt that Wait returned last, and gets that attempt's depot key.
func (c *coordinator) Note(e store.Entry) error {
	l := line{Entry: &e}
	if e.Ended != nil {
		l.Attempts = []string{c.lastKey}
	}
	c.lines = append(c.lines, l)
	return nil
}

// Add implements experiment.Journal. It queues a finished trial's record for writeSegments, with the depot keys of its attempts.
func (c *coordinator) Add(r spec.Record) error {
	c.History.Keep(r, c.search != nil) // only an ablation has a search, which needs the outcomes
	r.Rules = nil                      // a reader takes these from the full attempt, and many would overfill a segment
	c.lines = append(c.lines, line{Record: &r, Attempts: c.keys[r.ID], Done: c.History.Done()})
	delete(c.keys, r.ID)
	return nil
}

// progress updates the status that the next segment carries.
func (c *coordinator) progress(s experiment.Status) {
	c.status.Done = c.History.Done()
	c.status.Spent = s.Spent
	if c.search != nil {
		c.status.Stage = c.search.Status()
	}
}

// writeSegments writes the journal's lines as they arrive, one segment at a time. Each segment is the input of an activity, so
// Temporal's event history records the segment before the depot does, and a retry writes the same content.
func (c *coordinator) writeSegments(ctx workflow.Context) {
	const maxLines = 400 // keeps a segment far below Temporal's payload limit of 2 MB
	for workflow.Await(ctx, func() bool { return len(c.lines) > 0 }) == nil {
		n := min(len(c.lines), maxLines)
		seg := segment{Lines: c.lines[:n:n]}
		c.lines = c.lines[n:]
		c.writing = true
		if err := c.write(ctx, seg); err != nil {
			panic(err) // unexpected, as the activity is retried for ever; a panic leaves the workflow open for inspection
		}
		c.writing = false
	}
}

// write runs the journal activity for one segment, and waits for it to finish.
func (c *coordinator) write(ctx workflow.Context, seg segment) error {
	seg.Schema = spec.Schema
	seg.Status = c.status
	in := journalInput{runRef: c.runRef, Number: c.Segment, Segment: seg, Quotes: map[string]string{}}
	// Error messages are kept out of Temporal, so the text has placeholders. Tell the activity which attempt holds each message.
	for _, text := range seg.texts() {
		for _, placeholder := range references().FindAllString(*text, -1) {
			in.Quotes[placeholder] = c.quotes[placeholder]
		}
	}
	c.Segment++
	if seg.End != nil && c.search != nil {
		in.History = c.History // the worker computes the ablation's verdicts from it
	}
	return c.startDepotActivity(ctx, journalName, in).Get(ctx, nil)
}

// texts returns the runner's messages in a segment. Only these can contain placeholders for error messages.
func (s *segment) texts() (all []*string) {
	for i := range s.Lines {
		all = append(all, &s.Lines[i].Say)
	}
	if s.End != nil {
		all = append(all, &s.End.Stopped)
	}
	return all
}
