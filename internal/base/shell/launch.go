package shell

import (
	"slices"
	"strings"
)

// A grammar describes a program's options, as getopt would read them.
type grammar struct {
	// These three are lists of option names, without dashes and separated by spaces.
	valued   string // options that take a value
	optional string // options that take a value only if it is attached
	inert    string // options with which the program runs no command, such as help
	// operands is the number of words between the options and the command, such as timeout's duration.
	operands int
	// permute means that options may follow operands.
	permute bool
}

// launcher returns the grammar of a program that runs another command, and false for any other program.
func launcher(program string) (g grammar, ok bool) {
	switch program {
	case "env":
		g = grammar{valued: "u C S P a unset chdir split-string argv0"}
	case "xargs":
		g = grammar{valued: "a d E I J L n P R S s arg-file delimiter max-args max-procs max-chars process-slot-var", optional: "e i l"}
	case "sudo":
		g = grammar{
			valued: "a C c D g h p R r T t U u auth-type close-from login-class chdir group host prompt chroot " +
				"role command-timeout type other-user user",
			inert: "e K l V v edit remove-timestamp list validate",
		}
	case "doas":
		g = grammar{valued: "a C u", inert: "C L"}
	case "nohup":
	case "busybox":
		g = grammar{inert: "list list-full install"}
	case "setsid":
		g = grammar{inert: "h V"}
	case "timeout":
		g = grammar{valued: "k s kill-after signal", operands: 1}
	case "nice":
		g = grammar{valued: "n adjustment"}
	case "stdbuf":
		g = grammar{valued: "i o e input output error"}
	case "exec":
		g = grammar{valued: "a"}
	case "time":
		g = grammar{valued: "f o format output", inert: "V"}
	case "flock":
		g = grammar{valued: "w E timeout wait conflict-exit-code", inert: "h V", operands: 1}
	case "taskset":
		g = grammar{inert: "p h V pid", operands: 1}
	case "chrt":
		g = grammar{valued: "T P D sched-runtime sched-period sched-deadline", inert: "p m h V pid max"}
	case "script":
		g = grammar{
			valued:   "c B E I O T m o command log-io echo log-in log-out log-timing logging-format output-limit",
			optional: "t",
			inert:    "h V",
			permute:  true,
		}
	case "watch":
		g = grammar{valued: "n q interval equexit", optional: "d", inert: "h v"}
	case "parallel":
		g = grammar{
			valued: "a C d E I j L N n P S s arg-file colsep delimiter jobs max-procs max-args max-replace-args max-chars " +
				"sshlogin joblog results timeout delay retries halt workdir tmpdir env block header tagstring memfree load nice",
			optional: "e i l",
			inert:    "h V dry-run",
		}
	case "command":
		g = grammar{inert: "v V"}
	default:
		return g, false
	}
	g.inert += " help version"
	return g, true
}

// listed reports whether name is among the words of list.
func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

// launched returns what the command c would start: either the words of another command, or code for a shell. Both are nil if c
// starts nothing.
func launched(c Command) (next []Word, code *Word) {
	program := c.Program()
	args := c.Words[1:]
	switch {
	case program == "eval":
		return nil, joined(args)
	case program == "pwsh" || program == "powershell":
		i := slices.IndexFunc(args, func(w Word) bool { return listed("-c -command", strings.ToLower(w.Text)) })
		if i >= 0 {
			return nil, joined(args[i+1:])
		}
		return nil, nil
	case isPOSIX(program) || listed("fish csh tcsh", program):
		return nil, shellCode(args, c.Input)
	}
	return launchedByWrapper(c)
}

