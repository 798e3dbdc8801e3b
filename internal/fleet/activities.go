package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// trial is the activity that makes one attempt. However often it is delivered, the agent starts at most once.
func (c *crew) trial(ctx context.Context, a assignment) (outline, error) {
	p, stop := c.beat(ctx)
	defer stop()
	s, leave := c.enter(a.ticket)
	defer leave()
	info := activity.GetInfo(ctx)
	received := time.Now()
	key := claimKey(info, info.ActivityID)
	if info.Attempt > 1 {
		if o, err := s.earlier(p, key); err != nil {
			return outline{}, c.refuse(ctx, p, s, misfit{err})
		} else if o.Outcome != "" {
			return o, nil
		}
	}
	// This machine's clock may be wrong, so it only measures how far the server's has gone on.
	unwanted := func() bool {
		return p.ctx.Err() != nil || !a.Deadline.IsZero() && info.StartedTime.Add(time.Since(received)).After(a.Deadline)
	}
	if unwanted() {
		return outline{}, nil
	}
	// Setting up can take long. What has been cancelled meanwhile, or given to another, or is now late, must not start.
	err := s.ready(p.ctx)
	if rest := s.resting(a.Order.Harness); err == nil && rest != nil && c.othersMay(p) {
		err = misfit{rest}
	}
	if err == nil {
		err = p.confirm()
	}
	if unwanted() {
		return outline{}, nil
	} else if err != nil {
		return outline{}, c.refuse(ctx, p, s, err)
	}
	release, err := s.claim(p, key)
	if err != nil {
		return outline{}, c.refuse(ctx, p, s, misfit{err})
	}
	defer release()
	_ = p.send()
	if p.disowned.Load() { // this machine may have slept since it asked
		return outline{}, errors.New("another worker has it")
	}
	worker := <-s.idle
	record, err := s.gate.Run(p.ctx, worker, s.spec(a))
	s.idle <- worker
	if len(record.Attempts) == 0 { // there was no slot
		release()
		return outline{}, c.refuse(ctx, p, s, errors.Join(err, c.depot.Delete(ctx, s.shelf.key("claims", key))))
	}
	s.learn(a.Order.Harness, record.Last().End)
	done := attempt{Record: record}
	if dir := record.Workspace; dir != "" {
		done.Record.Workspace = ""
		files, readErr := plan.Files(dir)
		err = errors.Join(err, readErr, process.RemoveAll(dir), persist(func(ctx context.Context) (err error) {
			done.Workspace, err = s.shelf.pack(ctx, "blobs", files)
			return err
		}))
	}
	if err != nil {
		done.Failure = s.lab.Runner.Message(err.Error())
		c.say(done.Failure)
	}
	data, err := json.Marshal(done)
	// No other delivery can write this name, so a record that the workflow has heard of never changes.
	own := fmt.Sprintf("%s-%d", key, info.Attempt)
	if err == nil {
		err = persist(func(ctx context.Context) error {
			return c.depot.Put(ctx, s.shelf.key("attempts", own), s.lab.Runner.Redactor.JSON(data))
		})
	}
	release()
	if err == nil {
		err = persist(func(ctx context.Context) error { return s.shelf.save(ctx, own, "claims", key) })
	}
	if err != nil {
		return outline{}, c.refuse(ctx, p, s, misfit{err})
	}
	c.say(fmt.Sprintf("%s, trial %d: %s", a.Run, a.Order.ID, record.Outcome))
	return done.outline(own), nil
}

// references finds what stands for messages in a history.
var references = pattern.Lazy(`«[0-9a-f]{12}»`)

