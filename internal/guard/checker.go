package guard

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/guard/banner"
)

// A checker speaks the protocol of a PreToolUse hook, on every harness, so that
// the one which a team has deployed can be used as it is.

// CheckerTimeout limits the checker for one command.
const CheckerTimeout = 10 * time.Second

// checkerID is the id of a refusal whose reason names none.
const checkerID = "checker"

type question struct {
	Event string `json:"hook_event_name"`
	Tool  string `json:"tool_name"`
	Input struct {
		Command string `json:"command"`
	} `json:"tool_input"`
	Dir string `json:"cwd"`
}

type answer struct {
	Decision, Reason string
	Specific         struct {
		Decision string `json:"permissionDecision"`
		Reason   string `json:"permissionDecisionReason"`
	} `json:"hookSpecificOutput"`
}

// ask puts a command to the checker, if there is one. An error quotes all of its
// output, since a secret that is cut short can no longer be redacted.
func (g *Guard) ask(ctx context.Context, command string) (Verdict, error) {
	if len(g.rules.Checker) == 0 {
		return Verdict{}, nil
	}
	q := question{Event: "PreToolUse", Tool: "Bash", Dir: g.place.Dir}
	q.Input.Command = command
	var stdin bytes.Buffer
	encoder := plainjson.NewEncoder(&stdin) // a checker may search the JSON for 2>&1
	_ = encoder.Encode(q)                   // it is all text

	ctx, cancel := context.WithTimeout(ctx, CheckerTimeout)
	defer cancel()
	var stdout, stderr process.Tail
	run := g.place.Run
	if run == nil {
		run = runHere
	}
	exit, err := run(ctx, process.Command{
		Args:   process.Resolve(g.place.Project, g.rules.Checker),
		Dir:    g.place.Dir,
		Env:    g.place.Env,
		Stdin:  stdin.String(),
		Stdout: &stdout,
		Stderr: &stderr,
	})
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("exit status %d", exit.Code)
	}
	var a answer
	switch out := strings.TrimSpace(stdout.String()); {
	case ctx.Err() != nil:
		return Verdict{}, fmt.Errorf("the checker %s gave no answer within %s", g.rules.Checker[0], CheckerTimeout)
	case exit.Code == 2:
		return refusal(stderr.String()), nil
	case err != nil:
		return Verdict{}, fmt.Errorf(
			"the checker %s must exit with 0 to allow or 2 to refuse: %w: %s",
			g.rules.Checker[0],
			err,
			strings.TrimSpace(stderr.String()),
		)
	case strings.HasPrefix(out, "{") && json.Unmarshal([]byte(out), &a) != nil:
		return Verdict{}, fmt.Errorf("the checker %s printed broken JSON: %s", g.rules.Checker[0], out)
	case a.Specific.Decision == "deny" || a.Specific.Decision == "ask" || a.Decision == "block" || a.Decision == "deny":
		return refusal(cmp.Or(a.Specific.Reason, a.Reason)), nil // nobody is there to ask
	}
	return Verdict{}, nil
}

// runHere runs a command as a child of this process.
func runHere(ctx context.Context, c process.Command) (process.Exit, error) {
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir = c.Dir
	cmd.Env = c.Env
	cmd.WaitDelay = time.Second
	cmd.Stdin = strings.NewReader(c.Stdin)
	cmd.Stdout = c.Stdout
	cmd.Stderr = c.Stderr
	err := cmd.Run()
	return process.Exit{Code: cmd.ProcessState.ExitCode()}, err
}

// refusal takes the id from a reason that is a banner, or that starts "ID: ".
func refusal(reason string) Verdict {
	v := Verdict{ID: checkerID, Message: strings.Join(strings.Fields(banner.Strip(reason)), " ")}
	if marks := banner.Read(reason); marks.Refused {
		v.ID = append(marks.Refusals, "handoff")[0]
	} else if id, rest, ok := strings.Cut(v.Message, ": "); ok && banner.ValidID(id) {
		v.ID, v.Message = id, rest
	}
	return v
}
