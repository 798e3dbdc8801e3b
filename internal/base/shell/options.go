package shell

import (
	"strings"
)

// options holds the options that were given, by name, with any values.
type options map[string]Word

// get returns the value of the first option in list that was given.
func (o options) get(list string) (Word, bool) {
	for name := range strings.FieldsSeq(list) {
		if value, ok := o[name]; ok {
			return value, true
		}
	}
	return Word{}, false
}

// split separates options from the words that follow them.
func (g grammar) split(args []Word) (options, []Word) {
	given := options{}
	var operands []Word
	for len(args) > 0 {
		arg := args[0]
		isOption := len(arg.Text) > 1 && arg.Text[0] == '-'
		if !isOption && !g.permute {
			return given, args
		}
		args = args[1:]
		if !isOption {
			operands = append(operands, arg)
			continue
		}
		if arg.Text == "--" {
			break
		}
		name, value, attached := g.option(arg.Text, given)
		given[name] = Word{Text: value, Literal: arg.Literal}
		if !attached && listed(g.valued, name) && len(args) > 0 {
			given[name] = args[0]
			args = args[1:]
		}
	}
	return given, append(operands, args...)
}

// option reads a word such as -abc or --name=value. It returns the word's last option, and adds any earlier ones to given.
func (g grammar) option(word string, given options) (name, value string, attached bool) {
	if long, ok := strings.CutPrefix(word, "--"); ok {
		return strings.Cut(long, "=")
	}
	for i := 1; i < len(word); i++ {
		name, value = word[i:i+1], word[i+1:]
		if listed(g.valued, name) || listed(g.optional, name) {
			break
		}
		given[name] = Word{}
	}
	return name, value, value != ""
}
