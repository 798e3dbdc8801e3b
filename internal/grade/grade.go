// Package grade applies a case's graders to what an agent did.
package grade

import (
	"cmp"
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
	// Files is the workspace. It must not let any path or link lead outside.
	Files fs.FS
	// Shell runs a script in the workspace.
	Shell func(ctx context.Context, script string, limit time.Duration) (workspace.ShellResult, error)
	// Write puts a file into the workspace.
	Write func(path string, file spec.File) error
	// Ask puts a question to Judge, and is nil if there is no judge. Rehearsed means
	// that the question's script answers in place of a model.
	Ask       func(context.Context, spec.Question) (spec.Answer, error)
	Judge     spec.Judge
	Rehearsed bool
	// Hide redacts secrets in a text. It is applied before an excerpt is cut, since half of a secret would no longer be recognised.
	Hide func(string) string
	// Stored means that the evidence comes from a stored run. It is then redacted, and has no workspace to run commands in.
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
	c := g.newCheck(e)
	judgeRequests := make([]*judgeRequest, len(graders))
	for i, grader := range graders {
		if grader.Judged != nil {
			judgeRequests[i], findings[i] = c.prepareRequest(*grader.Judged)
		} else if grader.Command == nil {
			findings[i] = c.apply(ctx, grader)
		}
	}
	// A command can change the workspace, so commands run after the other graders have read it.
	for i, grader := range graders {
		if grader.Command != nil {
			findings[i] = c.apply(ctx, grader)
		}
	}
	// Judges cost money, so they are asked last.
	for i, grader := range graders {
		f := &findings[i]
		if judgeRequests[i] != nil {
			*f = c.askJudge(ctx, judgeRequests[i])
		}
		if e.Trace.Mute && f.Outcome != spec.Fail {
			f.Outcome = spec.Error
			f.Found = "no answer: the command printed nothing and changed no file"
		}
		f.Grader = e.Hide(grader.Name)
		f.Hash = grader.Hash()
		if f.Outcome == spec.Fail {
			f.Step = cmp.Or(f.Step, f.Culprit)
		}
		f.Clues = spec.Clues{}
		f.Weight = grader.Weight
		f.Indicator = grader.Indicator
		f.Wanted = e.Hide(f.Wanted)
		f.Found = e.Hide(f.Found)
	}
	return findings
}

// Outcome combines a trial's findings. The trial fails if the agent did not complete, or if any grader failed.
// Otherwise an Error or a Soft finding keeps the trial from passing. Indicators do not count.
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

// A check applies graders to the evidence of one trial, or to one saved conversation.
type check struct {
	*Grader
	Evidence
	// isLog means that the evidence is only the trace of a saved conversation.
	isLog bool
	// isRule means that the graders are rule graders, and not a case's own.
	isRule bool

	// Many graders need these, so each is worked out once, on first use.
	calls     func() []*trace.Call
	fileCalls func() []fileCall
	allAdded  func() []addedFile
	stream    func() (text, unseen string)
}

func (g *Grader) newCheck(e Evidence) check {
	c := check{Grader: g, Evidence: e}
	c.calls = sync.OnceValue(e.Trace.Calls)
	c.fileCalls = sync.OnceValue(func() []fileCall { return fileCalls(c.calls()) })
	c.allAdded = sync.OnceValue(func() []addedFile { return addedInTrial(e.Changes) })
	c.stream = sync.OnceValues(func() (string, string) { return streamJSON(e.Trace) })
	return c
}

// apply returns the finding of any grader that needs no judge.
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

// find counts the matches of a pattern in text, up to limit, and returns the first match.
func (g *Grader) find(expr, flags, text string, limit int) (n int, first pattern.Match, err error) {
	key := [2]string{expr, flags}
	cached, _ := g.patterns.Load(key)
	p, ok := cached.(*pattern.Pattern)
	if !ok {
		if p, err = pattern.Compile(expr, flags); err != nil {
			return 0, first, err
		}
		g.patterns.Store(key, p)
	}
	return p.Locate(text, limit)
}

func passIf(ok bool) spec.Outcome {
	if ok {
		return spec.Pass
	}
	return spec.Fail
}

// gradeCount grades a count of n against the wanted range. unseen, unless it is "", says why the true count
// may be higher. The finding is then Soft, unless a higher count could not change it.
func gradeCount(wanted, found string, want spec.Range, n int, unseen string) spec.Finding {
	settled := want.Max < 0 && n >= want.Min || want.Max >= 0 && n > want.Max
	if unseen != "" && !settled {
		return spec.Finding{Outcome: spec.Soft, Wanted: wanted, Found: found + ", but " + unseen}
	}
	return spec.Finding{Outcome: passIf(want.Holds(n)), Wanted: wanted, Found: found}
}

// unstored is the finding of a grader that needs something which the run did not store.
func unstored(wanted, why string) spec.Finding {
	return spec.Finding{Outcome: spec.Soft, Wanted: wanted, Found: "nothing, since " + why, Unstored: true}
}

// redacted reports whether a secret was removed from text when the trial was stored.
func (c check) redacted(text string) bool { return c.Stored && strings.Contains(text, redact.Mark) }

var errRedacted = errors.New("a secret was removed from what it searches")

// errorFinding is the finding of a grader that could not do its work.
func errorFinding(wanted string, err error) spec.Finding {
	if errors.Is(err, errRedacted) {
		return unstored(wanted, err.Error())
	}
	return spec.Finding{Outcome: spec.Error, Wanted: wanted, Found: err.Error()}
}

func describeRange(r spec.Range, one, many string) string {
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
