package codex

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
)

// sessions are the conversations that the CLI saves in a home, a file for each thread.
type sessions struct {
	home string
	// meter counts the files that make up the conversation.
	meter harness.Meter
	// following is the file that the replies method reads, offset is how far it has read, and count is the replies found so far.
	following string
	offset    int64
	count     int
}

// find returns the file of a thread, or "".
func (s *sessions) find(thread string) (found string) {
	if s.home == "" || thread == "" {
		return ""
	}
	_ = filepath.WalkDir(filepath.Join(s.home, stateDir, "sessions"), func(name string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(name, "-"+thread+".jsonl") {
			found = name
		}
		return nil // an unreadable folder is skipped
	})
	return found
}

// replies returns how often the model has replied in the main thread so far.
func (s *sessions) replies(thread string) int {
	if s.following == "" {
		s.following = s.find(thread)
	}
	data, _ := readRegular(s.following, s.offset) // the file may not exist yet, and End reports a file that is too large
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	s.offset += int64(len(data))
	for line := range bytes.Lines(data) {
		var r struct{ Type string }
		if harness.Decode(line, &r) && r.Type == "token_usage_record" {
			s.count++
		}
	}
	return s.count
}

// readRegular reads a file from an offset, if the file is regular and within the limits on output.
func readRegular(name string, offset int64) ([]byte, error) {
	return new(harness.Meter).ReadFile(name, offset)
}
