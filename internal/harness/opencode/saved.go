package opencode

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// SavedLog is the format of opencode export: one object with a session and its messages.
// A session in the database is read as such an object with no messages, followed by each message as an object of its own.
func SavedLog() harness.LogFormat {
	return harness.LogFormat{ToolName: cliName, Companions: []string{"**/*.db-{wal,shm}"}, Open: func(log harness.Log) harness.LogReader {
		reader := &savedLog{log: log}
		reader.transcript, _ = log.(harness.Transcript)
		return reader.read
	}}
}

// A savedObject is a session with its messages, or a message with its parts.
type savedObject struct {
	Info struct {
		ID, ParentID, Directory, Version string
		Role, ModelID                    string
		Time                             struct{ Created, Completed int64 }
	}
	Messages []savedObject
	Parts    []part
}

type savedLog struct {
	log        harness.Log
	transcript harness.Transcript // nil if only calls and results are wanted
	subagent   string             // the id of the session, if it is a subagent's
}

func (s *savedLog) read(line []byte) (bool, error) {
	var object savedObject
	if !harness.DecodeLog(line, &object) {
		return false, nil
	}
	info := object.Info
	if info.Role != "" {
		return true, s.message(&object)
	}
	if !strings.HasPrefix(info.ID, "ses_") {
		return false, nil
	}
	s.subagent = ""
	if info.ParentID != "" {
		s.subagent = info.ID
	}
	if s.transcript != nil {
		s.transcript.Session(harness.Session{ID: info.ID, Parent: info.ParentID, Folder: info.Directory, Version: info.Version})
	}
	for _, message := range object.Messages {
		err := s.message(&message)
		if err != nil {
			return true, err
		}
	}
	return true, nil
}

// message tells of a message's parts. A fork copies messages under new ids, so the ids here are made from a message's time.
func (s *savedLog) message(message *savedObject) error {
	info := message.Info
	if s.transcript != nil && info.Time.Created > 0 {
		s.transcript.At(time.UnixMilli(info.Time.Created))
	}
	if info.Role != "assistant" {
		return nil
	}
	for i, piece := range message.Parts {
		id := fmt.Sprintf("%d-%d-%d%s", info.Time.Created, info.Time.Completed, i, piece.CallID)
		if piece.Type == "tool" {
			err := logCall(s.log, id, piece)
			if err != nil {
				return err
			}
		}
		if s.transcript != nil {
			s.describe(id, info.ModelID, piece)
		}
	}
	return nil
}

// describe tells the transcript of a part of a reply.
func (s *savedLog) describe(id, model string, piece part) {
	switch piece.Type {
	case "text":
		if s.subagent == "" {
			s.transcript.Said(id, piece.Text)
		}
	case "step-finish":
		s.transcript.Request(trace.Request{ID: id, Model: model, Usage: piece.usage(), Subagent: s.subagent != ""})
	case "tool":
		s.describeCall(id, piece)
	}
}

func (s *savedLog) describeCall(id string, use part) {
	calls := convert(use.Tool, use.State.Input, nil, s.transcript.Miss)
	for i := range calls {
		calls[i].ID = cmp.Or(use.CallID, id)
		calls[i].Parent = s.subagent
	}
	s.transcript.Arguments(id, calls...)
	s.transcript.Delegated(use.CallID, use.State.Metadata.SessionID)
	for _, file := range use.State.Metadata.Loaded {
		s.transcript.Loaded(trace.Loaded{Path: file, OnDemand: true})
	}
}
