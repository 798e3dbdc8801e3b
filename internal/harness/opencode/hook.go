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
	return fmt.Appendf(nil, "const guard = %s\n%s", plainjson.Bytes(struct {
		Before  []string `json:"before"`
		After   []string `json:"after"`
		Tools   []string `json:"tools"`
		Timeout int64    `json:"timeout"`
		Failed  string   `json:"failed"`
	}{l.Guard.Before, l.Guard.After, []string{cliName(trace.Bash), cliName(l.Shell.Tool)}, harness.HookTimeout.Milliseconds(), harness.GuardFailure}), guardSource)
}

// hook is the format of that plugin. An answer is the text itself.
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
