package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	xterm "golang.org/x/term"
)

// confirm asks a question, and returns an error unless the answer is yes.
func (a *app) confirm(ctx context.Context, question string) error {
	fmt.Fprintf(a.stderr, "\n%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // no answer is an answer
		answers <- line
	}()
	// A pipe that stays open and silent, as in some CI systems, will never answer.
	var patience <-chan time.Time
	typed := xterm.IsTerminal(int(a.stdin.Fd()))
	if !typed {
		patience = time.After(5 * time.Second)
	}
	var answer string
	select {
	case answer = <-answers:
	case <-patience:
	case <-ctx.Done():
	}
	if !typed || !strings.HasSuffix(answer, "\n") {
		fmt.Fprintln(a.stderr)
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	if answer != "y" && answer != "yes" {
		return errors.New("not confirmed, so nothing ran; answer y, or pass --yes")
	}
	return nil
}
