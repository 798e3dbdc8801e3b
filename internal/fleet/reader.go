package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A reader copies a run from the depot, the fleet's shared storage, into a local run folder. A run has two journals: one of
// entries (the start and end of each attempt) and one of records (finished trials). The depot holds both in numbered segments.
// The folder's journals are always a prefix of the depot's, so their lengths say where to continue, and a reader can safely
// be killed at any time.
type reader struct {
	runDepot
	to *store.Writer
	// had counts the lines that the folder held at the start, and read counts the lines seen in segments so far.
	had, read lengths
	// outcomes lists the records that the folder held at the start, to detect a folder that has diverged from the depot.
	outcomes []outcome
	// next is the number of the segment to read, and within is how many of that segment's lines have been copied.
	next, within int
	status       runProgress
	// end is the End of the last segment read, which may be nil.
	end *ending
	// recent caches the attempt fetched last, because consecutive lines often refer to the same attempt.
	recent    attempt
	recentKey string

	// trial and say, if set, are called for each record and each message that is new to the folder.
	trial func(r spec.Record, done int)
	say   func(string)
}

type lengths struct{ entries, records int }

type outcome struct {
	id      int
	outcome spec.Outcome
}

var errDiverged = errors.New(
	"the run has gone on both in this folder and on the fleet, and the two cannot be joined; " +
		"fetch the fleet's with keepcut-fleet attach --out DIR",
)

func (s runDepot) reader(to *store.Writer) (*reader, error) {
	r := &reader{runDepot: s, to: to}
	countEntry := func(store.Entry) error {
		r.had.entries++
		return nil
	}
	countRecord := func(record spec.Record) error {
		r.had.records++
		r.outcomes = append(r.outcomes, outcome{record.ID, record.Outcome})
		return nil
	}
	return r, to.Lines(countEntry, countRecord)
}

// catchUp copies all new segments, and returns how many there were. It can be called again after an error.
func (r *reader) catchUp(ctx context.Context) (n int, err error) {
	for ; ctx.Err() == nil; n++ {
		seg, err := r.segment(ctx, r.next)
		if seg == nil {
			return n, err
		}
		r.status = seg.Status
		for ; r.within < len(seg.Lines); r.within++ {
			if err := r.copy(ctx, seg.Lines[r.within]); err != nil {
				return n, err
			}
		}
		// If the folder has later records than this segment, the segment's verdicts are out of date.
		if seg.End != nil && seg.End.Verdicts != nil && r.read.records >= r.had.records {
			if err := r.to.Save(result.VerdictsFile, seg.End.Verdicts); err != nil {
				return n, err
			}
		}
		r.next++
		r.within = 0
		r.end = seg.End
	}
	return n, context.Cause(ctx)
}

// copy adds a line to the folder, unless the folder already has the line.
func (r *reader) copy(ctx context.Context, l line) (err error) {
	switch {
	case l.Entry != nil:
		if r.read.entries >= r.had.entries {
			err = r.copyEntry(ctx, *l.Entry, l.Attempts)
		}
		if err == nil {
			r.read.entries++
		}
	case l.Record != nil:
		if r.read.records >= r.had.records {
			err = r.copyRecord(ctx, *l.Record, l)
		} else if r.outcomes[r.read.records] != (outcome{l.Record.ID, l.Record.Outcome}) {
			err = fmt.Errorf("%s: %w", input.Display(r.to.Dir), errDiverged)
		}
		if err == nil {
			r.read.records++
		}
	case r.say != nil && r.read.entries >= r.had.entries:
		r.say(l.Say)
	}
	return err
}

func (r *reader) attempt(ctx context.Context, key string) (attempt, error) {
	if key != r.recentKey {
		a, err := r.runDepot.attempt(ctx, key)
		if err != nil {
			return a, err
		}
		r.recent, r.recentKey = a, key
	}
	return r.recent, nil
}

func (r *reader) copyEntry(ctx context.Context, e store.Entry, keys []string) error {
	if len(keys) > 0 && keys[0] != "" {
		a, err := r.attempt(ctx, keys[0])
		if err != nil {
			return err
		}
		e.Ended = new(a.Record.Last())
	}
	return r.to.Note(e)
}

// copyRecord adds a record to the folder. It replaces the summaries with the full attempts,
// and fetches the record's blobs and any kept workspace.
func (r *reader) copyRecord(ctx context.Context, record spec.Record, l line) error {
	attempts := slices.Clone(record.Attempts)
	serial := record.Serial
	var kept spec.Digest
	for i, key := range l.Attempts {
		if key == "" {
			continue
		}
		a, err := r.attempt(ctx, key)
		if err != nil {
			return err
		}
		attempts[i] = a.Record.Last()
		if i == len(attempts)-1 {
			record = a.Record
			kept = a.Workspace
		}
	}
	record.Attempts = attempts
	record.Serial = serial
	for _, digest := range blobsOf(record) {
		data, err := r.get(ctx, "blobs", digest)
		if err == nil {
			_, err = r.to.Put(data)
		}
		if err != nil {
			return err
		}
	}
	if kept != "" {
		dir, name, err := r.to.Workspace(record.ID)
		if err != nil {
			return err
		}
		var files spec.Tree
		if err := r.unpack(ctx, "blobs", kept, &files); err != nil {
			return err
		}
		record.Workspace = name
		if err := workspace.WriteTree(dir, files); err != nil {
			return err
		}
	}
	err := r.to.Add(record)
	if err == nil && r.trial != nil {
		r.trial(record, l.Done)
	}
	return err
}
