package nushell

import (
	"slices"
	"strings"
	"unicode"
)

// This file finds the syntax of bash and PowerShell in a Nushell command. A function whose name ends in ID
// returns the id of the broken rule (see rules.go), or "" if it finds no mistake.
// A "garbage" token is text that Nushell could not parse.

// mistakes returns the ids of the mistakes in the source. Each check that finds nothing adds "".
func (src source) mistakes() (ids []string) {
	for _, d := range src.diagnostics {
		ids = append(ids, src.diagnosticID(d))
	}
	src.tree.walk(func(s stage, open byte) {
		for i, w := range s.words {
			for _, t := range w.tokens {
				if t.Shape == "garbage" {
					ids = append(ids, garbageID(src.text[t.Span.Start:]))
				}
			}
			switch {
			case open == '[' || w.shape() == "match_pattern": // an item of a list, or a pattern, is data
			case i == 0 && assigns(w.raw) && (len(s.words) == 1 || w.isHead()): // x=$(pwd) parses as a string.
				ids = append(ids, "bare-assignment")
			case w.isHead():
				ids = append(ids, headID(w))
			case strings.HasPrefix(w.raw, "@(") && !s.toProgram(i): // ^curl -d @($file) interpolates.
				ids = append(ids, "array-literal")
			case i == 0 && isNot(w.raw):
				ids = append(ids, "powershell-not")
			case w.shape() == "garbage" && w.raw == "&" && i == len(s.words)-1: // (^make) &
				ids = append(ids, "background")
			case w.shape() == "garbage" && !lacksFile(s.words[i:]) && !src.mistypedComparison(s, i):
				ids = append(ids, operatorID(w.raw))
			}
		}
		for _, c := range s.calls() {
			ids = append(ids, src.redirections(c)...)
			ids = append(ids, src.habits(s, c)...)
			if name := c.internal(); name != "" && src.declared[name] == "" {
				for i := range c.args {
					ids = append(ids, src.argumentID(c, i))
				}
			}
		}
	})
	return ids
}

// diagnosticID names a mistake that Nushell itself describes.
func (src source) diagnosticID(d diagnostic) string {
	says := func(text string) bool { return strings.Contains(d.Message, text) }
	text := src.text[d.Span.Start:d.Span.End]
	switch {
	case says("'2>&1'"):
		return "stderr-redirect"
	case says("'&&'"), says("'||'"):
		return "and-or"
	case says("Assignment operations require a variable") && isName(text), says("Unknown command") && assigns(text):
		return "bare-assignment"
	case says("percent sigil"):
		return "percent-sigil"
	case says("Unexpected redirection"), says("Redirecting stdout to a pipe"):
		return "pipe-redirect"
	}
	return ""
}

// garbageID names the mistake at the start of text, which Nushell could not parse.
func garbageID(text string) string {
	if rest, ok := strings.CutPrefix(text, "export "); ok && assigns(strings.TrimSpace(rest)) {
		return "export-assignment"
	}
	rest, ok := strings.CutPrefix(text, "$")
	if !ok {
		return ""
	}
	after := strings.TrimLeftFunc(rest, inName)
	switch name := strings.ToLower(rest[:len(rest)-len(after)]); {
	case name == "env" && strings.HasPrefix(after, ":"):
		return "powershell-env"
	case assigns(rest):
		return "bare-assignment"
	case strings.HasPrefix(rest, "("):
		return "command-substitution"
	case strings.HasPrefix(rest, "?"), name == "lastexitcode":
		return "exit-status"
	case name == "_", name == "psitem":
		return "current-item"
	}
	return ""
}

