package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

// findLogs returns all the user's rollout files. Only a file's first line says in which folder the conversation was.
func findLogs(host workspace.Env, _ []string) []string {
	home := cmp.Or(host["CODEX_HOME"], filepath.Join(host["HOME"], stateDir))
	return harness.FindFiles(home, "{sessions,archived_sessions}/**/rollout-*.{jsonl,jsonl.zst}")
}

// A thread is what a rollout file has said of itself so far.
type thread struct {
	id, folder, model string
	subagent          bool
	// recordsUsage means that the file has a token_usage_record for each reply, so that its token_count events only repeat those.
	recordsUsage bool
}

// describe tells the transcript all that a record says, apart from calls and results.
func (s *savedLog) describe(kind string, p *payload) {
	switch {
	case kind == "session_meta" && s.thread.id == "": // a fork goes on with a copy of its parent's file
		s.describeSession(p)
	case kind == "turn_context":
		s.thread.model = cmp.Or(p.Model, s.thread.model)
		s.thread.folder = cmp.Or(p.Cwd, s.thread.folder)
	case kind == "token_usage_record":
		s.thread.recordsUsage = true
		s.request(p.Response, p.Model, p.Usage)
	case p.Type == "token_count" && !s.thread.recordsUsage && p.Info.Last != usage{}:
		s.request(fmt.Sprint(p.Info.Total), "", p.Info.Last) // the event is repeated, and the total tells the replies apart
	case p.Type == "message" && !s.thread.subagent:
		s.message(p)
	case p.Type == "item_completed":
		for _, subagent := range append(p.Item.Receivers, p.Item.Agent) {
			s.transcript.Delegated(p.Item.ID, subagent)
		}
	}
}

func (s *savedLog) describeSession(p *payload) {
	var source struct {
		Subagent struct {
			Spawn struct {
				Parent string `json:"parent_thread_id"`
			} `json:"thread_spawn"`
		}
	}
	_ = json.Unmarshal(p.Source, &source) // the source of a main thread is a word
	parent := cmp.Or(p.Parent, source.Subagent.Spawn.Parent)
	missShellTools(s.transcript.Miss)
	s.thread = thread{id: p.ID, folder: p.Cwd, subagent: parent != ""}
	s.transcript.Session(harness.Session{
		ID:      p.ID,
		Parent:  cmp.Or(parent, p.ForkedFrom),
		Folder:  p.Cwd,
		Branch:  p.Git.Branch,
		Commit:  p.Git.Commit,
		Version: p.Version,
	})
}

func (s *savedLog) request(id, model string, used usage) {
	s.transcript.Request(trace.Request{ID: id, Model: cmp.Or(model, s.thread.model), Usage: used.disjoint(), Subagent: s.thread.subagent})
}

// instructionsMessage matches the message that holds the text of all the AGENTS.md files, in today's form and in an older one.
var instructionsMessage = pattern.Lazy(
	`(?s)(?:^|\n)(?:# AGENTS\.md instructions[^\n]*\s+<INSTRUCTIONS>|<user_instructions>)\s*(.*?)\s*</(?:INSTRUCTIONS|user_instructions)>`,
)

func (s *savedLog) message(p *payload) {
	content := string(p.Content)
	if p.Role == "assistant" {
		s.transcript.Said(cmp.Or(p.ID, content), content)
	}
	if p.Role != "user" {
		return
	}
	if match := instructionsMessage().FindStringSubmatch(content); match != nil {
		s.transcript.Session(harness.Session{RecordsInstructions: true})
		s.transcript.Loaded(trace.Loaded{Text: match[1]})
	}
}

// arguments gives the transcript a call, and a Skill call for each skill whose file it prints.
func (s *savedLog) arguments(id string, calls []trace.Call) {
	calls = append(calls, skillCalls(&calls[0])...)
	if s.thread.subagent {
		for i := range calls {
			calls[i].Parent = s.thread.id
		}
	}
	s.transcript.Arguments(id, calls...)
}
