// Package builtin is the harness called "scripted": it plays a case's script
// with no CLI installed. Its tools are real, and its model is the script.
package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/scripted"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Name is what the harness is called.
const Name = "scripted"

// New returns the harness. Its model receives the files of loading, all at once.
func New(loading instruction.Loading) *harness.Harness {
	loading.Eager = true
	loading.Plugins = false
	return &harness.Harness{Name: Name, Loading: loading, Play: play}
}

func play(ctx context.Context, l harness.Launch, tools harness.Tools) trace.Trace {
	var opening strings.Builder
	for _, p := range l.Files.Paths() {
		opening.Write(l.Files[p].Data)
		opening.WriteByte('\n')
	}
	opening.WriteString(l.Stage.SystemPrompt + "\n" + l.Stage.Prompt)
	turns := []string{opening.String()}
	size := opening.Len()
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
			t.End, t.Message, t.ResetsAt = trace.UsageLimit, "scripted usage limit", time.Now().Add(2*time.Second).UTC()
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
		t.Usage.Add(
			trace.Usage{Input: scripted.Tokens(size), First: scripted.Tokens(size), Output: 1 + scripted.Tokens(len(move.Say)+len(move.Input))},
		)
		t.Reply = move.Say
		if move.Say != "" {
			t.Say(trace.Text, move.Say)
		}
		if move.Tool == "" {
			t.End = trace.Completed
			return t
		}
		call := t.Add(trace.Call{ID: "call-" + strconv.Itoa(t.Turns), Tool: move.Tool, Input: scripted.Anchor(move.Input, l.Work)})
		call.Result = guarded(ctx, l, tools, call)
		turns = append(turns, call.Result.Text)
		size = size + len(call.Input) + len(call.Result.Text)
	}
}

type toolInput struct {
	Command, Content, Skill string
	Path                    string `json:"file_path"`
	Old                     string `json:"old_string"`
	New                     string `json:"new_string"`
}

// guarded is use, with the guard around a shell call.
func guarded(ctx context.Context, l harness.Launch, tools harness.Tools, call *trace.Call) *trace.Result {
	if tools.Before == nil || call.Tool != trace.Bash && call.Tool != l.Shell.Tool {
		return use(ctx, l, tools, call)
	}
	var in toolInput
	_ = json.Unmarshal(call.Input, &in) // use reports it
	seen := harness.HookCall{ID: call.ID, Command: in.Command}
	if reason := tools.Before(ctx, seen); reason != "" {
		return &trace.Result{Status: trace.Refused, Text: reason}
	}
	result := use(ctx, l, tools, call)
	seen.Result = result.Text
	if hints := tools.After(ctx, seen); hints != "" {
		result.Text = strings.TrimSuffix(result.Text, "\n") + "\n" + hints
	}
	return result
}

func use(ctx context.Context, l harness.Launch, tools harness.Tools, call *trace.Call) *trace.Result {
	if tools.Mock != nil {
		if result := tools.Mock(ctx, call.Tool, call.Input); result != nil {
			return result
		}
	}
	var in toolInput
	err := json.Unmarshal(call.Input, &in)
	result := &trace.Result{Status: trace.OK}
	if rel, relErr := filepath.Rel(l.Work, in.Path); relErr == nil {
		in.Path = rel
	}
	switch {
	case err != nil:
	case call.Tool == trace.Bash, call.Tool == l.Shell.Tool: // it starts no server, and so stands in for that one
		if l.Shell.Language == spec.Nushell {
			in.Command = shell.Quote("nu", "--no-config-file", "-c", in.Command)
		}
		var ran workspace.ShellResult
		ran, err = tools.Shell(ctx, in.Command)
		if ran.Code != 0 {
			result.Status = trace.Failed
		}
		result.Text = ran.Output
		result.Exit = &ran.Code
	case call.Tool == trace.Read:
		var data []byte
		data, err = read(l, tools, in.Path)
		result.Text = string(data)
	case call.Tool == trace.Write:
		err = workspace.WriteFile(tools.Root, in.Path, spec.File{Data: []byte(in.Content)})
	case call.Tool == trace.Edit:
		err = edit(tools, in)
	case call.Tool == trace.Skill:
		err = fmt.Errorf("unknown skill %q", in.Skill)
		for p, f := range l.Files {
			if strings.HasSuffix(p, "/"+in.Skill+"/SKILL.md") {
				result.Text, err = string(f.Data), nil
			}
		}
	default:
		return &trace.Result{Status: trace.Refused, Text: "the scripted harness has no tool " + call.Tool}
	}
	if err != nil {
		return &trace.Result{Status: trace.Failed, Text: err.Error()}
	}
	return result
}

// read reads a file, by its path from the workspace, there or in a folder beside it.
func read(l harness.Launch, tools harness.Tools, path string) ([]byte, error) {
	for _, dir := range l.ReadDirs {
		if rel, err := filepath.Rel(dir, filepath.Join(l.Work, path)); err == nil && filepath.IsLocal(rel) {
			return fs.ReadFile(os.DirFS(dir), filepath.ToSlash(rel))
		}
	}
	return tools.Root.ReadFile(path)
}

func edit(tools harness.Tools, in toolInput) error {
	data, err := tools.Root.ReadFile(in.Path)
	if err != nil {
		return err
	}
	if strings.Count(string(data), in.Old) != 1 {
		return errors.New("old_string must occur exactly once in the file")
	}
	return tools.Root.WriteFile(in.Path, []byte(strings.Replace(string(data), in.Old, in.New, 1)), 0o644)
}
