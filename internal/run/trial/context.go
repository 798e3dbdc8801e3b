package trial

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/mock"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// addContext gives a launch the case's folders and history, in words where the harness has no better way.
func (a *attempt) addContext(l *harness.Launch) error {
	for _, name := range slices.Sorted(maps.Keys(l.Beside)) {
		dir := filepath.Join(l.Setup, "beside", name)
		if err := workspace.WriteTree(dir, l.Beside[name]); err != nil {
			return err
		}
		if len(l.Beside[name]) > 0 {
			l.ReadDirs = append(l.ReadDirs, dir)
		}
	}
	if len(l.ReadDirs) > 0 && !a.harness.AddsDirs {
		l.Stage.SystemPrompt = strings.TrimSpace(
			l.Stage.SystemPrompt + "\n\nYou may also read, but not change, these folders:\n" + strings.Join(l.ReadDirs, "\n"),
		)
	}
	if l.Stage.History != "" && !a.harness.Resumes {
		l.Stage.Prompt = "The conversation so far:\n\n" + transcript(l.Stage.History) + "The user now says:\n\n" + l.Stage.Prompt
	}
	return nil
}

// blocks are the content of a message, which may be written as one string.
type blocks []struct {
	Type, Text, Name string
	Input            json.RawMessage
	Content          blocks
}

func (b *blocks) UnmarshalJSON(data []byte) error {
	if strings.HasPrefix(string(data), `"`) {
		data = fmt.Appendf(nil, `[{"type":"text","text":%s}]`, data)
	}
	type plain blocks
	return json.Unmarshal(data, (*plain)(b))
}

// transcript returns a history's main conversation as plain text.
func transcript(history string) string {
	var out strings.Builder
	for line := range strings.Lines(history) {
		var e struct {
			Type        string
			IsSidechain bool
			Parent      string `json:"parent_tool_use_id"`
			Message     struct{ Content blocks }
		}
		if !harness.Decode([]byte(strings.TrimSpace(line)), &e) || e.Type != "user" && e.Type != "assistant" || e.IsSidechain || e.Parent != "" {
			continue
		}
		for _, b := range e.Message.Content {
			switch b.Type {
			case "text":
				fmt.Fprintf(&out, "[%s]\n%s\n\n", e.Type, b.Text)
			case "tool_use":
				fmt.Fprintf(&out, "[assistant calls %s]\n%s\n\n", b.Name, b.Input)
			case "tool_result":
				out.WriteString("[result]\n")
				for _, part := range b.Content {
					out.WriteString(part.Text + "\n")
				}
				out.WriteString("\n")
			}
		}
	}
	return out.String()
}

// afterHistory returns a function that corrects a script's move in a resumed
// conversation: the replies in the first request are the history's, not the script's.
func afterHistory(s spec.Spec) func(scripted.Request, spec.Move) spec.Move {
	var once sync.Once
	var opening int
	return func(r scripted.Request, move spec.Move) spec.Move {
		if len(r.Tools) == 0 {
			return move
		}
		once.Do(func() { opening = len(r.Turns) })
		if opening < 2 || len(r.Turns) < opening { // no reply in the history, or a subagent
			return move
		}
		return scripted.Next(s.Stage.Script, s.Seed, append([]string{strings.Join(r.Turns[:opening], "\n")}, r.Turns[opening:]...))
	}
}

// mocks returns the trial's mocks, which call stop to end the agent.
func (a *attempt) mocks(stop func()) *mock.Set {
	return &mock.Set{
		Mocks:    a.spec.Mocks,
		MaxTurns: a.spec.Stage.MaxTurns,
		Stop:     stop,
		Ask: func(ctx context.Context, q spec.Question) (string, error) {
			answer, err := a.askWithin(ctx, a.spec.JudgeCap, q)
			return answer.Text, err
		},
	}
}

// bypassProxy keeps calls of mocks, which are on loopback, away from the user's proxy.
func bypassProxy(env workspace.Env) {
	if len(env.Pick("HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy")) == 0 {
		return
	}
	hosts := env["no_proxy"]
	if hosts == "" {
		hosts = env["NO_PROXY"]
	}
	if hosts != "*" {
		hosts = strings.TrimPrefix(hosts+",127.0.0.1", ",")
	}
	env["NO_PROXY"] = hosts
	env["no_proxy"] = hosts
}
