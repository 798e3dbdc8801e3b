// Package guard decides which shell commands to refuse, and which hints to add to their results. A hint is a line of advice for the
// agent, added when a result matches a pattern. A command is judged by the user's rules, then by the built-in rules for Nushell,
// and last by the checker, which is a program of the user's.
//
// The guard is used twice: by a hook while a trial runs, and by package measure after the trial.
package guard

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/guard/nushell"
	"github.com/keepcut/keepcut/internal/spec"
)

// These harmless commands prove that a guard is installed. Canary is always refused, after the checker has been asked about it.
// The output of HintCanary always gets a hint.
const (
	Canary     = "echo keepcut-canary-refuse"
	HintCanary = "echo " + HintCanaryOutput
	CanaryID   = "canary"

	HintCanaryOutput = "keepcut-canary-hint"
)

// A Place is where a guard's programs run.
type Place struct {
	// Project is the folder that the checker's path is relative to. Dir is the workspace.
	Project, Dir string
	// Env is nil for the environment of this process.
	Env []string
	// Run, if set, runs the checker in a trial's sandbox. A hook leaves Run nil, since a hook already runs in the sandbox.
	Run func(context.Context, process.Command) (process.Exit, error) `json:"-"`
}

// A Guard reads and judges the commands of one shell.
type Guard struct {
	rules    spec.Guard
	language string
	place    Place
}

// New returns the guard of a shell. If no guard is configured for the shell, the result allows every command.
func New(s spec.Shell, place Place) *Guard {
	g := &Guard{language: s.Language, place: place}
	if s.Guard != nil {
		g.rules = *s.Guard
	}
	return g
}

// A Verdict is the decision on one command. ID names the rule that refuses the command, and is "" if the command is allowed.
type Verdict struct {
	ID, Message string
	// Shell names the other shell that the command hands its work to, if ID is "handoff". For `bash -c make` it is "bash".
	Shell string
}

// Banner returns what the agent is told.
func (v Verdict) Banner() string { return banner.Refusal(v.ID, v.Message) }

// A Line is a command line that has been parsed.
type Line struct {
	shell.Script
	text string
	// objection is what Nushell's rules found wrong with the line, or nil.
	objection *nushell.Objection
}

// Parse reads a command line in the shell's language. It never runs the command.
func (g *Guard) Parse(ctx context.Context, command string) (Line, error) {
	if g.language != spec.Nushell {
		return Line{Script: shell.Parse(command), text: command}, nil
	}
	reading, err := nushell.Parser{Env: g.place.Env, Dir: g.place.Dir}.Read(ctx, command)
	line := Line{Script: reading.Script, text: command, objection: reading.Handoff}
	if line.objection == nil {
		line.objection = reading.Syntax
	}
	return line, err
}

// Check parses and judges a command line. An error means that the guard could not tell.
func (g *Guard) Check(ctx context.Context, command string) (Verdict, error) {
	line, err := g.Parse(ctx, command)
	if err != nil {
		return Verdict{}, err
	}
	return g.Judge(ctx, line)
}

// Judge returns the first objection to a line.
func (g *Guard) Judge(ctx context.Context, line Line) (Verdict, error) {
	if line.text != Canary && line.text != HintCanary {
		return g.firstObjection(ctx, line)
	}
	// A canary skips the user's rules, which may forbid echo. The checker is still asked, so that a broken checker shows.
	if _, err := g.askChecker(ctx, line.text); err != nil {
		return Verdict{}, err
	}
	if line.text == HintCanary {
		return Verdict{}, nil
	}
	return Verdict{ID: CanaryID, Message: "The guard is installed."}, nil
}

func (g *Guard) firstObjection(ctx context.Context, line Line) (Verdict, error) {
	for _, rule := range g.rules.Rules {
		broken, err := breaks(line.Script, rule)
		if err != nil {
			return Verdict{}, err
		}
		if broken {
			return Verdict{ID: rule.ID, Message: rule.Message}, nil
		}
	}
	if o := line.objection; g.rules.Nushell && o != nil {
		return Verdict{ID: o.ID, Message: o.Message, Shell: o.Shell}, nil
	}
	return g.askChecker(ctx, line.text)
}

// breaks reports whether a script meets every condition of a rule.
func breaks(s shell.Script, r spec.Rule) (bool, error) {
	if r.SleepOver != nil && s.LongestSleep() <= *r.SleepOver {
		return false, nil
	}
	if r.Blocking != nil && !slices.ContainsFunc(s.Blocking(), func(kind string) bool { return slices.Contains(r.Blocking, kind) }) {
		return false, nil
	}
	// The remaining conditions are about one command, so one command of the script must meet them all.
	if len(r.Programs)+len(r.Args)+len(r.ArgsMatch) == 0 {
		return true, nil
	}
	for _, c := range s.Commands {
		programMatches := r.Programs == nil ||
			slices.ContainsFunc(r.Programs, func(glob string) bool { return matches(strings.ToLower(glob), c.Program()) })
		noArgMatches := func(glob string) bool {
			return !slices.ContainsFunc(c.Args(), func(arg string) bool { return matches(glob, arg) })
		}
		if !programMatches || slices.ContainsFunc(r.Args, noArgMatches) {
			continue
		}
		if found, err := search(r.ArgsMatch, "", strings.Join(c.Args(), " ")); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// matches reports whether text matches a glob. A * matches slashes too, since an argument need not be a path.
func matches(glob, text string) bool {
	hideSlashes := strings.NewReplacer("/", "\x00").Replace   // the * of path.Match stops at a slash
	ok, _ := path.Match(hideSlashes(glob), hideSlashes(text)) // the configuration has checked the glob
	return ok
}

// search reports whether a JavaScript regular expression matches text. An empty expression matches any text.
func search(expr, flags, text string) (bool, error) {
	p, err := pattern.Compile(expr, flags)
	if err != nil {
		return false, err
	}
	return p.Match(text)
}

// HasHints reports whether a result can get a hint.
func (g *Guard) HasHints() bool { return g.rules.Nushell || len(g.rules.Hints) > 0 }

// Hints returns a line for each hint whose pattern matches a result, unless the result already shows that hint.
func (g *Guard) Hints(result string) (string, error) {
	marks := banner.Read(result)
	if marks.Refused || !g.HasHints() {
		return "", nil
	}
	hints := append([]spec.Hint{{ID: CanaryID, Pattern: "^" + HintCanaryOutput + "$", Message: "Hints are installed."}}, g.rules.Hints...)
	if g.rules.Nushell {
		for _, h := range nushell.Hints() {
			hints = append(hints, spec.Hint{ID: h.ID, Pattern: h.Pattern, Message: h.Message})
		}
	}
	var lines []string
	result = banner.Strip(result)
	for _, h := range hints {
		found, err := search(h.Pattern, "m", result)
		if err != nil {
			return "", err
		}
		if found && !slices.Contains(marks.Hints, h.ID) {
			lines = append(lines, banner.Hint(h.ID, h.Message))
			marks.Hints = append(marks.Hints, h.ID)
		}
	}
	return strings.Join(lines, "\n"), nil
}
