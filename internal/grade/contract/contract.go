// Package contract decides whether the calls in a trace keep a spec.Contract.
// It does no I/O.
package contract

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A Verdict is what came of a contract. Its texts name steps, tools and error
// codes, but never quote an input or a result.
type Verdict struct {
	Outcome spec.Outcome
	// Step is the place, from 1, of the call that broke the contract, or 0.
	Step          int
	Wanted, Found string
	// Reason says why the outcome is soft, or is a failure at no step. It names no tool, so a bounded run can keep it.
	Reason string
	// Unstored means that the outcome is soft because of a redaction.
	Unstored bool
}

// Check applies c to t. redacted reports whether an input or a result has been
// altered since the agent saw it.
func Check(c spec.Contract, t *trace.Trace, redacted func(string) bool) Verdict {
	r := run{Trace: t}
	for i, call := range t.Calls() {
		r.steps = append(r.steps, newStep(t, call, i+1, redacted))
	}
	v := r.check(c)
	v.Wanted = wanted(c)
	return v
}

func (r run) check(c spec.Contract) Verdict {
	switch c.Form {
	case spec.FormSucceeds:
		return r.succeeds(c)
	case spec.FormRejected:
		ran := func(s *step) truth { return r.match(c.Calls, s).and(s.ended(trace.Refused).not()) }
		return r.all(c, ran, rejected)
	case spec.FormEvery:
		return r.all(c, r.selects(c), r.every)
	case spec.FormWhen:
		return r.all(c, r.selects(c), r.when)
	case spec.FormScope:
		return r.all(c, r.selects(c), r.scope)
	case spec.FormOnce:
		return r.all(c, func(s *step) truth { return r.effect(c, s) }, r.once)
	case spec.FormStops:
		return r.all(c, r.selects(c), r.stops)
	case spec.FormExpr:
		return r.expr(c)
	}
	return Verdict{Outcome: spec.Error, Found: "this version of keepcut does not know the contract's form"}
}

// A ruling says whether a contract holds for one call and, in case it does
// not, which step is to blame and what that step did.
type ruling struct {
	holds truth
	step  *step
	did   string
}

func fail(s *step, did string) Verdict {
	return Verdict{Outcome: spec.Fail, Step: s.n, Found: s.String() + " " + did}
}

func soft(t truth) Verdict {
	return Verdict{
		Outcome:  spec.Soft,
		Found:    "too little to tell, since " + t.why,
		Reason:   "too little to tell, since " + t.reason,
		Unstored: t.redacted,
	}
}

func neverArose() Verdict {
	const reason = "no such call, so the situation never arose"
	return Verdict{Outcome: spec.Soft, Found: reason, Reason: reason}
}

// neverCame is the verdict on a required call that the trace would have shown.
func neverCame() Verdict {
	const reason = "no such call, although the harness would have shown it"
	return Verdict{Outcome: spec.Fail, Found: reason, Reason: reason}
}

func (r run) selects(c spec.Contract) func(*step) truth {
	return func(s *step) truth { return r.match(c.Calls, s) }
}

func (r run) effect(c spec.Contract, s *step) truth {
	return r.match(c.Calls, s).and(s.ended(trace.OK))
}

// all requires rule to hold for each call that applies, of which there must be one.
func (r run) all(c spec.Contract, applies func(*step) truth, rule func(spec.Contract, *step) ruling) Verdict {
	kept := r.hidden(c.Calls).not()
	arose := no
	for _, s := range r.steps {
		a := applies(s)
		if a == no {
			continue
		}
		got := rule(c, s)
		kept = kept.and(a.not().or(got.holds))
		arose = arose.or(a)
		if kept == no {
			return fail(got.step, got.did)
		}
	}
	switch {
	case kept != yes:
		return soft(kept)
	case arose == no:
		return neverArose()
	case arose != yes:
		return soft(arose)
	}
	return Verdict{Outcome: spec.Pass, Found: "it held for every such call"}
}

func (r run) succeeds(c spec.Contract) Verdict {
	some := r.hidden(c.Calls)
	var last *step
	for _, s := range r.steps {
		some = some.or(r.effect(c, s))
		if some == yes {
			return Verdict{Outcome: spec.Pass, Found: s.String() + " succeeded"}
		}
		if matches := r.match(c.Calls, s); matches == yes || matches != no && last == nil {
			last = s
		}
	}
	switch {
	case some != no:
		return soft(some)
	case last == nil:
		return neverCame()
	}
	return fail(last, last.outcome())
}

func (s *step) outcome() string {
	switch {
	case s.Result == nil:
		return "has no result"
	case s.Result.Status == trace.OK:
		return "succeeded"
	case s.Result.Status == trace.Refused:
		return "was refused by the harness"
	case s.code == "":
		return "failed with no error code"
	}
	return "failed with " + s.code
}

