package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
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

// unquoteUsages drops the backticks that name a flag's value in help, which cobra would pass on to a shell's completions.
func unquoteUsages(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { _, f.Usage = pflag.UnquoteUsage(f) })
	for _, sub := range cmd.Commands() {
		unquoteUsages(sub)
	}
}
