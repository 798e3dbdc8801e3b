package gemini

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// findLogs returns the user's chats in the projects that are in or below any of folders.
func findLogs(host workspace.Env, folders []string) []string {
	projects := filepath.Join(cmp.Or(host["GEMINI_CLI_HOME"], host["HOME"]), ".gemini", "tmp")
	var logs []string
	for _, file := range harness.FindFiles(projects, "*/chats/**/*.{json,jsonl}") {
		started := locate(file, folders).Folder
		for _, folder := range folders {
			if strings.HasPrefix(started, folder) {
				logs = append(logs, file)
				break
			}
		}
	}
	return logs
}

// locate reads a chat's place: PROJECT/chats/FILE, or PROJECT/chats/PARENT/FILE for a subagent. A file in PROJECT names
// the working directory. Older versions have no such file, and name PROJECT after a hash of the directory.
func locate(file string, folders []string) harness.Session {
	var session harness.Session
	chats := filepath.Dir(file)
	if filepath.Base(filepath.Dir(chats)) == "chats" {
		session.Parent = filepath.Base(chats)
		chats = filepath.Dir(chats)
	}
	project := filepath.Dir(chats)
	root, _ := input.ReadBytes(filepath.Join(project, ".project_root")) // a chat may have been copied without it
	session.Folder = strings.TrimSpace(string(root))
	for _, folder := range folders {
		if filepath.Base(project) == fmt.Sprintf("%x", sha256.Sum256([]byte(folder))) {
			session.Folder = folder
		}
	}
	return session
}

func (s *savedLog) describeChat(head *savedLine) {
	if head.Kind == "subagent" {
		s.subagent = head.SessionID
	}
	s.transcript.Session(harness.Session{ID: head.SessionID})
	s.transcript.At(harness.LogTime(head.StartTime))
}

// describeMessage tells the transcript all that a message says, apart from its calls.
func (s *savedLog) describeMessage(message *savedReply) {
	s.transcript.At(harness.LogTime(message.Timestamp))
	bySubagent := s.subagent != ""
	if message.Type == "gemini" {
		request := trace.Request{ID: message.ID, Model: message.Model, Subagent: bySubagent}
		if n := message.Tokens; n != nil {
			request.Usage = stats{Total: n.Total, Input: n.Input, Output: n.Output, Cached: n.Cached}.usage()
		}
		s.transcript.Request(request)
	}
	if bySubagent {
		return
	}
	text := message.rawText()
	if message.Type == "gemini" && tidied(text) != "" {
		s.transcript.Said(message.ID, tidied(text))
	}
	if message.Type == "user" && strings.HasPrefix(text, "<session_context>") {
		s.loaded(text, false)
	}
}

func (s *savedLog) describeCall(saved savedCall) {
	call := trace.Call{ID: saved.ID, Parent: s.subagent}
	call.Tool, call.Input = canonical(saved.Name, saved.Args, nil)
	switch {
	case saved.Name == "complete_task": // how a subagent replies
		return
	case saved.Name == "search_file_content": // an older name
		call.Tool = trace.Grep
	case call.Tool == trace.Read:
		call.Input = renamed(call.Input, "absolute_path", "file_path") // an older name
	}
	s.transcript.Arguments(saved.ID, call)
	if saved.AgentID != "" {
		s.transcript.Delegated(saved.ID, saved.AgentID)
	}
	_, discovered, _ := strings.Cut(joined(saved.Result), discoveredMark)
	s.loaded(discovered, true)
}

var contextFile = pattern.Lazy(`(?s)--- Context from: ([^\n]+) ---\n(.*?)\n--- End of Context from: `)

// loaded tells the transcript of the instruction files in a text that the CLI gave the model.
func (s *savedLog) loaded(text string, onDemand bool) {
	for _, match := range contextFile().FindAllStringSubmatch(text, -1) {
		s.transcript.Session(harness.Session{RecordsInstructions: !onDemand})
		s.transcript.Loaded(trace.Loaded{Path: match[1], Text: match[2], OnDemand: onDemand})
	}
}