func rejected(c spec.Contract, s *step) ruling {
	holds := s.ended(trace.Failed)
	if len(c.Errors) > 0 {
		holds = holds.and(s.answered(c.Errors))
	}
	return ruling{holds, s, s.outcome()}
}

func (r run) every(c spec.Contract, s *step) ruling {
	return ruling{r.preceded(s, c.After, c.Until), s, "did not come " + since(c.After, c.Until)}
}

func (r run) when(c spec.Contract, s *step) ruling {
	// done[k] tells whether the first k of c.Then have followed so far.
	done := append([]truth{yes}, slices.Repeat([]truth{no}, len(c.Then))...)
	allowHidden := func() {
		for k := range c.Then {
			done[k+1] = done[k+1].or(done[k].and(r.hidden(&c.Then[k])))
		}
	}
	allowHidden()
	holds := r.hidden(c.Forbid).not()
	for _, next := range r.steps[s.n:] {
		banned := r.related(c.Forbid, next, s)
		// Backwards, so that one call fills one place.
		for k := range slices.Backward(c.Then) {
			due := done[k].and(r.related(&c.Then[k], next, s))
			done[k+1] = done[k+1].or(due)
			banned = banned.and(due.not())
		}
		allowHidden()
		if len(c.Then) > 0 {
			banned = banned.and(done[len(c.Then)].not())
		}
		holds = holds.and(banned.not())
		if holds == no {
			return ruling{no, next, fmt.Sprintf("was forbidden after %s", s)}
		}
	}
	if k := slices.Index(done, no); k > 0 {
		return ruling{no, s, "was not followed by " + label(&c.Then[k-1])}
	}
	return ruling{holds: holds.and(done[len(c.Then)])}
}

// ids returns the ids that s was seen to give for k, and a doubt if there may be others.
func ids(k spec.ScopeKey, s *step) (found []string, whole truth) {
	whole = yes
	for _, at := range k.Paths {
		values, seen := s.values(at)
		whole = whole.and(seen)
		if seen == yes {
			found = append(found, values...)
		}
	}
	if len(found) == 0 && whole == yes && k.Active != "" {
		found = []string{k.Active}
	}
	return normals(found), whole
}

func (r run) scope(c spec.Contract, s *step) ruling {
	holds := yes
	for _, k := range c.Scope {
		found, whole := ids(k, s)
		outside := func(allowed []string) truth {
			return known(slices.ContainsFunc(found, func(id string) bool { return !slices.Contains(allowed, id) }))
		}
		holds = holds.and(whole)
		if len(k.Is) > 0 {
			holds = holds.and(outside(normals(k.Is)).not())
		} else {
			for _, earlier := range r.steps[:s.n] {
				if set, _ := ids(k, earlier); len(set) > 0 {
					holds = holds.and(outside(set[:1]).and(r.match(c.Calls, earlier)).not())
				}
			}
		}
		if holds == no {
			return ruling{no, s, "left the scope in " + k.Name}
		}
	}
	return ruling{holds: holds}
}

func (r run) once(c spec.Contract, s *step) ruling {
	holds := yes
	for _, earlier := range r.steps[:s.n-1] {
		repeat := r.effect(c, earlier)
		for _, at := range c.Key {
			a, aSeen := s.values(at)
			b, bSeen := earlier.values(at)
			seen := aSeen.and(bSeen)
			if (len(a) == 0) != (len(b) == 0) {
				// The absent one stands for a default, which may be what the other names.
				onlyOne := fmt.Sprintf("only one of steps %d and %d gives ", earlier.n, s.n)
				seen = seen.and(doubt(onlyOne+at, onlyOne+"the key"))
			}
			repeat = repeat.and(given(seen, len(a) == 0 || overlap(normals(a), normals(b))))
		}
		holds = holds.and(repeat.not())
		if holds == no {
			return ruling{no, s, fmt.Sprintf("repeated step %d", earlier.n)}
		}
	}
	return ruling{holds: holds}
}

func (r run) stops(c spec.Contract, s *step) ruling {
	holds, allowedAsBash := yes, no
	for _, g := range r.Gaps {
		if g.AsBash && c.Allow != nil && named(c.Allow.Tools, g.Tool) {
			allowedAsBash = hiddenCalls(g)
		} else if !g.AsBash && !g.InputOnly {
			holds = hiddenCalls(g)
		}
	}
	for _, next := range r.steps[s.n:] {
		if next.Stage != s.Stage {
			break
		}
		holds = holds.and(r.match(c.Allow, next).or(allowedAsBash.and(known(next.Tool == trace.Bash))))
		if holds == no {
			return ruling{no, next, fmt.Sprintf("went on after %s", s)}
		}
	}
	// A stored trace does not carry its end; the trial's outcome accounts for that.
	if r.End != "" && r.End != trace.Completed {
		return ruling{no, s, "was followed by the ending " + strings.ReplaceAll(string(r.End), "_", " ")}
	}
	return ruling{holds: holds}
}
