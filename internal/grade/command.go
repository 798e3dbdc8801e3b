package grade

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
)

// CommandTimeout limits a command grader that sets no limit of its own.
const CommandTimeout = 2 * time.Minute

// TimedOut starts the finding of a command grader that ran past its limit.
const TimedOut = "timed out"

func (c check) command(ctx context.Context, g spec.Command) spec.Finding {
	wanted := "exit code 0 from: " + g.Run
	if c.Stored {
		return unstored(wanted, "a command needs the whole workspace, which is not stored")
	}
	for _, path := range g.Files.Paths() {
		if err := c.Write(path, g.Files[path]); err != nil { // the agent has put something in the way
			return spec.Finding{Outcome: spec.Fail, Wanted: wanted, Found: "no place for the grader's file: " + err.Error()}
		}
	}
	limit := cmp.Or(g.Timeout, CommandTimeout)
	ran, err := c.Shell(ctx, g.Run, limit)
	if err != nil {
		return errorFinding(wanted, err)
	}
	// A timeout is a failure and not an error: the agent's work made the command hang.
	f := spec.Finding{Outcome: passIf(ran.Code == 0 && !ran.TimedOut), Wanted: wanted, Found: fmt.Sprintf("exit code %d", ran.Code)}
	if ran.TimedOut {
		f.Found = fmt.Sprintf("%s after %s (the grader's timeout sets this limit)", TimedOut, limit)
	}
	if ran.Output != "" {
		f.Found += ": " + c.tail(ran.Output)
	}
	// A pass proves nothing if a folder is unreadable: `! grep -r WORD .` succeeds when grep cannot read the files.
	if why := unreadableFolder(c.Changes); why != "" && f.Outcome == spec.Pass {
		f.Outcome = spec.Soft
		f.Found += ", but " + why
	}
	return f
}
