package contract

import "github.com/keepcut/keepcut/internal/spec/trace"

// A truth is a value of three-valued logic: yes, no, or a doubt. A fact that the trace does not show is a
// doubt. A doubt passes through "and" and "or" unless the other operand decides the result. Hiding part of
// a trace can therefore make a verdict Soft, but cannot reverse it.
type truth struct {
	level    int8   // -1 for no, 0 for a doubt, 1 for yes
	why      string // for a doubt, what is missing
	reason   string // like why, but without the tool's name, which the model may have made up
	redacted bool   // the doubt comes from redacting a secret
}

var yes, no = truth{level: 1}, truth{level: -1}

func doubt(why, reason string) truth { return truth{why: why, reason: reason} }

// hiddenCalls is the doubt that a gap in the trace leaves.
func hiddenCalls(g trace.Gap) truth { return doubt(g.Reason, "the harness does not show every call") }

func known(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (t truth) not() truth {
	t.level = -t.level
	return t
}

func (t truth) and(u truth) truth {
	if u.level < t.level {
		return u
	}
	return t
}

func (t truth) or(u truth) truth { return t.not().and(u.not()).not() }
