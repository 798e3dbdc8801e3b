package startup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"

	"github.com/keepcut/keepcut/internal/base/input"
)

// An entry is one line of a program's log. Concurrent runs of a hook share the log, so lines are only ever appended.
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

// note appends an entry to a log. Errors are ignored, because a failure to log must not stop the program.
func note(log, event, message string) {
	file, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	_ = json.NewEncoder(file).Encode(entry{event, message})
	_ = file.Close()
}

// A Report says whether a program started. The zero value means that nothing tried to start the program.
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
	// A hook that was launched but has no end in the log was still running when the CLI stopped it, and counts as started.
	case counts[started] > 0, counts[hookLaunched] > counts[failed]:
		return Report{Started: true}
	case counts[serverLaunched] > 0 && failure == "":
		return Report{Failure: "the CLI did not connect to it"}
	}
	return Report{Failure: failure}
}
