// Package custom drives a user's own command as a harness.
package custom

import (
	"context"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// New returns a harness that runs command with the prompt on standard input. The command's paths are relative to dir.
// The command prints the same stream as the harness like or, if like is nil, its reply as plain text.
// It is assumed to send all the files of loading with its first request.
func New(name, dir string, command []string, like *harness.Harness, loading instruction.Loading) *harness.Harness {
	args := process.Resolve(dir, command)
	stream := ""
	if like != nil {
		stream = like.Name
	}
	loading.Eager = true
	loading.Strips = false
	loading.Plugins = false
	h := &harness.Harness{
		Name:    name,
		Program: args[0],
		Loading: loading,
		Version: func(_ context.Context, path string) (string, error) {
			return harness.Fingerprint(path, stream, command, args)
		},
		NewParser: func(harness.Launch) harness.Parser { return &textParser{} },
		Invoke: func(l harness.Launch) (harness.Invocation, error) {
			env := workspace.Env{"KEEPCUT_MODEL": l.Model, "KEEPCUT_SYSTEM_PROMPT": l.Stage.SystemPrompt}.Pick("KEEPCUT_*")
			if l.Rehearsal != "" {
				env = env.With(workspace.Env{
					"KEEPCUT_REHEARSAL_URL":  l.Rehearsal,
					"ANTHROPIC_BASE_URL":     l.Rehearsal,
					"ANTHROPIC_API_KEY":      harness.DummyKey,
					"OPENAI_BASE_URL":        l.Rehearsal + "/v1",
					"OPENAI_API_KEY":         harness.DummyKey,
					"GOOGLE_GEMINI_BASE_URL": l.Rehearsal,
					"GEMINI_API_KEY":         harness.DummyKey,
				})
			}
			return harness.Invocation{Args: slices.Concat(args[1:], l.Agent.Args), Env: env, Stdin: l.Stage.Prompt}, nil
		},
	}
	if like != nil {
		h.ProjectFiles = like.ProjectFiles
		h.SettingsFiles = like.SettingsFiles
		h.NewParser = func(l harness.Launch) harness.Parser { return modelCheck{like.NewParser(l), l.Model} }
		h.Translate = like.Translate
		h.Keys = like.Keys
		h.Endpoint = like.Endpoint
		h.FileVariables = like.FileVariables
		h.Priced = like.Priced
	}
	return h
}

// modelCheck catches a command that ignores KEEPCUT_MODEL. Its stream then names the wrong model from the start.
type modelCheck struct {
	harness.Parser
	asked string
}

func (p modelCheck) End(exit harness.Exit) trace.Trace {
	t := p.Parser.End(exit)
	if harness.OtherModel(p.asked, t.Model) {
		harness.MarkSwapped(&t, p.asked, t.Model)
	}
	return t
}

// Stderr passes a line on to a parser that reads standard error.
func (p modelCheck) Stderr(line []byte) bool {
	reader, ok := p.Parser.(harness.StderrParser)
	return !ok || reader.Stderr(line)
}

// textParser takes all of the output as the reply.
type textParser struct{ reply strings.Builder }

// AllowSilence makes textParser a harness.SilentParser: a user's command may edit files and print nothing.
func (p *textParser) AllowSilence() {}

func (p *textParser) Line(line []byte) bool {
	p.reply.Write(line)
	p.reply.WriteByte('\n')
	return true
}

func (p *textParser) End(exit harness.Exit) trace.Trace {
	t := trace.Trace{Reply: strings.TrimSpace(p.reply.String())}
	t.Miss(trace.Gap{Reason: "a text stream shows no tool calls"})
	if t.Reply != "" {
		t.Say(trace.Text, t.Reply)
	}
	t.End = trace.Completed
	if exit.TimedOut || exit.Code != 0 {
		harness.Unfinished(&t, exit, false)
	}
	if t.End == trace.NoAnswer {
		t.End = trace.Silent
		t.Message = "ran out of time without printing anything"
	}
	return t
}
