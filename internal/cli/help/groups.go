// Package help lays out the help of keepcut's commands, so that what a newcomer needs comes first.
package help

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A topic names the commands or the flags that serve one purpose, in the order in which to show them.
type topic struct {
	title string
	names []string
}

func commandTopics() []topic {
	return []topic{
		{"To see what keepcut does", []string{"demo"}},
		{"From your rules to a pull request, in this order", []string{
			"weigh", "brief", "audit", "init", "check", "ablate", "prune", "certify", "report",
		}},
		{"Other experiments", []string{"run", "judge", "probe", "scan"}},
		{"Stored runs", []string{"runs", "compare", "regrade"}},
	}
}

func flagTopics() []topic {
	return []topic{
		{"Usual flags", []string{"unit", "against", "runs", "list", "rehearse", "budget", "jobs", "resume", "yes"}},
		{"What to test", []string{
			"run", "case", "tag", "failed", "changed", "arm", "harness", "model", "split", "instructions", "rules-source",
		}},
		{"What decides", []string{"margin", "cut-untested", "fail-on", "threshold", "rubric", "judge-model"}},
		{"Time and money", []string{
			"max-trials", "max-time", "timeout", "retries", "reuse", "logs", "shard", "no-wait", "allow-overage",
		}},
		{"Output", []string{"json", "label", "out", "output-dir"}},
		{"Plugins and skills", []string{"ablation", "scaffold", "allow-tools", "mocks", "allow-real-servers", "eval-dir"}},
	}
}

// A Group is some commands or flags under a title.
type Group[T any] struct {
	Title   string
	Members []T
}

// Commands returns the subcommands that a command's help lists, in groups.
func Commands(parent *cobra.Command) []Group[*cobra.Command] {
	listed := slices.DeleteFunc(slices.Clone(parent.Commands()), func(cmd *cobra.Command) bool { return !cmd.IsAvailableCommand() })
	isKeepcut := slices.ContainsFunc(listed, func(cmd *cobra.Command) bool { return cmd.Name() == "demo" })
	if !isKeepcut {
		return group(listed, (*cobra.Command).Name, nil, "Commands")
	}
	return group(listed, (*cobra.Command).Name, commandTopics(), "Other commands")
}

// Flags returns the flags that a command's help lists, without --help. Only a command that can rehearse has more than one group:
// those are the commands that spend money, and they have too many flags to read as one list.
func Flags(cmd *cobra.Command) []Group[*pflag.Flag] {
	var listed []*pflag.Flag
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden && f.Name != "help" {
			listed = append(listed, f)
		}
	})
	nameOf := func(f *pflag.Flag) string { return f.Name }
	if cmd.Flags().Lookup("rehearse") == nil {
		return group(listed, nameOf, nil, "Flags")
	}
	return group(listed, nameOf, flagTopics(), "Other flags")
}

// group sorts members into topics. Those that no topic names come last, under the title rest. No group is empty.
func group[T any](members []T, nameOf func(T) string, topics []topic, rest string) []Group[T] {
	left := slices.Clone(members)
	var groups []Group[T]
	for _, t := range topics {
		g := Group[T]{Title: t.title}
		for _, name := range t.names {
			i := slices.IndexFunc(left, func(member T) bool { return nameOf(member) == name })
			if i >= 0 {
				g.Members = append(g.Members, left[i])
				left = slices.Delete(left, i, i+1)
			}
		}
		groups = append(groups, g)
	}
	groups = append(groups, Group[T]{Title: rest, Members: left})
	return slices.DeleteFunc(groups, func(g Group[T]) bool { return len(g.Members) == 0 })
}
