// Package builtin is the harness called "scripted": it plays a case's script
// with no CLI installed. Its tools are real, and its model is the script.
package builtin

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Name is what the harness is called.
const Name = "scripted"

// New returns the harness. Its model receives all the files of loading with the first request.
func New(loading instruction.Loading) *harness.Harness {
	loading.Eager = true
	loading.Plugins = false
	return &harness.Harness{Name: Name, Loading: loading, Play: play}
}

// firstRequest returns the text that the model is sent first: the instructions and the prompts.
func firstRequest(l harness.Launch) string {
	var text strings.Builder
	for _, path := range l.Files.Paths() {
		text.Write(l.Files[path].Data)
		text.WriteByte('\n')
	}
	text.WriteString(l.Stage.SystemPrompt + "\n" + l.Stage.Prompt)
	return text.String()
}

// play follows the script, one move a turn, until the script answers without calling a tool.
func play(ctx context.Context, l harness.Launch, tools harness.Tools) trace.Trace {
	turns := []string{firstRequest(l)}
	contextBytes := len(turns[0])
	var t trace.Trace
	t.Model = Name
	t.Cost = new(0.0)
	t.Usage = &trace.Usage{}
	for {
		move := scripted.Next(l.Stage.Script, l.Seed, turns)
		if move.Wait > 0 {
			select {
			case <-time.After(move.Wait):
			case <-ctx.Done():
			}
		}
		switch {
		case ctx.Err() != nil:
			harness.Unfinished(&t, harness.Exit{TimedOut: true}, false)
			return t
		case move.Fault == spec.FaultUsageLimit:
			t.End = trace.UsageLimit
			t.Message = "scripted usage limit"
			t.ResetsAt = time.Now().Add(2 * time.Second).UTC()
			return t
		case move.Fault != "":
			status, _ := strconv.Atoi(move.Fault)
			t.End = trace.EndOfStatus(status)
			t.Message = "scripted failure " + move.Fault
			return t
		case t.Turns == l.Stage.MaxTurns && t.Turns > 0:
			t.End = trace.MaxTurns
			t.Message = fmt.Sprintf("reached the limit of %d turns", t.Turns)
			return t
		}
		t.Turns++
		inputTokens := scripted.Tokens(contextBytes)
		outputTokens := 1 + scripted.Tokens(len(move.Say)+len(move.Input))
		t.Usage.Add(trace.Usage{Input: inputTokens, First: inputTokens, Output: outputTokens})
		t.Reply = move.Say
		if move.Say != "" {
			t.Say(trace.Text, move.Say)
		}
		if move.Tool == "" {
			t.End = trace.Completed
			return t
		}
		call := t.Add(trace.Call{ID: "call-" + strconv.Itoa(t.Turns), Tool: move.Tool, Input: scripted.Anchor(move.Input, l.Work)})
		call.Result = runGuarded(ctx, l, tools, call)
		turns = append(turns, call.Result.Text)
		contextBytes += len(call.Input) + len(call.Result.Text)
	}
}