// launchedByWrapper is launched for a program such as env, sudo or xargs, whose arguments end in a command.
func launchedByWrapper(c Command) (next []Word, code *Word) {
	program := c.Program()
	args := c.Words[1:]
	g, ok := launcher(program)
	if !ok {
		return nil, nil
	}
	// For "timeout -k 5 60 make test", given holds -k, and rest is "60 make test" until the operand 60 is dropped.
	given, rest := g.split(args)
	if _, inert := given.get(g.inert); inert || len(rest) < g.operands {
		return nil, nil
	}
	rest = rest[g.operands:]
	sh := func(args ...Word) []Word { return append([]Word{{Text: "sh", Literal: true}}, args...) }
	dashC := Word{Text: "-c", Literal: true}
	switch program {
	case "env":
		if line, ok := given.get("S split-string"); ok {
			return slices.Concat(c.Words[:1], fields(line), rest), nil
		}
		return withoutAssignments(rest), nil
	case "sudo", "doas":
		rest = withoutAssignments(rest)
		if _, ok := given.get("s i shell login"); ok && len(rest) == 0 {
			return sh(), nil
		}
	case "chrt": // Some policies need no priority.
		if len(rest) > 0 && (!rest[0].Literal || strings.Trim(rest[0].Text, "0123456789") == "") {
			return rest[1:], nil
		}
	case "flock":
		if len(rest) > 1 && listed("-c --command", rest[0].Text) {
			return sh(dashC, rest[1]), nil
		}
	case "script":
		// BSD's script takes a command after the file.
		_, operands := grammar{valued: g.valued}.split(args)
		if len(operands) > 1 && !strings.HasPrefix(operands[1].Text, "-") {
			return operands[1:], nil
		}
		if line, ok := given.get("c command"); ok {
			return sh(dashC, line), nil
		}
		return rest[min(1, len(rest)):], nil
	case "watch":
		if _, direct := given.get("x exec"); !direct {
			return nil, joined(rest)
		}
	case "parallel":
		i := slices.IndexFunc(rest, func(w Word) bool { return strings.HasPrefix(w.Text, ":::") })
		if i == 0 && rest[0].Text == ":::" { // Each argument is a command line.
			return nil, &Word{Text: strings.Join(texts(rest[1:]), "\n"), Literal: joined(rest).Literal}
		}
		if i >= 0 {
			rest = rest[:i]
		}
		if _, direct := given.get("q quote"); !direct {
			return nil, joined(rest)
		}
	}
	return rest, nil
}

// findActions returns the words of each -exec, or the like, among find's arguments.
func findActions(args []Word) (all [][]Word) {
	for i := 0; i < len(args); i++ {
		if !listed("-exec -execdir -ok -okdir", args[i].Text) {
			continue
		}
		start := i + 1
		// An action ends at ";" or at "{} +".
		for i < len(args) && args[i].Text != ";" && (args[i].Text != "+" || args[i-1].Text != "{}") {
			i++
		}
		all = append(all, args[start:i])
	}
	return all
}

// shellCode returns what a shell with these arguments would read as commands.
func shellCode(args []Word, input *Word) *Word {
	// letters collects the short options, such as "ec" for "bash -e -c".
	var letters string
	for len(args) > 0 && strings.IndexAny(args[0].Text, "-+") == 0 {
		option := args[0].Text
		args = args[1:]
		if option == "--" || option == "-" {
			break
		}
		long := strings.HasPrefix(option, "--")
		if !long && option[0] == '-' {
			letters += option[1:]
		}
		takesValue := listed("--rcfile --init-file", option) || !long && strings.ContainsAny(option, "oO")
		if takesValue && len(args) > 0 {
			args = args[1:]
		}
	}
	switch {
	case strings.Contains(letters, "n"): // It only checks the syntax.
	case strings.Contains(letters, "c") && len(args) > 0:
		return &args[0]
	case strings.Contains(letters, "s") || len(args) == 0:
		return input
	}
	return nil
}

// joined returns the words as one, with spaces between them.
func joined(words []Word) *Word {
	return &Word{
		Text:    strings.Join(texts(words), " "),
		Literal: !slices.ContainsFunc(words, func(w Word) bool { return !w.Literal }),
	}
}

// fields splits a line into words, as env -S does.
func fields(line Word) []Word {
	// After a program's name, an assignment or a keyword parses as a plain word.
	text := "env " + line.Text
	stmts, _ := statements(text)
	if len(stmts) == 0 {
		return nil
	}
	words := walker{text: text}.words(stmts[0].Cmd)
	if len(words) == 0 {
		return nil
	}
	return words[1:]
}

func withoutAssignments(words []Word) []Word {
	for len(words) > 0 && (words[0].Text == "-" || strings.Contains(words[0].Text, "=")) {
		words = words[1:]
	}
	return words
}
