package help

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Usage returns the part of a command's help that follows its description. Flags wrap at width, unless that is 0.
func Usage(cmd *cobra.Command, width int) string {
	var sections []string
	add := func(title, body string) { sections = append(sections, title+":\n"+strings.TrimRight(body, "\n")+"\n") }
	if cmd.HasAvailableSubCommands() {
		add("Usage", "  "+cmd.CommandPath()+" COMMAND")
	} else {
		add("Usage", "  "+cmd.UseLine())
	}
	for _, g := range Commands(cmd) {
		var lines strings.Builder
		for _, sub := range g.Members {
			fmt.Fprintf(&lines, "  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
		}
		add(g.Title, lines.String())
	}
	if cmd.HasExample() {
		add("Examples", cmd.Example)
	}
	for _, g := range Flags(cmd) {
		set := pflag.NewFlagSet(g.Title, pflag.ContinueOnError)
		set.SortFlags = false
		for _, f := range g.Members {
			set.AddFlag(f)
		}
		add(g.Title, set.FlagUsagesWrapped(width))
	}
	if cmd.HasAvailableInheritedFlags() {
		add("Flags of every command", cmd.InheritedFlags().FlagUsagesWrapped(width))
	}
	if cmd.HasAvailableSubCommands() {
		sections = append(sections, cmd.CommandPath()+" COMMAND --help describes a command.\n")
	}
	return strings.Join(sections, "\n")
}
