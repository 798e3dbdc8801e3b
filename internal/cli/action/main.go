// Action is the program behind action.yml. It runs keepcut's checks in a GitHub job, and writes
// the job's summary. Its one argument is the keepcut to run, and its inputs are in the environment.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: action KEEPCUT")
		os.Exit(exitUsage)
	}
	os.Exit(act(os.Args[1]))
}

// act runs the job, and returns the exit code.
func act(keepcut string) int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	// The runner obeys output lines that look like workflow commands, and text from the repository is about to be printed.
	// So commands are switched off until the closing token. All output uses one stream, so that none can arrive after that token.
	token := rand.Text()
	fmt.Printf("::stop-commands::%s\n", token)
	j := &job{keepcut: keepcut, env: withoutRunnerFiles(os.Environ()), log: os.Stdout}
	steps := j.run(ctx, os.Getenv)
	code := exitCode(steps)
	if err := appendTo(os.Getenv("GITHUB_STEP_SUMMARY"), summary(steps)); err != nil {
		fmt.Println("the job summary was not written:", err)
		code = max(code, exitFault)
	}
	fmt.Printf("\n::%s::\n", token)
	for _, s := range steps {
		if s.code != 0 {
			fmt.Printf("::error title=keepcut::%s: %s; see the job summary\n", s.name, s.result())
		}
	}
	return code
}

func appendTo(path, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.WriteString(text); err != nil {
		return err
	}
	return f.Close()
}
