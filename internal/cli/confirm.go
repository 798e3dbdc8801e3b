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
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // a read error counts as no
		answers <- line
	}()
	// A pipe that stays open and silent, as in some CI systems, will never answer.
	var timeout <-chan time.Time
	isTerminal := xterm.IsTerminal(int(a.stdin.Fd()))
	if !isTerminal {
		timeout = time.After(5 * time.Second)
	}
	var answer string
	select {
	case answer = <-answers:
	case <-timeout:
	case <-ctx.Done():
	}
	if !isTerminal || !strings.HasSuffix(answer, "\n") {
		fmt.Fprintln(a.stderr)
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	if answer != "y" && answer != "yes" {
		return errors.New("not confirmed, so nothing ran; answer y, or pass --yes")
	}
	return nil
}
