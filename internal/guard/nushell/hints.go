package nushell

// A Hint is advice to add to a result that shows a known error or warning.
type Hint struct {
	// Pattern is a JavaScript regular expression, to be compiled with the flag m.
	ID, Pattern, Message string
}

// Hints returns the hints for Nushell's commonest errors and warnings.
func Hints() []Hint {
	// Colour may surround each part of a report's first line.
	const color = `(?:\x1b\[[0-9;]*m)*`
	report := func(level, code string) string {
		return `^` + color + level + `: ` + color + `nu::` + code + `\b`
	}
	return []Hint{
		{
			"deprecated-flag",
			report("Warning", "parser::deprecated"),
			"The command ran, but it uses something deprecated. " +
				"Use the replacement that the warning names, such as `get --optional name` for get -i.",
		},
		{
			"unknown-flag",
			report("Error", "parser::unknown_flag"),
			"Nushell's own commands have their own flags, which `help ls` lists for ls. For the system's program, write a caret, as in `^ls -R`.",
		},
		{
			"variable-not-found",
			report("Error", "parser::(?:variable_not_found|env_var_not_var)"),
			"Declare a variable in the same command, with `let x = 1`. Environment variables are read as `$env.HOME`.",
		},
		{
			"immutable-variable",
			report("Error", "parser::assignment_requires_mutable_variable"),
			"A variable from let cannot change. Write `mut x = 1; $x = 2`.",
		},
		{
			"column-not-found",
			report("Error", "shell::column_not_found"),
			"See which columns there are with `columns`. For one that may be missing, write `get name?` or `$env.NAME?`.",
		},
		{
			"command-not-found",
			report("Error", "shell::external_command") + `[\s\S]{0,2000}?Command .+ not found`,
			"No command or program has that name; search with `help --find word`. In an interpolated string, parentheses run code.",
		},
		{
			"input-type",
			report("Error", "(?:parser::input_type_mismatch|shell::only_supports_this_input_type)"),
			"See what the pipeline carries with `describe`. Turn text into data with `lines` or `from json`, and data into text with `to text`.",
		},
		{
			"duration-unit",
			report("Error", "parser::parse_mismatch") + `[\s\S]{0,2000}?expected duration`,
			"A duration needs one of Nushell's units: `sleep 500ms`, `sleep 2sec` or `sleep 1min`.",
		},
	}
}
