package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/keepcut/keepcut/internal/base/input"
)

// An entry is a line of the log: what a hook did before a call, or after it.
type entry struct {
	After   bool   `json:"after,omitempty"`
	ID      string `json:"id,omitempty"`
	Command string `json:"command"`
	// Rule is the rule that refused the command. Shell is the shell that the command tried to hand off to.
	Rule  string `json:"rule,omitempty"`
	Shell string `json:"shell,omitempty"`
	// Told is what the model was sent: a refusal before the call, hints after it.
	Told    string `json:"told,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// note appends an entry in one write, since the hooks of parallel calls overlap.
func (s Setup) note(e entry) error {
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(s.Log, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(append(line, '\n'))
	return errors.Join(err, f.Close())
}

// maxEntries bounds the log, which the agent can write too.
const maxEntries = 20_000

func (s Setup) entries() (all []entry, err error) {
	if _, err := os.Lstat(s.Log); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	data, err := input.ReadBytes(s.Log)
	if bytes.Count(data, []byte("\n")) > maxEntries {
		return nil, fmt.Errorf("it has more than the limit of %d lines", maxEntries)
	}
	for line := range bytes.Lines(data) {
		var e entry
		if json.Unmarshal(line, &e) == nil { // a hook that was killed may leave half a line
			all = append(all, e)
		}
	}
	return all, err
}
