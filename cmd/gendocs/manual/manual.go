// Package manual describes a program's commands outside its help: as man pages, shell completions
// and the reference page. No released program imports it.
package manual

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/keepcut/keepcut/internal/cli/help"
)

// Described returns root and the commands below it, without help and the subcommands of completion.
func Described(root *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{root}
	if root.Name() == "completion" {
		return all
	}
	for _, group := range help.Commands(root) {
		for _, cmd := range group.Members {
			all = append(all, Described(cmd)...)
		}
	}
	return all
}

// WriteCompletions writes a script for each shell into a folder of dir, under the name that the shell looks for.
func WriteCompletions(root *cobra.Command, dir string) error {
	for _, shell := range []struct {
		file  string
		write func(string) error
	}{
		{"bash/" + root.Name(), func(path string) error { return root.GenBashCompletionFileV2(path, true) }},
		{"fish/" + root.Name() + ".fish", func(path string) error { return root.GenFishCompletionFile(path, true) }},
		{"zsh/_" + root.Name(), root.GenZshCompletionFile},
	} {
		path := filepath.Join(dir, shell.file)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := shell.write(path); err != nil {
			return err
		}
	}
	return nil
}

// synopsis returns how a command is called.
func synopsis(cmd *cobra.Command) string {
	use := strings.TrimSuffix(cmd.CommandPath(), cmd.Name()) + cmd.Use
	switch {
	case !cmd.HasAvailableSubCommands():
		return use
	case !cmd.HasParent():
		return use + " COMMAND"
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	return use + " " + strings.Join(names, "|")
}

// example returns a command's example without its indentation.
func example(cmd *cobra.Command) string {
	return strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")[1:]
}

// preformatted reports whether a paragraph of help has indented lines, and so must not be wrapped.
func preformatted(paragraph string) bool { return strings.Contains("\n"+paragraph, "\n  ") }

type flag struct{ spelling, meaning string }

// describe returns a flag as help shows it.
func describe(f *pflag.Flag) flag {
	value, meaning := pflag.UnquoteUsage(f)
	spelling := "--" + f.Name
	switch {
	case value == "":
	case f.NoOptDefVal != "":
		spelling += "[=" + strings.ToUpper(value) + "]"
	default:
		spelling += " " + strings.ToUpper(value)
	}
	if f.Shorthand != "" {
		spelling = "-" + f.Shorthand + ", " + spelling
	}
	if !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
		meaning += " (default " + f.DefValue + ")"
	}
	return flag{spelling, meaning}
}
