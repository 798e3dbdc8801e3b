package config

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/spec"
)

// entries returns the entries of a mapping in order. It records a fault if v is not a mapping.
func entries(v input.Value) []input.Entry {
	v.Decode(new(map[string]input.Value))
	return v.Entries()
}

// Selectors reads a list of selectors.
func Selectors(values []input.Value) []spec.Selector {
	var selectors []spec.Selector
	for _, v := range values {
		text := strings.TrimSpace(v.Scalar())
		if !doublestar.ValidatePattern(text) {
			v.Faultf("%q is not a valid glob; close its brackets, or escape them with \\", text)
		}
		selectors = append(selectors, spec.Selector{Text: text, Where: v.Where()})
	}
	return selectors
}

// Name reads the name of a case, an arm or a harness.
func Name(v input.Value) string {
	name := strings.TrimSpace(v.Scalar())
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == 0x7f }) {
		v.Faultf("%q cannot be a name; write one line of text", name)
	}
	return name
}

// Env reads a mapping of environment variables.
func Env(v input.Value) map[string]string {
	env := map[string]string{}
	for _, e := range entries(v) {
		env[variableName(e.Key)] = e.Value.Scalar()
	}
	return env
}

// variableName reads the name of an environment variable.
func variableName(v input.Value) string {
	name := v.Scalar()
	if name == "" || strings.ContainsAny(name, "=$ \t\n\x00") {
		v.Faultf("%q is not the name of a variable; write the name alone, as in API_URL", name)
	}
	return name
}

// faultIfCommandLine records a fault, and returns true, if a command is written as one line and not as a list of words.
func faultIfCommandLine(command input.Value) bool {
	line := !command.IsList() && strings.Contains(command.Text(), " ")
	if line {
		command.Faultf("write the command as a list of words: [%s]", strings.Join(strings.Fields(command.Text()), ", "))
	}
	return line
}

// Pattern returns the text of a regular expression. It records a fault if the expression does not compile with flags.
func Pattern(v, flags input.Value) string {
	if err := pattern.CheckFlags(flags.Text()); err != nil {
		flags.Faultf("%v", err)
		flags = input.Value{}
	}
	if _, err := pattern.Compile(v.Text(), flags.Text()); err != nil {
		v.Faultf("bad pattern /%s/: %v", v.Text(), err)
	}
	if doubt := pattern.Doubt(v.Text()); doubt != "" {
		v.Warnf("%s", doubt)
	}
	return v.Text()
}
