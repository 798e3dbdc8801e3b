package contract

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A step is one of the agent's tool calls, with its JSON decoded once for all the contracts.
type step struct {
	*trace.Call
	number       int // the call's position in the trace, from 1
	args, result map[string]any
	code         string
	// Each of these is yes if the trace shows that part of the call, and otherwise a doubt that says why not.
	argsSeen, statusSeen, codeSeen, resultSeen truth
	// argsWhole is yes if the trace shows all of the arguments, so that a missing argument was really not given.
	argsWhole truth
}

func newStep(t *trace.Trace, c *trace.Call, n int, redacted func(string) bool) *step {
	s := &step{Call: c, number: n, argsWhole: yes}
	place := fmt.Sprintf("step %d", n)
	// shown returns yes if a part of the call is there (ok) and its text is not redacted. Otherwise it returns a doubt.
	shown := func(ok bool, part, text string) truth {
		switch {
		case redacted(text):
			const removed = "a secret was removed from the %s of %s"
			return truth{why: fmt.Sprintf(removed, part, s), reason: fmt.Sprintf(removed, part, place), redacted: true}
		case !ok:
			const notShown = "the %s of %s was not shown"
			return doubt(fmt.Sprintf(notShown, part, s), fmt.Sprintf(notShown, part, place))
		}
		return yes
	}
	s.args, _ = decode(string(c.Input))
	s.argsSeen = shown(s.args != nil, "input", string(c.Input))
	if why := t.Unseen(c.Tool, true); why != "" {
		s.argsWhole = doubt(why, "the input of "+place+" may not have been shown in full")
	}
	s.statusSeen = shown(c.Result != nil, "result", "")
	s.codeSeen = s.statusSeen
	s.resultSeen = s.statusSeen
	if r := c.Result; r != nil {
		if all := objects(r.Text); len(all) > 0 {
			s.result = all[0]
		}
		s.code = cmp.Or(r.Code, ErrorCode(r.Text))
		wholeError := r.Text != "" && !r.DataHidden
		s.codeSeen = shown(s.code != "" || wholeError || r.Status != trace.Failed, "error", r.Text)
		s.resultSeen = shown(s.result != nil || r.Status != trace.OK && r.Text != "", "structured result", r.Text)
	}
	return s
}

func (s *step) String() string { return fmt.Sprintf("step %d (%s)", s.number, s.Tool) }

// values returns the values at a dotted path in the call's arguments or, after "result.", in its
// result. The truth is yes, or a doubt if the trace does not show that part.
func (s *step) values(at string) ([]string, truth) {
	if rest, ok := strings.CutPrefix(at, "result."); ok {
		return lookup(s.result, strings.Split(rest, ".")), s.resultSeen
	}
	found := lookup(s.args, strings.Split(at, "."))
	if len(found) == 0 {
		return nil, s.argsSeen.and(s.argsWhole)
	}
	return found, s.argsSeen
}

// ifSeen returns b as a truth if seen is yes, and otherwise the doubt that seen holds.
func ifSeen(seen truth, b bool) truth {
	if seen != yes {
		return seen
	}
	return known(b)
}

func (s *step) ended(status trace.Status) truth {
	return ifSeen(s.statusSeen, s.Result != nil && s.Result.Status == status)
}

func (s *step) answered(codes []string) truth {
	return ifSeen(s.codeSeen, slices.Contains(codes, s.code))
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(v string) bool { return slices.Contains(b, v) })
}

func matchesGlob(globs []string, tool string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := path.Match(glob, tool) // a malformed glob matches nothing
		return ok
	})
}

// A checker checks contracts against the calls of one trial.
type checker struct {
	*trace.Trace
	steps []*step
}

// match tells whether m selects s. A nil m selects nothing.
func (ch checker) match(m *spec.Matcher, s *step) truth {
	if m == nil || !matchesGlob(m.Tools, s.Tool) || m.Stage != 0 && m.Stage != s.Stage+1 {
		return no
	}
	t := yes
	for _, at := range slices.Sorted(maps.Keys(m.Args)) {
		found, seen := s.values(at)
		t = t.and(ifSeen(seen, overlap(found, m.Args[at])))
	}
	for _, at := range m.Has {
		found, seen := s.values(at)
		t = t.and(ifSeen(seen, len(found) > 0))
	}
	if m.Status != "" {
		t = t.and(s.ended(trace.Status(m.Status)))
	}
	if len(m.Errors) > 0 {
		t = t.and(s.answered(m.Errors))
	}
	if m.After != nil && t != no {
		t = t.and(ch.preceded(s, m.After, m.Until))
	}
	return t
}

// related tells whether m selects s, and s has the same values as other at the paths in m.Same.
func (ch checker) related(m *spec.Matcher, s, other *step) truth {
	t := ch.match(m, s)
	if t == no {
		return no
	}
	earlier, later := s, other
	if s.number > other.number {
		earlier, later = other, s
	}
	for _, at := range slices.Sorted(maps.Keys(m.Same)) {
		a, aSeen := later.values(at)
		b, bSeen := earlier.values(m.Same[at])
		if aSeen == yes && len(a) == 0 || bSeen == yes && len(b) == 0 {
			return no // one call lacks the value, so the two cannot agree
		}
		t = t.and(ifSeen(aSeen.and(bSeen), overlap(normalizeIDs(a), normalizeIDs(b))))
	}
	return t
}

// preceded tells whether a call that matches after comes before s, with no call that matches until in between.
func (ch checker) preceded(s *step, after, until *spec.Matcher) truth {
	// Search backwards from s. found says whether a call that matches after has been met in time.
	// open says whether the search has yet to meet a call that matches until.
	found := ch.mayBeHidden(after)
	open := ch.mayBeHidden(until).not()
	for _, earlier := range slices.Backward(ch.steps[:s.number-1]) {
		found = found.or(open.and(ch.related(after, earlier, s)))
		open = open.and(ch.related(until, earlier, s).not())
		if found == yes || open == no {
			break
		}
	}
	return found
}

// mayBeHidden returns a doubt if the trace may lack a call that m would select, and otherwise no.
func (ch checker) mayBeHidden(m *spec.Matcher) truth {
	for _, g := range ch.Gaps {
		if m != nil && !g.InputOnly && (g.Tool == "" || matchesGlob(m.Tools, g.Tool)) {
			return hiddenCalls(g)
		}
	}
	return no
}
