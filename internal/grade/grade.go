// Package grade applies a case's graders to what an agent did.
package grade

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Evidence is what a trial left behind.
type Evidence struct {
	Trace    *trace.Trace
	Changes  []spec.Change
	Measures spec.Measures
	// Seconds is how long the agent ran.
	Seconds float64
	// Files is the workspace, from which no path or link may lead out.
	Files fs.FS
	// Shell runs a script in the workspace.
	Shell func(ctx context.Context, script string, limit time.Duration) (workspace.ShellResult, error)
	// Ask puts a question to Judge; it is nil if there is none. Rehearsed means
	// that the question's script will answer.
	Ask       func(context.Context, spec.Question) (spec.Answer, error)
	Judge     spec.Judge
	Rehearsed bool
	// Hide redacts text. It is applied before an excerpt is cut, which could
	// otherwise leave half of a secret that nothing recognises.
	Hide func(string) string
	// Stored means that this is what a run kept of the trial: redacted, and with no workspace to run commands in.
	Stored bool
}

// A Grader grades trials, compiling each pattern once. The zero value is ready,
// and safe for concurrent use.
type Grader struct {
	patterns sync.Map // [2]string to *pattern.Pattern
}

// Grade returns a finding for each grader, in order.
func (g *Grader) Grade(ctx context.Context, graders []spec.Grader, e Evidence) []spec.Finding {
	findings := make([]spec.Finding, len(graders))
	c := check{g, e}
	hearings := make([]*hearing, len(graders))
	for i, grader := range graders {
		if grader.Judged != nil {
			hearings[i], findings[i] = c.prepare(*grader.Judged)
		} else if grader.Command == nil {
			findings[i] = c.apply(ctx, grader)
		}
	}
	// Commands can change what the others look at, so they wait until all have looked.
	for i, grader := range graders {
		if grader.Command != nil {
			findings[i] = c.apply(ctx, grader)
		}
	}
	// What costs money goes last.
	for i, grader := range graders {
		f := &findings[i]
		if hearings[i] != nil {
			*f = c.hear(ctx, hearings[i])
		}
		if e.Trace.Mute && f.Outcome != spec.Fail {
			f.Outcome = spec.Error
			f.Found = "no answer: the command printed nothing and changed no file"
		}
		f.Grader = e.Hide(grader.Name)
		f.Hash = grader.Hash()
		f.Weight = grader.Weight
		f.Indicator = grader.Indicator
		f.Wanted = e.Hide(f.Wanted)
		f.Found = e.Hide(f.Found)
	}
	return findings
}

// Outcome combines the findings on an agent that came to a graded end. One
// failure decides the trial; short of that, a grader that could not tell keeps it from passing.
func Outcome(end trace.End, findings []spec.Finding) spec.Outcome {
	if end != trace.Completed {
		return spec.Fail
	}
	for _, outcome := range []spec.Outcome{spec.Fail, spec.Error, spec.Soft} {
		for _, f := range findings {
			if f.Outcome == outcome && !f.Indicator {
				return outcome
			}
		}
	}
	return spec.Pass
}

type check struct {
	*Grader
	Evidence
}

func (c check) apply(ctx context.Context, g spec.Grader) spec.Finding {
	switch {
	case g.Regex != nil:
		return c.regex(*g.Regex)
	case g.ToolUsed != nil:
		return c.toolUsed(*g.ToolUsed)
	case g.ToolOrder != nil:
		return c.toolOrder(*g.ToolOrder)
	case g.FileExists != nil:
		return c.fileExists(*g.FileExists)
	case g.File != nil:
		return c.file(*g.File)
	case g.Command != nil:
		return c.command(ctx, *g.Command)
	case g.Trigger != nil:
		return c.trigger(*g.Trigger)
	case g.Contract != nil:
		return c.contract(*g.Contract)
	case g.Measure != nil:
		return c.bound(*g.Measure)
	case g.FirstCommand != nil:
		return c.firstCommand(*g.FirstCommand)
	case g.Recovery != nil:
		return c.recovery(*g.Recovery)
	case g.Output != nil:
		return c.output(*g.Output)
	}
	return spec.Finding{Outcome: spec.Error, Found: "this version of keepcut does not know the grader's type"}
}

func (g *Grader) find(expr, flags, text string, limit int) (n int, first string, err error) {
	key := [2]string{expr, flags}
	cached, _ := g.patterns.Load(key)
	p, ok := cached.(*pattern.Pattern)
	if !ok {
		if p, err = pattern.Compile(expr, flags); err != nil {
			return 0, "", err
		}
		g.patterns.Store(key, p)
	}
	return p.Find(text, limit)
}

func passIf(ok bool) spec.Outcome {
	if ok {
		return spec.Pass
	}
	return spec.Fail
}

// counted judges a count of n. If unseen gives a reason why there may be more,
// it decides only what no larger count could change.
func counted(wanted, found string, want spec.Range, n int, unseen string) spec.Finding {
	settled := want.Max < 0 && n >= want.Min || want.Max >= 0 && n > want.Max
	if unseen != "" && !settled {
		return spec.Finding{Outcome: spec.Soft, Wanted: wanted, Found: found + ", but " + unseen}
	}
	return spec.Finding{Outcome: passIf(want.Holds(n)), Wanted: wanted, Found: found}
}

// unstored is the finding of a grader that a stored trial has too little for.
func unstored(wanted, why string) spec.Finding {
	return spec.Finding{Outcome: spec.Soft, Wanted: wanted, Found: "nothing, since " + why, Unstored: true}
}

// redacted reports whether text is not as the agent left it.
func (c check) redacted(text string) bool { return c.Stored && strings.Contains(text, redact.Mark) }

var errRedacted = errors.New("a secret was removed from what it searches")

func broken(wanted string, err error) spec.Finding {
	if errors.Is(err, errRedacted) {
		return unstored(wanted, err.Error())
	}
	return spec.Finding{Outcome: spec.Error, Wanted: wanted, Found: err.Error()}
}

func describe(r spec.Range, one, many string) string {
	switch {
	case r.Max == 0:
		return "no " + one
	case r.Max < 0:
		return "at least " + count(r.Min, one, many)
	case r.Min == r.Max:
		return "exactly " + count(r.Min, one, many)
	case r.Min == 0:
		return "at most " + count(r.Max, one, many)
	}
	return fmt.Sprintf("%d to %d %s", r.Min, r.Max, many)
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

const excerptBytes = 200

// head quotes the start of text.
func (c check) head(text string) string {
	text = strings.TrimSpace(c.Hide(text))
	if len(text) > excerptBytes {
		text = strings.ToValidUTF8(text[:excerptBytes], "") + "…"
	}
	return fmt.Sprintf("%q", text)
}

// tail quotes the end of text.
func (c check) tail(text string) string {
	text = strings.TrimSpace(c.Hide(text))
	if start := len(text) - excerptBytes; start > 0 {
		for start < len(text) && !utf8.RuneStart(text[start]) {
			start++
		}
		text = "…" + text[start:]
	}
	return fmt.Sprintf("%q", text)
}
