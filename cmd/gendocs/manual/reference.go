package manual

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/cli/help"
)

// Reference returns the Markdown page that lists every command and flag.
func Reference(root *cobra.Command) string {
	var b strings.Builder
	b.WriteString(`# Commands and flags

This page is made from the commands' help, by ` + "`go test ./e2e -run TestReference -update`" + `.
A flag that takes a list repeats, or takes commas. See also the [exit codes](results.md#exit-codes),
[dsh's flags](harnesses.md#dsh), [keepcut-fleet](fleet.md) and [other tools' spellings](moving.md).
`)
	for _, group := range help.Commands(root) {
		fmt.Fprintf(&b, "\n| %s | |\n|---|---|\n", group.Title)
		for _, cmd := range group.Members {
			fmt.Fprintf(&b, "| [`%s`](#%[1]s) | %s |\n", cmd.Name(), escape(cmd.Short))
		}
	}
	for _, cmd := range Described(root)[1:] {
		section(&b, cmd)
	}
	return b.String()
}

func section(b *strings.Builder, cmd *cobra.Command) {
	fmt.Fprintf(b, "\n## %s\n\n`%s`\n", strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" "), synopsis(cmd))
	for p := range strings.SplitSeq(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short)), "\n\n") {
		if preformatted(p) {
			fmt.Fprintf(b, "\n```text\n%s\n```\n", p)
		} else {
			fmt.Fprintf(b, "\n%s\n", escape(p))
		}
	}
	if cmd.Example != "" {
		fmt.Fprintf(b, "\n```text\n%s\n```\n", example(cmd))
	}
	for _, group := range help.Flags(cmd) {
		fmt.Fprintf(b, "\n| %s | Meaning |\n|---|---|\n", group.Title)
		for _, member := range group.Members {
			f := describe(member)
			fmt.Fprintf(b, "| `%s` | %s |\n", f.spelling, escape(f.meaning))
		}
	}
}

// escape keeps Markdown from reading anything in a help text as markup.
func escape(text string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "[", `\[`, "|", `\|`, "`", "\\`").Replace(text)
}
