// Gendocs writes the man pages and shell completions of a release.
//
//	go run ./cmd/gendocs VERSION DATE DIR
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/cmd/gendocs/manual"
	"github.com/keepcut/keepcut/internal/cli"
	"github.com/keepcut/keepcut/internal/fleet/fleetcli"
)

func main() {
	if err := generate(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func generate(args []string) error {
	if len(args) != 3 {
		return errors.New("usage: gendocs VERSION DATE DIR")
	}
	version, date := args[0], args[1]
	man := filepath.Join(args[2], "man")
	completions := filepath.Join(args[2], "completions")
	// A page of a command that is gone must not be packaged.
	if err := errors.Join(os.RemoveAll(man), os.RemoveAll(completions)); err != nil {
		return err
	}
	for _, program := range []*cobra.Command{cli.Commands(), cli.CommandsOf(fleetcli.Root)} {
		if err := manual.WriteCompletions(program, completions); err != nil {
			return err
		}
		if err := manual.WriteManPages(program, version, date, man); err != nil {
			return err
		}
	}
	return nil
}
