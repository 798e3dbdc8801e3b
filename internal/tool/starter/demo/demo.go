// Package demo holds the built-in example: a small project's rules, and cases
// whose scripts play a model that needs some of those rules and not others.
package demo

import (
	_ "embed" // for the example
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/tools/txtar"

	"github.com/keepcut/keepcut/internal/base/git"
)

// The example is an archive so that no agent working on keepcut loads its rules.
//
//go:embed example.txtar
var example []byte

// Write puts the example into dir, and overwrites nothing.
func Write(dir string) error {
	files, err := txtar.FS(txtar.Parse(example))
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

// Commit makes dir a git repository with the example as its one commit.
func Commit(dir string) error {
	for _, args := range [][]string{
		{"init", "--quiet"},
		{"add", "."},
		{"-c", "user.name=demo", "-c", "user.email=demo@example.com", "commit", "--quiet", "--message", "The example"},
	} {
		cmd := git.Command(dir, args...)
		// The user's environment is left out: its GIT_DIR would send the commit to another repository, and its settings could ask for a key.
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("the demo needs git: %w\n%s", err, out)
		}
	}
	return nil
}

// shorterRule is what the made-up maintainer makes of the section on clean code.
const shorterRule = "Use meaningful names, and comment your code."

// WithShorterRule shortens the example's largest rule and calls try. It then puts the rule back, so that an ablation's patch still applies.
func WithShorterRule(dir string, try func() error) error {
	const heading, nextHeading = "## Clean code\n\n", "\n\n## Project history"
	path := filepath.Join(dir, "CLAUDE.md")
	rules, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, _, _ := strings.Cut(string(rules), heading)
	_, after, _ := strings.Cut(string(rules), nextHeading)
	if err := os.WriteFile(path, []byte(before+heading+shorterRule+nextHeading+after), 0o600); err != nil {
		return err
	}
	return errors.Join(try(), os.WriteFile(path, rules, 0o600))
}
