package contract

import "github.com/keepcut/keepcut/internal/spec/trace"

// A truth is a value of three-valued logic. Whatever the trace does not show is
// a doubt, and a doubt survives unless the rest settles the question. That is
// why seeing less can make a verdict soft but cannot reverse it.
type truth struct {
	level    int8   // below 0 false, above 0 true
	why      string // for a doubt, what is missing
	reason   string // the same, without the name of a tool, which may be the model's own text
	redacted bool   // the doubt arose when the trace was stored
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