// inName reports whether r may be part of a variable's name.
func inName(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func isName(text string) bool { return text != "" && strings.TrimLeftFunc(text, inName) == "" }

// assigns reports whether text starts with a name and a lone equals sign.
func assigns(text string) bool {
	name, value, ok := strings.Cut(text, "=")
	return ok && isName(strings.TrimRight(name, " ")) && strings.IndexAny(value, "=~>") != 0
}

// isNot reports whether a word is another shell's negation: -not, !(…) or !$x.
func isNot(raw string) bool {
	return strings.EqualFold(raw, "-not") || strings.HasPrefix(raw, "!(") || strings.HasPrefix(raw, "!$")
}

// headID names the mistake in a program's name. A name after a caret, such as ^foreach, is deliberate and no mistake.
func headID(w word) string {
	if w.shape() != "external" {
		return ""
	}
	switch {
	case strings.EqualFold(w.raw, "foreach"):
		return "foreach-loop"
	case isCmdlet(w.raw):
		return "powershell-cmdlet"
	case strings.HasPrefix(w.raw, "!"):
		return "powershell-not"
	case strings.HasPrefix(w.raw, ">"), w.raw == "&": // | > file, and |&
		return "pipe-redirect"
	}
	return ""
}

// isCmdlet reports whether name is a PowerShell cmdlet, such as Get-Item. Programs such as add-apt-repository start with
// the same verbs, so a cmdlet must also have capitals or a well-known noun.
func isCmdlet(name string) bool {
	const (
		verbs = "add clear compare compress convert convertfrom convertto copy expand export foreach format get group import invoke " +
			"join measure move new out pop push read remove rename resolve select set sort split start stop tee test update wait where write"
		nouns = "childitem content host item itemproperty location object restmethod webrequest"
	)
	verb, noun, _ := strings.Cut(name, "-")
	if !listed(verbs, strings.ToLower(verb)) || !isName(noun) {
		return false
	}
	return capitalized(verb) && capitalized(noun) || listed(nouns, strings.ToLower(noun))
}

func capitalized(s string) bool { return s != "" && 'A' <= s[0] && s[0] <= 'Z' }

// operatorID names the other shell's operator that starts an unquoted word.
func operatorID(raw string) string {
	starts := func(prefix string) bool { return strings.HasPrefix(raw, prefix) }
	switch {
	case raw == "&&", raw == "||":
		return "and-or"
	case starts("2>&1"):
		return "stderr-redirect"
	case raw == "2>":
		return "stderr-file"
	case starts("2>"), starts("&>"):
		return "stderr-as-word"
	case starts(">="), starts("<="): // a range of versions
	case starts(">"), starts("1>"):
		return "stdout-redirect"
	case starts("<") && !strings.Contains(raw, ">"): // not a tag
		return "stdin-redirect"
	}
	return ""
}

// hasDiagnostic reports whether a diagnostic starts in s and has text in its message.
func (src source) hasDiagnostic(s span, text string) bool {
	return slices.ContainsFunc(src.diagnostics, func(d diagnostic) bool {
		return s.holds(d.Span.Start) && strings.Contains(d.Message, text)
	})
}

// mistypedComparison reports whether the > or < at word i is a comparison of the wrong types, as in "$name > 1".
// Nushell rejects that just as it rejects the bash redirection in "(ls) > out.txt".
func (src source) mistypedComparison(s stage, i int) bool {
	w := s.words[i]
	if !isAngle(w.raw) || src.hasDiagnostic(w.span, "Extra positional") {
		return false
	}
	toFile := i == 1 && len(s.words) == 3 && !s.words[0].isHead() && s.words[2].shape() == "string"
	return !toFile
}

// redirections returns the ids of the bash redirections that Nushell would pass to a command as arguments.
func (src source) redirections(c call) (ids []string) {
	textArgsLeft := 0 // how many of the command's first arguments are text, where > and < are harmless
	switch c.internal() {
	case "str replace", "insert", "update", "upsert":
		textArgsLeft = 2
	case "str contains",
		"str starts-with",
		"str ends-with",
		"str index-of",
		"str join",
		"split row",
		"split column",
		"split list",
		"parse",
		"find",
		"append",
		"prepend",
		"default":
		textArgsLeft = 1
	case "if", "while", "where", "match", "let", "mut", "const":
		return nil // Their arguments are expressions.
	}
	for i, w := range c.args {
		if w.shape() == "flag" {
			continue
		}
		textArgsLeft--
		inExpression := w.shape() == "operator" || i > 0 && c.args[i-1].shape() == "operator"
		if textArgsLeft < 0 && !lacksFile(c.args[i:]) && !inExpression && w.shape() != "garbage" {
			ids = append(ids, operatorID(w.raw))
		}
	}
	return ids
}

func isAngle(raw string) bool { return raw == ">" || raw == "<" }

// lacksFile reports whether words start with a > or a < that no file's name
// follows, as in "cut -d > -f 1", "tr < >" and "expr 1 < 2".
func lacksFile(words []word) bool {
	sign := words[0].raw[:1]
	target := words[0].raw[1:]
	if target == "" && len(words) > 1 {
		target = words[1].raw
	}
	twoAngles := isAngle(words[0].raw) && isAngle(target)
	notFile := target == "" || target[0] == '-' || isQuantity(target) || twoAngles
	return isAngle(sign) && notFile
}

// isQuantity reports whether text is such as 2, 1.0.3 or 5kb, and not 1.txt.
func isQuantity(text string) bool {
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	return number != "" && strings.Trim(number, "0123456789.") == "" && number[0] != '.' && !strings.HasSuffix(number, ".")
}

// argumentID names the mistake in an argument of a built-in command.
func (src source) argumentID(c call, i int) string {
	name, w := c.internal(), c.args[i]
	condition := listed("if while where", name) && (i == 0 || listed("and or", c.args[i-1].raw))
	switch {
	case condition && (strings.EqualFold(w.raw, "-not") || strings.HasPrefix(w.raw, "!")):
		return "powershell-not"
	case src.hasDiagnostic(w.span, "doesn't have flag") && strings.HasPrefix(w.raw, "-"):
		return flagID(name, w.raw)
	case name == "glob" && assigns(w.raw) && listed("pattern path filter depth", w.raw[:strings.IndexByte(w.raw, '=')]):
		return "glob-named-arguments"
	case listed("get select reject sort-by group-by uniq-by move", name) && hasComma(w):
		return "comma-column"
	case listed("first last take skip drop", name) && isNegativeCount(w):
		return "negative-count"
	}
	return ""
}

// isNegativeCount reports whether w is a literal whole number below zero.
func isNegativeCount(w word) bool {
	value := w.value()
	digits, negative := strings.CutPrefix(value.Text, "-")
	return negative && value.Literal && strings.Trim(digits, "0123456789") == "" && strings.Trim(digits, "0") != ""
}

// hasComma reports whether a word ends in a comma, or holds a comma and no quote or bracket.
func hasComma(w word) bool {
	return strings.HasSuffix(w.raw, ",") || strings.Contains(w.raw, ",") && !strings.ContainsAny(w.raw, "\"'`([{")
}

// flagID names the habit behind a flag that a built-in command lacks.
func flagID(command, flag string) string {
	name := flag[1:]
	// A cluster is several of bash's one-letter flags, such as -Rlah or -Rfv.
	cluster := strings.Trim(name, "RSFlahtr") == "" || !strings.ContainsAny(name, "AEIOUaeiouy")
	switch {
	case listed("select sort sort-by group-by", command) && listed("first last skip unique ascending descending", strings.ToLower(name)):
		return "deprecated-flags"
	case len(name) > 2 && capitalized(name) && !cluster, listed("erroraction force recurse", strings.ToLower(name)):
		return "powershell-parameter"
	case command == "glob":
		return "glob-named-arguments"
	case listed("ls mkdir rm cp mv touch du ps kill sort uniq find which mktemp uname", command):
		return "bash-flag"
	}
	return ""
}
