package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/tokens"
	"github.com/keepcut/keepcut/internal/grade/ask"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/price"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// ask puts a grader's question to the trial's judge. The agent has ended by then,
// so the judge may also spend the unused part of the agent's cost cap.
func (a *attempt) ask(ctx context.Context, q spec.Question) (spec.Answer, error) {
	limit := a.spec.JudgeCap
	if limit > 0 && a.trace.Cost != nil {
		limit += max(a.spec.CostCap-*a.trace.Cost, 0)
	}
	return a.askWithin(ctx, limit, q)
}

// askWithin puts a question to the trial's judge, and charges the attempt for it. It refuses if the attempt's
// questions would cost more than limit. It may be called from any goroutine, even while the agent runs.
func (a *attempt) askWithin(ctx context.Context, limit float64, q spec.Question) (spec.Answer, error) {
	number, err := a.judgeCosts.next(limit)
	if err != nil {
		return spec.Answer{}, err
	}
	s := a.spec
	answer, err := a.Ask(ctx, Asking{Judge: s.Judge, Prices: s.Prices, Rehearsed: s.Rehearsed, Seed: s.Seed + number}, q)
	a.judgeCosts.add(answer)
	return answer, err
}

// An Asking holds the settings for a question to a judge. Its fields mean the same as in a Spec.
type Asking struct {
	Judge     spec.Judge
	Prices    map[string]spec.Price
	Rehearsed bool
	Seed      uint64
}

// Ask puts a question to a judge. The question, the answer and any error are redacted.
func (r *Runner) Ask(ctx context.Context, how Asking, q spec.Question) (answer spec.Answer, err error) {
	if err := ctx.Err(); err != nil {
		return answer, err
	}
	q.System = r.Redactor.String(q.System)
	q.Prompt = r.Redactor.String(q.Prompt)
	if how.Judge.Direct() {
		answer, err = r.askEndpoint(ctx, how, q)
	} else {
		answer, err = r.askHarness(ctx, how, q)
	}
	how.price(q, &answer)
	answer.Text = r.Redactor.String(answer.Text)
	answer.Model = r.Redactor.String(cmp.Or(answer.Model, how.Judge.Model))
	if err != nil {
		err = errors.New(r.Message(err.Error()))
	}
	return answer, err
}

// price estimates the cost of an answer from its tokens, if the judge reported no cost.
func (how Asking) price(q spec.Question, answer *spec.Answer) {
	used := trace.Summary{Model: answer.Model, Usage: answer.Usage, Cost: answer.Cost}
	estimateCost(spec.Spec{Order: how.order(), Prices: how.Prices}, &used)
	answer.Cost = used.Cost
	answer.Estimated = used.Estimated
	answer.AssumedCost = used.AssumedCost
	if how.Judge.Direct() && answer.Usage == nil && answer.Text != "" {
		// The endpoint counted no tokens, but keepcut knows all that it was sent.
		counted := trace.Usage{Input: tokens.Count(q.System + q.Prompt), Output: tokens.Count(answer.Text)}
		answer.AssumedCost = price.Find(how.Prices, how.Judge.Via, answer.Model, how.Judge.Model).Of(counted, 1)
	}
}

func (how Asking) order() spec.Order {
	return spec.Order{Cell: spec.Cell{Harness: how.Judge.Via, Model: how.Judge.Model}}
}

// askEndpoint asks a direct judge, over its provider's API.
func (r *Runner) askEndpoint(ctx context.Context, how Asking, q spec.Question) (spec.Answer, error) {
	if how.Rehearsed {
		url, stop, err := scripted.Serve(&scripted.Model{Script: q.Script, Seed: how.Seed})
		if err != nil {
			return spec.Answer{}, err
		}
		defer stop()
		e := ask.Endpoint{Judge: how.Judge, Key: harness.DummyKey}
		e.URL = url
		return e.Ask(ctx, q)
	}
	e, route, err := ask.Reach(how.Judge, r.origin(r.JudgeAgent.Env))
	r.Redactor.Add(route.Secrets...)
	if err != nil {
		return spec.Answer{End: trace.BadLogin}, err
	}
	e.Pause = time.Second
	return e.Ask(ctx, q)
}

// askHarness runs a judge as an agent in an empty workspace of its own.
func (r *Runner) askHarness(ctx context.Context, how Asking, q spec.Question) (spec.Answer, error) {
	h := r.Harnesses[how.Judge.Via]
	if h == nil || r.Spare == nil {
		return spec.Answer{}, fmt.Errorf("no judge can be asked through %q; set judge.via in keepcut.yaml", how.Judge.Via)
	}
	s := spec.Spec{Order: how.order(), Agent: r.JudgeAgent, Rehearsed: how.Rehearsed, Seed: how.Seed, Stage: judgeStage(h, q)}
	s.Agent.Judge = true
	if how.Rehearsed {
		s.Stage.Script = q.Script
		// A user's own command could call a real provider, so the scripted harness takes its place.
		if h.Install == "" {
			h = r.Harnesses[registry.Scripted]
		}
	}
	slot, err := r.Spare()
	if err != nil {
		return spec.Answer{}, err
	}
	defer slot.Close()
	a := &attempt{Runner: r, slot: slot, spec: s, harness: h}
	err = a.build(ctx)
	if err == nil {
		err = a.run(ctx)
	}
	if a.root != nil {
		defer a.root.Close()
	}
	t := a.trace
	if err == nil && t.End != trace.Completed {
		err = fmt.Errorf("%s: %s", h.Name, cmp.Or(t.Message, string(t.End)))
	}
	answer := spec.Answer{
		Text:     t.Reply,
		Model:    t.Model,
		Cost:     t.Cost,
		Usage:    t.Usage,
		End:      t.End,
		ResetsAt: t.ResetsAt,
		Overage:  t.Overage,
	}
	return answer, err
}

// judgeStage returns the stage that puts a question to a judge. It withholds the tools, since the judged text may
// tell the judge to use one. The system prompt goes at the head of the prompt, since some harnesses take none.
func judgeStage(h *harness.Harness, q spec.Question) spec.Stage {
	stage := spec.Stage{Prompt: strings.TrimSpace(q.System + "\n\n" + q.Prompt), Timeout: ask.Timeout, MaxTurns: 3}
	if !h.CannotWithholdTools {
		stage.DisallowedTools = []string{trace.Bash, trace.Read, trace.Write, trace.Edit, trace.Glob, trace.Grep, trace.Skill, trace.Agent}
	}
	return stage
}