// outline leaves out all text but the names of graders. Equal messages have equal references.
func (a attempt) outline(key string) outline {
	last := a.Record.Last()
	o := outline{Key: key, Outcome: a.Record.Outcome, Failed: a.Failure != "", Attempt: spec.Attempt{
		Summary: trace.Summary{
			End: last.End, Turns: last.Turns, Usage: last.Usage, Reached: last.Reached, ResetsAt: last.ResetsAt,
			Cost: last.Cost, Estimated: last.Estimated, AssumedCost: last.AssumedCost,
		},
		JudgeCost: last.JudgeCost, JudgeEstimated: last.JudgeEstimated, JudgeAssumedCost: last.JudgeAssumedCost,
		Unstarted: last.Unstarted,
	}}
	o.Attempt.Overage = last.Overage
	o.Attempt.JudgeTestCost = last.JudgeTestCost
	o.Attempt.JudgeTestAssumedCost = last.JudgeTestAssumedCost
	searchAsks := a.Record.Step != "" && a.Record.Outcome != spec.Pass
	if searchAsks || a.Record.Judged() || a.Record.JudgeFailed() {
		for _, finding := range a.Record.Findings {
			brief := spec.Finding{Grader: finding.Grader, Outcome: finding.Outcome, Indicator: finding.Indicator}
			for _, vote := range finding.Votes {
				brief.Votes = append(brief.Votes, spec.Vote{Outcome: vote.Outcome})
			}
			o.Findings = append(o.Findings, brief)
		}
	}
	if last.Message != "" {
		o.Attempt.Message = fmt.Sprintf("«%.12s»", spec.Hash([]byte(last.Message)))
	}
	return o
}

// journal is the activity that writes a segment. With the last one, it removes the run's inputs.
func (c *crew) journal(ctx context.Context, d dispatch) error {
	p, stop := c.beat(ctx)
	defer stop()
	s, leave := c.enter(d.ticket)
	defer leave()
	if err := s.write(ctx, p, d); err != nil {
		return c.refuse(ctx, p, s, misfit{err})
	}
	return nil
}

func (s *site) write(ctx context.Context, p *pulse, d dispatch) error {
	// A worker with another store must not take a segment away from the run's.
	if before, err := s.shelf.depot.Get(ctx, s.shelf.key("journal", number(d.Number-1))); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if len(before) == 0 {
		return errOtherStore
	}
	for reference, key := range d.Quotes {
		quoted, err := s.shelf.attempt(ctx, key)
		if err != nil {
			return err
		}
		for _, text := range d.Segment.texts() {
			*text = strings.ReplaceAll(*text, reference, quoted.Record.Last().Message)
		}
	}
	if d.Segment.End == nil {
		return s.shelf.save(ctx, d.Segment, "journal", number(d.Number))
	}
	written, err := s.shelf.segment(ctx, d.Number)
	if err == nil && written == nil && d.History != nil {
		d.Segment.End.Verdicts, err = s.verdicts(ctx, p, d)
	}
	if err == nil && written == nil {
		err = s.shelf.save(ctx, d.Segment, "journal", number(d.Number))
	}
	if err != nil {
		return err
	}
	return s.shelf.withdraw(ctx, s.ticket.Inputs)
}

// verdicts returns the document that a search ends with. If no worker can make the plan there is
// none, and readers work the verdicts out from the journal, with no patch.
func (s *site) verdicts(ctx context.Context, p *pulse, d dispatch) (json.RawMessage, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.unpack(ctx); err != nil {
		_, passing := errors.AsType[misfit](err)
		if passing && activity.GetInfo(ctx).Attempt < deliveries || s.crew.othersMay(p) {
			return nil, err
		}
		return nil, nil
	}
	search := ablate.New(s.search.Problem)
	d.History.Replay(search)
	v, err := s.search.Verdicts(search.Conclusion(), d.History.Done())
	if err != nil {
		d.Segment.End.Stopped = strings.TrimSpace(d.Segment.End.Stopped + "\n" + s.plan.Redactor().String(err.Error()))
	}
	v.Patch.Dir = s.parcel.PatchDir
	data, err := json.Marshal(v)
	return s.plan.Redactor().JSON(data), err
}
