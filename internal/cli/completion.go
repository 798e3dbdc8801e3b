package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/project"
)

// addCompletion adds cobra's completion command, and makes an unknown shell an error.
// cobra would print its help and exit 0, and the user would save the help as the script.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() == "completion" {
			cmd.Example = fmt.Sprintf("  %s completion bash > %[1]s.bash    # to source", root.Name())
			cmd.Args = cobra.ArbitraryArgs
			cmd.RunE = func(cmd *cobra.Command, args []string) error {
				if len(args) == 0 {
					return cmd.Help()
				}
				return fmt.Errorf("there is no completion for %q; name bash, fish, powershell or zsh", args[0])
			}
		}
	}
}

// completeSelectors makes a shell offer the project's selectors as the values of a flag.
func (a *app) completeSelectors(cmd *cobra.Command, flag string, o *project.Options) {
	complete := func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return a.selectors(*o), cobra.ShellCompDirectiveNoFileComp
	}
	_ = cmd.RegisterFlagCompletionFunc(flag, complete) // it fails only if the flag is missing
}

// selectors returns none if the project cannot be read, since a shell has no place to show why.
func (a *app) selectors(o project.Options) []string {
	o.NoCases = true
	if err := locate(&o); err != nil {
		return nil
	}
	p, err := a.load(o)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(p.Instructions.Selectors(), func(selector string) bool { return term.Plain(selector) != selector })
}

// unquoteUsages drops the backticks that name a flag's value in help, which cobra would pass on to a shell's completions.
func unquoteUsages(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { _, f.Usage = pflag.UnquoteUsage(f) })
	for _, sub := range cmd.Commands() {
		unquoteUsages(sub)
	}
}
