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

// A reader copies a run's segments into its folder. The folder's journals are always the start
// of the depot's, so their lengths say where to go on, and a reader may be killed at any time.
type reader struct {
	runDepot
	to *store.Writer
	// had counts the lines that the folder has, and read those that have been seen in segments.
	had, read lengths
	// outcomes are those of the records that the folder has.
	outcomes []outcome
	// next is the number of the next segment, and within how many of its lines are done.
	next, within int
	status       runProgress
	// end is that of the last segment, if it had one.
	end *ending
	// recent is the attempt that was fetched last: its end follows its record.
	recent    attempt
	recentKey string

	// trial and say, if set, are told of what is new to the folder.
	trial func(r spec.Record, done int)
	say   func(string)
}

type lengths struct{ entries, records int }

type outcome struct {
	id int
	is spec.Outcome
}

var errDiverged = errors.New(
	"the run has gone on both in this folder and on the fleet, and the two cannot be joined; fetch the fleet's with keepcut-fleet attach --out DIR",
)

func (s runDepot) reader(to *store.Writer) (*reader, error) {
	r := &reader{runDepot: s, to: to}
	return r, to.Lines(func(store.Entry) error { r.had.entries++; return nil }, func(record spec.Record) error {
		r.had.records = r.had.records + 1
		r.outcomes = append(r.outcomes, outcome{record.ID, record.Outcome})
		return nil
	})
}

// catchUp copies the segments that there are, and returns their number. After an error it can be called again.
func (r *reader) catchUp(ctx context.Context) (n int, err error) {
	for ; ctx.Err() == nil; n++ {
		seg, err := r.segment(ctx, r.next)
		if seg == nil {
			return n, err
		}
		for r.status = seg.Status; r.within < len(seg.Lines); r.within++ {
			if err := r.copy(ctx, seg.Lines[r.within]); err != nil {
				return n, err
			}
		}
		// Verdicts that the folder has gone beyond are no longer its own.
		if seg.End != nil && seg.End.Verdicts != nil && r.read.records >= r.had.records {
			if err := r.to.Save(result.VerdictsFile, seg.End.Verdicts); err != nil {
				return n, err
			}
		}
		r.next = r.next + 1
		r.within = 0
		r.end = seg.End
	}
	return n, context.Cause(ctx)
}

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

// copyRecord fills in an outline from the attempts that it names.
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
			record, kept = a.Record, a.Workspace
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
		var files spec.Tree
		dir, name, err := r.to.Workspace(record.ID)
		err = errors.Join(err, r.unpack(ctx, "blobs", kept, &files))
		if err == nil {
			record.Workspace = name
			err = workspace.WriteTree(dir, files)
		}
		if err != nil {
			return err
		}
	}
	err := r.to.Add(record)
	if err == nil && r.trial != nil {
		r.trial(record, l.Done)
	}
	return err
}
