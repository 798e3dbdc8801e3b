package guard

import (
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

// A checker is the user's own program that judges commands. On every harness it speaks the protocol of a PreToolUse hook, so a
// hook that a team has already deployed can be used unchanged.

// CheckerTimeout limits the checker for one command.
const CheckerTimeout = 10 * time.Second

// checkerID is the id of a refusal whose reason names none.
const checkerID = "checker"

// A hookInput is what a checker reads on standard input.
type hookInput struct {
	Event string `json:"hook_event_name"`
	Tool  string `json:"tool_name"`
	Input struct {
		Command string `json:"command"`
	} `json:"tool_input"`
	Dir string `json:"cwd"`
}

// A hookOutput is what a checker may print, in the older or the newer form of the protocol.
type hookOutput struct {
	Decision, Reason string
	Specific         struct {
		Decision string `json:"permissionDecision"`
		Reason   string `json:"permissionDecisionReason"`
	} `json:"hookSpecificOutput"`
}

// askChecker asks the checker, if there is one, about a command. An error quotes all of the checker's output, since a secret
// that is cut short can no longer be redacted.
func (g *Guard) askChecker(ctx context.Context, command string) (Verdict, error) {
	if len(g.rules.Checker) == 0 {
		return Verdict{}, nil
	}
	input := hookInput{Event: "PreToolUse", Tool: "Bash", Dir: g.place.Dir}
	input.Input.Command = command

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
		Stdin:  plainjson.String(input) + "\n",
		Stdout: &stdout,
		Stderr: &stderr,
	})
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("exit status %d", exit.Code)
	}
	switch {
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
	}
	return g.readHookOutput(strings.TrimSpace(stdout.String()))
}

// readHookOutput returns the verdict of a checker that exited with 0. Output that is not a JSON object allows the command.
func (g *Guard) readHookOutput(text string) (Verdict, error) {
	if !strings.HasPrefix(text, "{") {
		return Verdict{}, nil
	}
	var out hookOutput
	if json.Unmarshal([]byte(text), &out) != nil {
		return Verdict{}, fmt.Errorf("the checker %s printed broken JSON: %s", g.rules.Checker[0], text)
	}
	denied := out.Specific.Decision == "deny" || out.Decision == "block" || out.Decision == "deny"
	if denied || out.Specific.Decision == "ask" { // a trial has no user to ask
		return refusal(cmp.Or(out.Specific.Reason, out.Reason)), nil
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

// refusal turns a checker's reason into a Verdict. The reason may name the id, in either of two forms:
// "keepcut: refusing a no-sudo command." and "no-sudo: Do not use sudo." both give the id no-sudo.
func refusal(reason string) Verdict {
	v := Verdict{ID: checkerID, Message: strings.Join(strings.Fields(banner.Strip(reason)), " ")}
	if marks := banner.Read(reason); marks.Refused {
		v.ID = "handoff" // the dsh-nu plugin names no id when it refuses a command such as "bash -c …"
		if len(marks.Refusals) > 0 {
			v.ID = marks.Refusals[0]
		}
	} else if id, rest, ok := strings.Cut(v.Message, ": "); ok && banner.ValidID(id) {
		v.ID, v.Message = id, rest
	}
	return v
}
