package claude

import (
	"cmp"
	"encoding/json"
	"strconv"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// describe tells the transcript where and when an event happened. A subagent's events have the id of the main session.
func (r *logReader) describe(e *logEvent) {
	session := harness.Session{ID: cmp.Or(e.SavedSession, e.Session), Folder: e.Folder, Version: e.Version, RecordsSlashCommands: true}
	if e.Branch != "HEAD" {
		session.Branch = e.Branch
	}
	r.transcript.Session(session)
	r.transcript.At(harness.LogTime(e.Time))
}

// reply tells the transcript of a reply's usage and text. Each block of a reply is an event, and repeats the usage.
func (r *logReader) reply(e *logEvent, blocks []logBlock) {
	message := e.Message
	if message.Model == syntheticModel {
		return
	}
	bySubagent := e.parent() != ""
	r.transcript.Request(trace.Request{
		ID:             cmp.Or(message.ID, e.UUID),
		Model:          message.Model,
		Usage:          message.Usage.tokens(),
		HourCacheWrite: message.Usage.CacheWrites.Hour,
		Subagent:       bySubagent,
	})
	for i, block := range blocks {
		if block.Type == "text" && !bySubagent {
			r.transcript.Said(message.ID+e.UUID+strconv.Itoa(i), block.Text)
		}
	}
}

// relayed reads a subagent's event from the progress of the call that started it. Early 2.1 versions write these,
// and they are the only record of the subagent if its own file was not kept.
func (r *logReader) relayed(e *logEvent) error {
	inner := e.Progress.Event
	if r.transcript == nil || e.Progress.Type != "agent_progress" || inner == nil {
		return nil
	}
	inner.Parent = cmp.Or(e.SavedParent, "subagent")
	return r.message(inner)
}

// slashCommand matches the start of the message that Claude Code writes when the user invokes a command or a skill.
var slashCommand = pattern.Lazy(`^"(?:<command-message>[^<]*</command-message>(?:\\n|\s)*)?<command-name>/?([^<]+)<`)

// prompt tells the transcript of the command that a user's message invokes, if any.
func (r *logReader) prompt(e *logEvent) {
	if match := slashCommand().FindSubmatch(e.Message.Content); match != nil {
		r.transcript.SlashCommand(string(match[1]))
	}
}

type loadedFile struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// instructions tells the transcript of the instruction files in an attachment.
func (r *logReader) instructions(e *logEvent, added attachment) {
	switch {
	case added.Type == "instructions" && e.parent() == "":
		r.transcript.Session(harness.Session{RecordsInstructions: true})
		for _, file := range added.Files {
			r.transcript.Loaded(trace.Loaded{Path: file.Path, Text: file.Content})
		}
	case added.Type == "nested_memory":
		var file loadedFile
		if harness.DecodeLog(added.Content, &file) {
			r.transcript.Loaded(trace.Loaded{Path: file.Path, Text: file.Content, OnDemand: true})
		}
	}
}

// currentCalls returns a call as today's CLI would make it. Older versions had other tools for the same work.
func currentCalls(call trace.Call) []trace.Call {
	switch call.Tool {
	case "Task":
		call.Tool = trace.Agent
	case "MultiEdit":
		return separateEdits(call)
	case trace.Skill:
		var input struct{ Skill, Command string }
		if json.Unmarshal(call.Input, &input) == nil && input.Skill == "" && input.Command != "" {
			call.Input = plainjson.Bytes(map[string]string{"skill": input.Command})
		}
	}
	return []trace.Call{call}
}

// separateEdits returns an Edit for each part of a MultiEdit.
func separateEdits(call trace.Call) []trace.Call {
	type edit struct {
		File string `json:"file_path"`
		Old  string `json:"old_string"`
		New  string `json:"new_string"`
	}
	var input struct {
		File  string `json:"file_path"`
		Edits []edit `json:"edits"`
	}
	if json.Unmarshal(call.Input, &input) != nil || len(input.Edits) == 0 {
		return []trace.Call{call}
	}
	var calls []trace.Call
	for _, part := range input.Edits {
		part.File = input.File
		calls = append(calls, trace.Call{ID: call.ID, Tool: trace.Edit, Input: plainjson.Bytes(part), Parent: call.Parent})
	}
	return calls
}
