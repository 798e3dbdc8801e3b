package claude

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func (p *parser) End(exit harness.Exit) trace.Trace {
	t := &p.t
	t.Lines = p.lines.String()
	if p.reached != nil {
		t.Reached = p.reached()
	}
	if len(p.results) == 0 && p.refusals >= maxRefusals {
		t.End = trace.BadLogin
		t.Message = fmt.Sprintf("authentication failed on %d requests in a row", p.refusals)
		if !t.Answered() { // a refused request is free
			t.Usage = &trace.Usage{}
			t.Cost = new(0.0)
		}
		return *t
	}
	if len(p.results) == 0 {
		harness.Unfinished(t, exit, p.retrying)
		return *t
	}
	p.countUsage()
	r := p.results[len(p.results)-1]
	if p.asked == "" && !t.Answered() && r.Turns > 0 { // --output-format json prints the result alone
		// The CLI counts its own error message as a turn.
		if p.generated(r) || !r.IsError && t.Usage == nil {
			t.Turns = r.Turns
		}
		t.Miss(trace.Gap{Reason: "the stream has a result but no events; use --output-format stream-json --verbose"})
	}
	p.setEnd(r, exit)
	if served := p.swappedModel(r); served != "" {
		harness.MarkSwapped(t, p.asked, served)
	}
	harness.RequireAnswer(t)
	harness.CountCutReply(t, p.generated(r))
	return *t
}

// setEnd sets the trace's ending from the last result event.
func (p *parser) setEnd(r event, exit harness.Exit) {
	t := &p.t
	t.Message = cmp.Or(r.Result, strings.Join(r.Errors, "; "), r.Subtype)
	completed := r.TerminalReason == "completed" || r.TerminalReason == "" && r.Subtype == "success"
	switch {
	case completed && !r.IsError:
		t.End = trace.Completed
		t.Reply = r.Result
		t.Message = ""
	case r.Subtype == "error_max_turns":
		t.End = trace.MaxTurns
	case r.Subtype == "error_max_budget_usd":
		t.End = trace.CostCap
	case r.TerminalReason == "api_error" || r.IsError && r.Subtype == "success":
		t.End = p.failure(r)
	case exit.TimedOut:
		harness.Unfinished(t, exit, p.retrying)
	case strings.HasPrefix(r.TerminalReason, "aborted"):
		t.End = trace.Interrupted
	case t.Answered():
		t.End = trace.Crashed
	default:
		t.End = trace.NoStart
	}
}

// generated reports whether a result counts any output of the agent's model, such as a tool call that broke off.
// It prefers ModelUsage, because the plain usage field also counts streams that failed before any content.
func (p *parser) generated(r event) bool {
	if r.ModelUsage == nil {
		return r.Usage != nil && r.Usage.Output > 0
	}
	for model, used := range r.ModelUsage {
		if used.Output > 0 && strings.HasPrefix(family(model), family(p.asked)) {
			return true
		}
	}
	return false
}

// family returns a model's name without the suffix that selects a long context.
func family(model string) string { return strings.TrimSuffix(model, "[1m]") }

// failure returns the ending for a result that reports an error of the API.
func (p *parser) failure(r event) trace.End {
	switch {
	case p.limited:
		return trace.UsageLimit
	case p.apiError == "billing_error":
		return trace.NoCredit
	case p.apiError == "authentication_failed":
		return trace.BadLogin.Refined(r.Result)
	case p.apiError == "max_output_tokens" || strings.Contains(r.Result, "Prompt is too long") && p.t.Answered():
		return trace.OutputLimit
	case r.StopReason == "refusal":
		return trace.Declined
	}
	return trace.EndOfStatus(r.Status).Refined(r.Result)
}

// countUsage adds up usage and cost. It prefers the counts since the last result, because the totals are
// repeated in every result. The plain usage field leaves out subagents, and is the last resort.
func (p *parser) countUsage() {
	last := p.results[len(p.results)-1]
	parts := []map[string]modelUsage{last.ModelUsage}
	cost := last.Cost
	if last.SinceLast != nil {
		parts = nil
		cost = new(0.0)
		for _, r := range p.results {
			parts = append(parts, r.SinceLast)
			for _, model := range slices.Sorted(maps.Keys(r.SinceLast)) {
				*cost += r.SinceLast[model].CostUSD
			}
		}
	}
	total := trace.Usage{First: p.firstContext}
	for _, part := range parts {
		for _, model := range slices.Sorted(maps.Keys(part)) {
			u := part[model]
			total.Add(trace.Usage{Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output})
			p.t.Model = cmp.Or(p.t.Model, model)
		}
	}
	if u := last.Usage; u != nil && total.Context() == 0 && total.Output == 0 {
		total.Add(trace.Usage{Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, Output: u.Output})
	}
	p.t.Cost = cost
	if last.Usage != nil || last.ModelUsage != nil {
		p.t.Usage = &total
	}
}
