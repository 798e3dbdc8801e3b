package opencode

import (
	_ "embed" // for the plugin
	"fmt"

	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

//go:embed guard.js
var guardSource string

// guardPlugin returns the module that runs a launch's guard: the CLI's hooks are JavaScript.
func guardPlugin(l harness.Launch) []byte {
	settings := struct {
		Before  []string `json:"before"`
		After   []string `json:"after"`
		Tools   []string `json:"tools"`
		Timeout int64    `json:"timeout"`
		Failed  string   `json:"failed"`
	}{
		Before:  l.Guard.Before,
		After:   l.Guard.After,
		Tools:   []string{cliName(trace.Bash), cliName(l.Shell.Tool)},
		Timeout: harness.HookTimeout.Milliseconds(),
		Failed:  harness.GuardFailure,
	}
	return fmt.Appendf(nil, "const guard = %s\n%s", plainjson.Bytes(settings), guardSource)
}

// hook returns the format of the messages between the guard's plugin and keepcut. An answer is just the text.
func hook() *harness.Hook {
	answer := func(_ harness.HookCall, text string) any { return text }
	return &harness.Hook{Refuse: answer, Hint: answer, Read: func(input []byte) (harness.HookCall, error) {
		var in struct {
			ID, Command string
			Result      harness.ResultText
		}
		err := harness.DecodeHook(input, &in)
		return harness.HookCall{ID: in.ID, Command: in.Command, Result: string(in.Result)}, err
	}}
}
