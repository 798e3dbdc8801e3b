package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// toolInput has the input fields of all the tools.
type toolInput struct {
	Command, Content, Skill string
	Path                    string `json:"file_path"`
	Old                     string `json:"old_string"`
	New                     string `json:"new_string"`
}

// runGuarded is runTool, with the guard's hooks around a shell call.
func runGuarded(ctx context.Context, l harness.Launch, tools harness.Tools, call *trace.Call) *trace.Result {
	isShell := call.Tool == trace.Bash || call.Tool == l.Shell.Tool
	if tools.Before == nil || !isShell {
		return runTool(ctx, l, tools, call)
	}
	var in toolInput
	_ = json.Unmarshal(call.Input, &in) // runTool reports bad input
	seen := harness.HookCall{ID: call.ID, Command: in.Command}
	if reason := tools.Before(ctx, seen); reason != "" {
		return &trace.Result{Status: trace.Refused, Text: reason}
	}
	result := runTool(ctx, l, tools, call)
	seen.Result = result.Text
	if hints := tools.After(ctx, seen); hints != "" {
		result.Text = strings.TrimSuffix(result.Text, "\n") + "\n" + hints
	}
	return result
}

// runTool carries out a call.
func runTool(ctx context.Context, l harness.Launch, tools harness.Tools, call *trace.Call) *trace.Result {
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
	case call.Tool == trace.Bash, call.Tool == l.Shell.Tool: // this harness starts no MCP server, so it plays the shell's tool itself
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

// read returns a file of the workspace or of l.ReadDirs. path is relative to the workspace.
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
