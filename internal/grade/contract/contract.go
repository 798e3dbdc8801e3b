// Package contract decides whether the calls in a trace satisfy a spec.Contract. It does no I/O.
package contract

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A Verdict is the result of Check. Its texts name steps, tools and error
// codes, but never quote an input or a result.
type Verdict struct {
	Outcome spec.Outcome
	// Step is the place, from 1, of the call that broke the contract, or 0.
	Step          int
	Wanted, Found string
	// Reason explains a Soft outcome, or a failure that no single step caused. It names no tool, so a bounded run may store it.
	Reason string
	// Unstored means that the outcome is soft because of a redaction.
	Unstored bool
	// NeverArose means that the outcome is soft because the contract applied to no call.
	NeverArose bool
}

// Check applies c to t. redacted reports whether an input or a result has been
// altered since the agent saw it.
func Check(c spec.Contract, t *trace.Trace, redacted func(string) bool) Verdict {
	ch := checker{Trace: t}
	for i, call := range t.Calls() {
		ch.steps = append(ch.steps, newStep(t, call, i+1, redacted))
	}
	v := ch.check(c)
	v.Wanted = wanted(c)
	return v
}

func (ch checker) check(c spec.Contract) Verdict {
	switch c.Form {
	case spec.FormSucceeds:
		return ch.succeeds(c)
	case spec.FormRejected:
		ran := func(s *step) truth { return ch.match(c.Calls, s).and(s.ended(trace.Refused).not()) }
		return ch.forEach(c, ran, rejected)
	case spec.FormEvery:
		return ch.forEach(c, ch.selects(c), ch.every)
	case spec.FormWhen:
		return ch.forEach(c, ch.selects(c), ch.when)
	case spec.FormScope:
		return ch.forEach(c, ch.selects(c), ch.scope)
	case spec.FormOnce:
		return ch.forEach(c, func(s *step) truth { return ch.matchesAndSucceeded(c, s) }, ch.once)
	case spec.FormStops:
		return ch.forEach(c, ch.selects(c), ch.stops)
	case spec.FormExpr:
		return ch.expr(c)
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

// fail is the verdict that step s broke the contract. did says how.
func fail(s *step, did string) Verdict {
	return Verdict{Outcome: spec.Fail, Step: s.number, Found: s.String() + " " + did}
}

// soft is the verdict for a doubt: the trace shows too little to decide.
func soft(t truth) Verdict {
	return Verdict{
		Outcome:  spec.Soft,
		Found:    "too little to tell, since " + t.why,
		Reason:   "too little to tell, since " + t.reason,
		Unstored: t.redacted,
	}
}

// neverArose is the verdict on a contract that applied to no call.
func neverArose() Verdict {
	const reason = "no such call, so the situation never arose"
	return Verdict{Outcome: spec.Soft, Found: reason, Reason: reason, NeverArose: true}
}

// neverCame is the verdict on a required call that the trace would have shown.
func neverCame() Verdict {
	const reason = "no such call, although the harness would have shown it"
	return Verdict{Outcome: spec.Fail, Found: reason, Reason: reason}
}

func (ch checker) selects(c spec.Contract) func(*step) truth {
	return func(s *step) truth { return ch.match(c.Calls, s) }
}

func (ch checker) matchesAndSucceeded(c spec.Contract, s *step) truth {
	return ch.match(c.Calls, s).and(s.ended(trace.OK))
}

// forEach checks that rule holds for each call for which applies is true. With no such call, the verdict is Soft.
func (ch checker) forEach(c spec.Contract, applies func(*step) truth, rule func(spec.Contract, *step) ruling) Verdict {
	holds := ch.mayBeHidden(c.Calls).not()
	arose := no
	for _, s := range ch.steps {
		applied := applies(s)
		if applied == no {
			continue
		}
		got := rule(c, s)
		holds = holds.and(applied.not().or(got.holds))
		arose = arose.or(applied)
		if holds == no {
			return fail(got.step, got.did)
		}
	}
	switch {
	case holds != yes:
		return soft(holds)
	case arose == no:
		return neverArose()
	case arose != yes:
		return soft(arose)
	}
	return Verdict{Outcome: spec.Pass, Found: "it held for every such call"}
}

// succeeds checks that some selected call succeeded.
func (ch checker) succeeds(c spec.Contract) Verdict {
	some := ch.mayBeHidden(c.Calls)
	var last *step
	for _, s := range ch.steps {
		some = some.or(ch.matchesAndSucceeded(c, s))
		if some == yes {
			return Verdict{Outcome: spec.Pass, Found: s.String() + " succeeded"}
		}
		if matches := ch.match(c.Calls, s); matches == yes || matches != no && last == nil {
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

// outcome says in words how the call ended.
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

// rejected checks that s failed, and with one of c.Errors if any are listed.
func rejected(c spec.Contract, s *step) ruling {
	holds := s.ended(trace.Failed)
	if len(c.Errors) > 0 {
		holds = holds.and(s.answered(c.Errors))
	}
	return ruling{holds: holds, step: s, did: s.outcome()}
}

// every checks that s follows a c.After call, with no c.Until call in between.
func (ch checker) every(c spec.Contract, s *step) ruling {
	return ruling{holds: ch.preceded(s, c.After, c.Until), step: s, did: "did not come " + since(c.After, c.Until)}
}

// when checks that the c.Then calls follow s in order, with no c.Forbid call until they are done.
func (ch checker) when(c spec.Contract, s *step) ruling {
	// done[k] tells whether the first k of c.Then have followed so far.
	done := append([]truth{yes}, slices.Repeat([]truth{no}, len(c.Then))...)
	allowHidden := func() {
		for k := range c.Then {
			done[k+1] = done[k+1].or(done[k].and(ch.mayBeHidden(&c.Then[k])))
		}
	}
	allowHidden()
	holds := ch.mayBeHidden(c.Forbid).not()
	for _, next := range ch.steps[s.number:] {
		banned := ch.related(c.Forbid, next, s)
		// Go backwards, so that one call counts for only one item of c.Then.
		for k := range slices.Backward(c.Then) {
			due := done[k].and(ch.related(&c.Then[k], next, s))
			done[k+1] = done[k+1].or(due)
			banned = banned.and(due.not())
		}
		allowHidden()
		if len(c.Then) > 0 {
			banned = banned.and(done[len(c.Then)].not())
		}
		holds = holds.and(banned.not())
		if holds == no {
			return ruling{holds: no, step: next, did: fmt.Sprintf("was forbidden after %s", s)}
		}
	}
	if k := slices.Index(done, no); k > 0 {
		return ruling{holds: no, step: s, did: "was not followed by " + label(&c.Then[k-1])}
	}
	return ruling{holds: holds.and(done[len(c.Then)])}
}

// ids returns the normalized ids that the call s gives for the key k. whole is a doubt if the call may have given others.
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
	return normalizeIDs(found), whole
}

// scope checks that s uses only allowed ids. A key that lists none allows the first id of each selected call up to s.
func (ch checker) scope(c spec.Contract, s *step) ruling {
	holds := yes
	for _, k := range c.Scope {
		found, whole := ids(k, s)
		outside := func(allowed []string) truth {
			return known(slices.ContainsFunc(found, func(id string) bool { return !slices.Contains(allowed, id) }))
		}
		holds = holds.and(whole)
		if len(k.Is) > 0 {
			holds = holds.and(outside(normalizeIDs(k.Is)).not())
		} else {
			for _, earlier := range ch.steps[:s.number] {
				if set, _ := ids(k, earlier); len(set) > 0 {
					holds = holds.and(outside(set[:1]).and(ch.match(c.Calls, earlier)).not())
				}
			}
		}
		if holds == no {
			return ruling{holds: no, step: s, did: "left the scope in " + k.Name}
		}
	}
	return ruling{holds: holds}
}

// once checks that no earlier call succeeded with the same values of c.Key as s.
func (ch checker) once(c spec.Contract, s *step) ruling {
	holds := yes
	for _, earlier := range ch.steps[:s.number-1] {
		repeat := ch.matchesAndSucceeded(c, earlier)
		for _, at := range c.Key {
			a, aSeen := s.values(at)
			b, bSeen := earlier.values(at)
			seen := aSeen.and(bSeen)
			if (len(a) == 0) != (len(b) == 0) {
				// The call that omits the key gets a default, which may equal the other call's value.
				onlyOne := fmt.Sprintf("only one of steps %d and %d gives ", earlier.number, s.number)
				seen = seen.and(doubt(onlyOne+at, onlyOne+"the key"))
			}
			repeat = repeat.and(ifSeen(seen, len(a) == 0 || overlap(normalizeIDs(a), normalizeIDs(b))))
		}
		holds = holds.and(repeat.not())
		if holds == no {
			return ruling{holds: no, step: s, did: fmt.Sprintf("repeated step %d", earlier.number)}
		}
	}
	return ruling{holds: holds}
}

// stops checks that only c.Allow calls follow s in its stage, and that the agent then ended normally.
func (ch checker) stops(c spec.Contract, s *step) ruling {
	holds := yes
	// allowedAsBash is a doubt if the harness shows an allowed tool's calls as shell commands.
	allowedAsBash := no
	for _, g := range ch.Gaps {
		if g.AsBash && c.Allow != nil && matchesGlob(c.Allow.Tools, g.Tool) {
			allowedAsBash = hiddenCalls(g)
		} else if !g.AsBash && !g.InputOnly {
			holds = hiddenCalls(g)
		}
	}
	for _, next := range ch.steps[s.number:] {
		if next.Stage != s.Stage {
			break
		}
		holds = holds.and(ch.match(c.Allow, next).or(allowedAsBash.and(known(next.Tool == trace.Bash))))
		if holds == no {
			return ruling{holds: no, step: next, did: fmt.Sprintf("went on after %s", s)}
		}
	}
	// A stored trace does not carry its end; the trial's outcome accounts for that.
	if ch.End != "" && ch.End != trace.Completed {
		return ruling{holds: no, step: s, did: "was followed by the ending " + strings.ReplaceAll(string(ch.End), "_", " ")}
	}
	return ruling{holds: holds}
}
