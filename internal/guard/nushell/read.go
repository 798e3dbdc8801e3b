// Package nushell reads Nushell commands with Nushell's own parser. It finds the syntax of other shells in them, and handoffs:
// commands such as "bash -c …" that pass their work to another shell.
package nushell

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/shell"
)

// A Parser reads commands with the nu in its PATH.
type Parser struct {
	// Env is nu's environment, and gives PATH and TMPDIR; nil for this process's.
	Env []string
	// Dir is where a command's "use" and "source" find their files.
	Dir string
}

// An Objection is a reason to refuse a command.
type Objection struct {
	// ID is one of IDs, and Message says what to write instead.
	ID, Message string
	// Shell names the shell of a handoff.
	Shell string
}

// A Reading is what a command would run, and what is wrong with it.
type Reading struct {
	Script shell.Script
	// Handoff is the first call of another shell, and Syntax the mistake with the
	// highest priority. Each is nil if there is none.
	Handoff, Syntax *Objection
}

const (
	handoffID = "handoff"
	// maxDepth is how many "nu -c" are followed, one inside another.
	maxDepth = 4
)

// IDs returns "handoff" and then the syntax ids, from the highest priority.
func IDs() []string {
	ids := []string{handoffID}
	for _, r := range rules() {
		ids = append(ids, r.id)
	}
	return ids
}

// Read parses a command without running it. An error means that nothing is
// known of the command.
func (p Parser) Read(ctx context.Context, command string) (Reading, error) {
	r := reader{parser: p, mistakes: map[string]bool{}}
	if err := r.read(ctx, command, 0); err != nil {
		return Reading{}, err
	}
	reading := Reading{Script: r.script}
	if i := slices.IndexFunc(r.script.Commands, shell.Command.IsShell); i >= 0 {
		name := r.script.Commands[i].Program()
		reading.Handoff = &Objection{
			ID:      handoffID,
			Shell:   name,
			Message: fmt.Sprintf("Write this in Nushell instead of handing it to %s. Programs run directly, as in `^git status | lines`.", name),
		}
	}
	for _, rule := range rules() {
		if r.mistakes[rule.id] {
			reading.Syntax = &Objection{ID: rule.id, Message: rule.message}
			break
		}
	}
	return reading, nil
}

// A reader gathers a command and the code of each "nu -c" in it.
type reader struct {
	parser   Parser
	script   shell.Script
	mistakes map[string]bool
}

// A source is one text as Nushell parsed it.
type source struct {
	text        string
	tree        group
	diagnostics []diagnostic
	// declared gives "def" or "extern" for each command that the text declares.
	declared map[string]string
	// depth counts the "nu -c" commands that enclose the text.
	depth int
}

// read adds the commands and the mistakes of one text. Text that cannot be understood is recorded with Script.Doubt.
func (r *reader) read(ctx context.Context, text string, depth int) error {
	if depth > maxDepth {
		r.script.Doubt(text)
		return nil
	}
	text = strings.ToValidUTF8(strings.TrimPrefix(text, "\ufeff"), "\ufffd")
	tokens, diagnostics, err := r.parser.parse(ctx, text)
	if err != nil {
		return err
	}
	for _, t := range tokens {
		if t.Shape == "garbage" {
			r.script.Doubt(t.Content)
		}
	}
	tree := build(text, tokens)
	src := source{text: text, tree: tree, diagnostics: diagnostics, declared: declarations(tree), depth: depth}
	for _, id := range src.mistakes() {
		r.mistakes[id] = true
	}
	return r.group(ctx, src, src.tree)
}

// declarations returns "def" or "extern" for each command that a tree declares, by the command's name.
func declarations(tree group) map[string]string {
	declared := map[string]string{}
	tree.walk(func(s stage, _ byte) {
		for _, c := range s.calls() {
			keyword := strings.TrimPrefix(c.internal(), "export ")
			name := slices.IndexFunc(c.args, func(w word) bool { return w.shape() == "string" })
			if (keyword == "def" || keyword == "extern") && name >= 0 {
				declared[c.args[name].value().Text] = keyword
			}
		}
	})
	return declared
}

// group adds the commands of a group to the script.
func (r *reader) group(ctx context.Context, src source, g group) error {
	// pipeline is the number of the pipeline that the current stage is in, or 0 outside a pipeline.
	pipeline := 0
	for _, s := range g.stages {
		if s.piped && pipeline == 0 {
			pipeline = r.script.NewPipeline()
		}
		for _, w := range s.words {
			for _, inner := range w.groups {
				if err := r.group(ctx, src, inner); err != nil {
					return err
				}
			}
		}
		for _, c := range s.calls() {
			if err := r.call(ctx, src, c, shell.Command{Pipeline: pipeline, Piped: s.piped}); err != nil {
				return err
			}
		}
		if !s.piped {
			pipeline = 0
		}
	}
	return nil
}

// call adds a call to the script, and also any command that the call launches, as with exec or "nu -c".
// cmd holds the call's place in its pipeline.
func (r *reader) call(ctx context.Context, src source, c call, cmd shell.Command) error {
	name := c.internal()
	args := values(c.args)
	if name == "" {
		cmd.Words = []shell.Word{c.head.value()}
	}
	for part := range strings.FieldsSeq(name) {
		cmd.Words = append(cmd.Words, shell.Word{Text: part, Literal: true})
	}
	cmd.Words = append(cmd.Words, args...)
	cmd.Internal = name != "" && src.declared[name] != "extern"

	first := len(r.script.Commands)
	r.script.Add(cmd)
	switch name {
	case "run-external", "exec":
		cmd.Words = args
		cmd.Internal = false
		r.script.Add(cmd)
	case "loop":
		r.script.Endless = true
	case "while":
		startsTrue := len(args) > 0 && args[0] == shell.Word{Text: "true", Literal: true}
		hasOperator := len(c.args) > 1 && c.args[1].shape() == "operator"
		if startsTrue && !hasOperator {
			r.script.Endless = true
		}
	}
	for _, added := range r.script.Commands[first:] {
		code, ok := nuCode(added)
		switch {
		case ok && code.Literal:
			if err := r.read(ctx, code.Text, src.depth+1); err != nil {
				return err
			}
		case ok:
			r.script.Doubt(code.Text)
		}
	}
	return nil
}

// nuCode returns the argument of "nu -c".
func nuCode(c shell.Command) (code shell.Word, ok bool) {
	if c.Internal || c.Program() != "nu" {
		return code, false
	}
	const flagsWithValue = "-I -m --config --env-config --plugin-config --plugins --include-path " +
		"--table-mode --error-style --log-level --log-target --experimental-options"
	for i := 1; i < len(c.Words); i++ {
		w := c.Words[i]
		flag, value, attached := strings.Cut(w.Text, "=")
		if !strings.HasPrefix(flag, "-") { // a script's name: the remaining arguments are the script's
			break
		}
		// -c and -e may be joined to the switches -n, -i and -l, as in -lc.
		takesCode := listed("--commands --execute", flag) || listed("-c -e", "-"+strings.TrimLeft(flag[1:], "nil"))
		switch {
		case takesCode && attached:
			return shell.Word{Text: value, Literal: w.Literal}, true
		case takesCode && i+1 < len(c.Words):
			return c.Words[i+1], true
		case !attached && listed(flagsWithValue, flag):
			i++
		}
	}
	return code, false
}

// listed reports whether name is in a space-separated list, as in listed("cp mv", name).
func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }
