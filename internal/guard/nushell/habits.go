package nushell

import (
	"path"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
)

// This file finds the bash habits that Nushell accepts, and runs with another meaning.
// The same characters can be a pattern or another language's code, as in
// ssh host "echo $HOME", so each rule names the commands that it applies to.

const (
	// echoCommands print their arguments, in bash.
	echoCommands = "echo printf"
	// fileCommands take paths.
	fileCommands = "cd ls cat mkdir rm cp mv touch open save"
	// textPrograms take a lone & or \ as a delimiter, a pattern or an operator.
	textPrograms = "awk column cut expr grep egrep fgrep join paste rg sed sort test tr"
	// outputExtensions end the names of files that output is often sent to.
	outputExtensions = ".txt .log .out .err .json .jsonl .csv .tsv .md .yaml .yml .toml .diff .patch"
)

var (
	// gluedRedirect matches hi>out.txt and "hi">>out.txt, but not a->b, a=>b, a>=1 or <b>.
	gluedRedirect = pattern.Lazy(`^(?:"[^"]*"|'[^']*'|[^<>"'({\[$` + "`" + `]*[^-=<>"'({\[$` + "`" + `])>>?([\w./~&-]*)$`)
	// expansion matches $(pwd), $?, ${name} and $name, with a group for each of the last two.
	expansion = pattern.Lazy(`\$(?:\([a-z][^)]*\)|\?|\{([A-Za-z_]\w*)[^}]*\}|([A-Za-z_]\w*))`)
	// label matches the text before a printed value, as in "exit=$?" and "home: $HOME".
	label = pattern.Lazy(`^[\w -]+[=:] ?$`)
	// braces matches the braces of src/{a,b} and file{1..3}.
	braces = pattern.Lazy(`\{[^{}]*(,|\.\.)[^{}]*\}`)
)

// habits returns the ids of the bash habits in a call. Each check that finds nothing adds "".
func (src source) habits(s stage, c call) []string {
	name := c.name()
	if src.declared[name] == "def" {
		return nil
	}
	// Text that is piped or redirected may be a script for bash.
	redirected := slices.ContainsFunc(s.words, func(w word) bool { return w.shape() == "redirection" })
	writesText := listed(echoCommands, name) && (s.piped || redirected)

	ids := []string{gluedHeadID(c), src.endingID(c)}
	for i, w := range c.args {
		ids = append(ids, gluedArgumentID(c, i))
		if substitutes(w) {
			ids = append(ids, "command-substitution")
		}
		if listed("mkdir touch", name) && w.isBare() && !strings.Contains(w.raw, "*") && braces().MatchString(w.raw) {
			ids = append(ids, "brace-expansion")
		}
		if !writesText {
			ids = append(ids, src.expansionID(c, w))
		}
	}
	return ids
}

// name returns the name of the built-in command, or of the program without its folder.
func (c call) name() string {
	if name := c.internal(); name != "" {
		return name
	}
	return path.Base(c.head.value().Text)
}

// isBare reports whether w is plain text, with no quotes, variable or parentheses.
func (w word) isBare() bool {
	return len(w.groups) == 0 && !strings.ContainsAny(w.raw, "\"'`($")
}

// gluedHeadID returns the rule's id for an operator that has become part of a program's name, as in ls>out.txt.
func gluedHeadID(c call) string {
	switch {
	case c.internal() != "" || !c.head.isBare() || strings.HasSuffix(c.head.raw, ">"): // "| o> file" has a rule of its own
		return ""
	case strings.Contains(c.head.raw, "&&"):
		return "and-or"
	case gluedRedirect().MatchString(c.head.raw):
		return "stdout-redirect"
	}
	return ""
}

// gluedArgumentID returns the rule's id for an operator that has become part of an argument, as in echo hi>out.txt.
func gluedArgumentID(c call, i int) string {
	name, w := c.name(), c.args[i]
	prints := listed(echoCommands, name) || name == "print"
	// A plain command takes only text or paths, so an operator in its argument is not code for another language.
	plain := prints || listed(fileCommands, name)
	if plain && w.isBare() && strings.Contains(w.raw, "&&") && !strings.Contains(w.raw, "://") {
		return "and-or"
	}
	match := gluedRedirect().FindStringSubmatch(w.raw)
	if match == nil || (!plain && c.internal() != "") {
		return ""
	}
	target := match[1]
	if target == "" && i == len(c.args)-2 && plain { // echo hi> out.txt
		target = c.args[i+1].raw
	}
	// The > counts as a redirection only if its target looks like a file.
	switch {
	case operatorID(w.raw) != "": // 2>errors.log has a rule of its own
		return ""
	case target == "/dev/null", target == "&2":
		return "stdout-redirect"
	case plain && strings.ContainsAny(target, "./") && !isQuantity(target) && !strings.HasSuffix(target, "."):
		return "stdout-redirect"
	case i == len(c.args)-1 && listed(outputExtensions, path.Ext(target)):
		return "stdout-redirect"
	}
	return ""
}

// endingID returns the rule's id for a & that was meant to start a background job, or a \ that was meant to continue the line.
func (src source) endingID(c call) string {
	name := c.name()
	prints := listed(echoCommands, name) || name == "print"
	takesWords := c.internal() == "" || prints || name == "sleep" || listed(fileCommands, name)
	if !takesWords || listed(textPrograms, name) {
		return ""
	}
	words := append([]word{c.head}, c.args...)
	last := words[len(words)-1]
	before, endsInAmpersand := strings.CutSuffix(last.raw, "&")
	likeURL := strings.ContainsAny(before, "&=?")
	alone := before == "" && len(c.args) == 0
	if endsInAmpersand && last.isBare() && !likeURL && !alone {
		return "background"
	}
	// In "echo salt & pepper" the ampersand is text, and before a flag it is a value.
	for i := 1; i < len(words)-1 && !prints; i++ {
		if words[i].raw == "&" && !strings.HasPrefix(words[i+1].raw, "-") {
			return "background"
		}
	}
	restOfLine, _, _ := strings.Cut(src.text[last.End:], "\n")
	if last.raw == `\` && strings.TrimSpace(restOfLine) == "" && !prints {
		return "line-continuation"
	}
	return ""
}

// substitutes reports whether an unquoted word is like dir=$(pwd), in which Nushell runs the command and keeps the dollar sign.
func substitutes(w word) bool {
	if strings.ContainsAny(w.raw[:1], "$\"'`") {
		return false
	}
	return slices.ContainsFunc(w.groups, func(g group) bool {
		afterDollar := strings.HasSuffix(w.raw[:g.Start-w.Start], "$")
		return g.open == '(' && afterDollar && len(g.stages) > 0 && g.stages[0].words[0].isHead()
	})
}

// expansionID returns the rule's id for an argument that bash would expand and Nushell does not, as in echo "$HOME".
func (src source) expansionID(c call, w word) string {
	if listed(echoCommands, c.name()) && listed("`pwd` `date` `whoami` `hostname`", w.raw) {
		return "command-substitution"
	}
	text, quoted := strings.CutPrefix(w.raw, `"`)
	hasNushellSyntax := len(w.groups) > 0 || strings.HasPrefix(text, "$") || strings.ContainsAny(text, "'`{[")
	if !quoted && hasNushellSyntax {
		return ""
	}
	for _, at := range expansion().FindAllStringSubmatchIndex(text, -1) {
		before := text[:at[0]]
		found := text[at[0]:]
		inBraces := at[2] >= 0 // ${name}; for a plain $name, the name is text[at[4]:at[5]]
		if strings.HasSuffix(before, `\`) || !c.expandsAfter(before) {
			continue
		}
		switch {
		case strings.HasPrefix(found, "$("):
			return "command-substitution"
		case strings.HasPrefix(found, "$?"):
			return "exit-status"
		case inBraces, strings.HasPrefix(found, "$env."), src.isVariable(text[at[4]:at[5]]):
			return "string-variable"
		}
	}
	return ""
}

// expandsAfter reports whether a dollar sign that follows this text, in an argument of c, was meant to be expanded.
// In echo, every dollar sign was. In print, only one at the start or after a label such as "home: ".
func (c call) expandsAfter(text string) bool {
	switch name := c.name(); {
	case listed(echoCommands, name):
		return true
	case name == "print":
		return text == "" || label().MatchString(text)
	case name == "git":
		return text == "" && c.args[0].raw == "commit"
	default:
		return text == "" && (listed(fileCommands, name) || listed("let mut", name))
	}
}

// isVariable reports whether name is in capitals, like HOME, or is declared in the source.
func (src source) isVariable(name string) bool {
	found := len(name) > 1 && capitalized(name) && name == strings.ToUpper(name)
	src.tree.walk(func(s stage, _ byte) {
		found = found || slices.ContainsFunc(s.words, func(w word) bool { return w.shape() == "vardecl" && w.raw == name })
	})
	return found
}
