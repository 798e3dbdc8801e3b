package nushell

// A rule is a kind of mistake, and what to write instead.
type rule struct{ id, message string }

// rules returns the rules, the highest priority first.
func rules() []rule {
	return []rule{
		{
			"stderr-redirect",
			"Nushell has no 2>&1. Merge the streams with `^make o+e>| lines`, or get stdout, stderr and exit_code from `^make | complete`.",
		},
		{
			"stderr-as-word",
			"Nushell passes 2>FILE and &> to the command as arguments. Write `^make e> /dev/null`, or `^make o+e> all.log` for both streams.",
		},
		{"stderr-file", "Nushell has no 2>. Write `^make e> errors.log`, or `^make e>> errors.log` to append."},
		{
			"stdout-redirect",
			"In Nushell, > compares and does not redirect. " +
				"Write `^make o> out.txt` or `'text' | save --force out.txt`; for stderr, `print --stderr 'text'`.",
		},
		{"stdin-redirect", "Nushell has no < and no here-documents. Pipe the input in: `open --raw in.txt | ^sort`, or `'text' | ^sort`."},
		{"powershell-env", "Environment variables take a dot: `$env.PATH`."},
		{
			"bare-assignment",
			"Declare a variable with `let x = 1`, or with `mut x = 1` to change it later. Set an environment variable with `$env.NAME = 'value'`.",
		},
		{"foreach-loop", "Nushell has no foreach. Write `for x in [1 2] { print $x }` or `[1 2] | each {|x| $x * 2 }`."},
		{
			"powershell-cmdlet",
			"That is a PowerShell cmdlet. Use Nushell's own commands, such as ls, open, where, each and select; `help --find word` searches them.",
		},
		{
			"and-or",
			"Nushell has no && or ||. " +
				"Write `^make; ^make test`, which stops at a failure, or `try { ^make } catch { print failed }`; conditions use and and or.",
		},
		{
			"command-substitution",
			"Leave out the dollar sign: `let here = (pwd)`, or `$\"in (pwd)\"` inside a string. For the text itself, use single quotes.",
		},
		{"exit-status", "Get the exit status from `(^make | complete).exit_code`, or from `$env.LAST_EXIT_CODE`."},
		{
			"bash-flag",
			"That is Nushell's own command, which has other flags: `ls **/*` lists recursively, and `mkdir a/b` makes the parents. " +
				"For the system's program, write a caret, as in `^ls -R`.",
		},
		{"comma-column", "Separate columns with spaces, not commas: `ls | select name size`."},
		{"array-literal", "Write a list in square brackets: `[1 2 3]`."},
		{"export-assignment", "Set an environment variable with `$env.NAME = 'value'`, or for one command with `NAME=value ^make`."},
		{"current-item", "Name the item in a closure, `ls | each {|row| $row.name }`, or name the column, `ls | where size > 1kb`."},
		{"powershell-not", "Negate with not: `if not ('a.txt' | path exists) { print missing }`."},
		{
			"deprecated-flags",
			"That is a PowerShell flag. " +
				"In Nushell each is a stage of the pipeline: `first 2`, `last 2`, `skip 2`, `uniq` or `sort-by size --reverse`.",
		},
		{
			"powershell-parameter",
			"That is a PowerShell parameter. Nushell's flags look like `ls --all` or `ls -a`, and `help ls` lists a command's own.",
		},
		{"negative-count", "A count cannot be negative. Write `last 2` for the last two rows, or `drop 2` for all but those."},
		{"percent-sigil", "In Nushell, % is not a loop. Write `[1 2] | each {|x| $x * 2 }`."},
		{
			"pipe-redirect",
			"A redirection is not a stage of a pipeline. Write `ls | to json | save out.json`, `^make o> out.txt` or `^make o+e>| lines`.",
		},
		{
			"glob-named-arguments",
			"Give glob one pattern, with the folder in it: `glob 'src/**/*.rs'`. To narrow it, write `glob '**/*' --depth 2 --no-dir`.",
		},
		{"background", "Nushell passes & to the command as an argument. Write `job spawn { ^make }` to run it in the background."},
		{
			"string-variable",
			"Nushell expands nothing in a plain string. Write `$env.HOME`, or `$\"in ($env.HOME)\"`; for the text itself, use single quotes.",
		},
		{"brace-expansion", "Nushell does not expand braces here. Name each path, as in `mkdir src/a src/b`."},
		{"line-continuation", "A backslash does not continue a line. Write the command on one line, or put parentheses round all of its lines."},
	}
}
