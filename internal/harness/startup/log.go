package startup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"

	"github.com/keepcut/keepcut/internal/base/input"
)

// An entry is a line of a program's log. A hook that runs twice at once shares its log, so lines are only appended.
type entry struct {
	Event   string `json:"event"`
	Message string `json:"message,omitempty"`
}

// The events of a log.
const (
	hookLaunched   = "hook launched"
	serverLaunched = "server launched"
	started        = "started"
	failed         = "failed"
)

// note appends to a log. An entry that is lost leaves the program unseen, and must not stop it.
func note(log, event, message string) {
	file, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	_ = json.NewEncoder(file).Encode(entry{event, message})
	_ = file.Close()
}

// A Report is what was seen of a program. The zero value means that nothing tried to start it.
type Report struct {
	Started bool
	// Failure says why a program that was launched never started.
	Failure string
}

// Read returns the report in a log.
func Read(log string) Report {
	data, _ := input.ReadBytes(log) // with no log, the program was never launched
	counts := map[string]int{}
	var failure string
	for line := range bytes.Lines(data) {
		var e entry
		if json.Unmarshal(line, &e) == nil {
			counts[e.Event]++
			failure = cmp.Or(failure, e.Message)
		}
	}
	switch {
	// A hook with no end in the log was still running when the CLI stopped it.
	case counts[started] > 0, counts[hookLaunched] > counts[failed]:
		return Report{Started: true}
	case counts[serverLaunched] > 0 && failure == "":
		return Report{Failure: "the CLI did not connect to it"}
	}
	return Report{Failure: failure}
}
