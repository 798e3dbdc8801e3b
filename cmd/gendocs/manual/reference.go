package manual

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// Reference returns the Markdown page that lists every command and flag.
func Reference(root *cobra.Command) string {
	var b strings.Builder
	b.WriteString(`# Commands and flags

This page is made from the commands' help, by ` + "`go test ./e2e -run TestReference -update`" + `.
A flag that takes a list repeats, or takes commas. See also the [exit codes](results.md#exit-codes),
[dsh's flags](harnesses.md#dsh), [keepcut-fleet](fleet.md) and [other tools' spellings](moving.md).

| Command | Does |
|---|---|
`)
	commands := Described(root)[1:]
	for _, cmd := range commands {
		name := strings.TrimPrefix(cmd.CommandPath(), root.Name()+" ")
		fmt.Fprintf(&b, "| [`%s`](#%s) | %s |\n", name, strings.ReplaceAll(name, " ", "-"), escape(cmd.Short))
	}
	for _, cmd := range commands {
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
	for i, f := range flags(cmd) {
		if i == 0 {
			b.WriteString("\n| Flag | Meaning |\n|---|---|\n")
		}
		fmt.Fprintf(b, "| `%s` | %s |\n", f.spelling, escape(f.meaning))
	}
}

// escape keeps Markdown from reading anything in a help text as markup.
func escape(text string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "[", `\[`, "|", `\|`, "`", "\\`").Replace(text)
}
