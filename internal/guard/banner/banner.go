// Package banner writes the lines with which a guard refuses a command or adds
// a hint, and finds them again, with Nushell's diagnostics, in a tool's result. The lines look like this:
//
//	keepcut: refusing a no-sudo command. Do not use sudo.
//	Hint (unknown-flag): Nushell's own commands have their own flags.
//
// The package also reads the lines of dsh-nu, a plugin that guards dsh's Nushell in the same way.
package banner

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

const (
	refusing    = "keepcut: refusing "
	oldRefusing = "dsh-nu: refusing "
	deprecation = "Warning: nu::parser::deprecated"
	maxID       = 64
)

// Refusal returns what an agent is told of a command that a rule refuses.
func Refusal(id, message string) string {
	article := "a "
	if strings.IndexAny(id, "aeiou") == 0 {
		article = "an "
	}
	return refusing + article + id + " command. " + message
}

// Hint returns the line that is added to a result. A message of several lines
// is joined, so that Read can tell it from the command's own output.
func Hint(id, message string) string {
	if strings.ContainsAny(message, "\r\n") {
		message = strings.Join(strings.Fields(message), " ")
	}
	return "Hint (" + id + "): " + message
}

// ValidID reports whether id is a lower-case letter followed by up to 63 lower-case letters, digits or dashes.
func ValidID(id string) bool { return isName(id, '-') }

// isName reports whether s is a lower-case letter followed by lower-case letters, digits or the joiner, at most maxID in all.
func isName(s string, joiner byte) bool {
	if s == "" || len(s) > maxID || s[0] < 'a' || s[0] > 'z' {
		return false
	}
	for _, c := range []byte(s) {
		if (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != joiner {
			return false
		}
	}
	return true
}

// Marks are the refusals, hints and diagnostics that a result shows. Each list has an id once, in the order of the text.
type Marks struct {
	// Refused means that the result shows a refusal. Refusals is empty for dsh-nu's refusal of a handoff
	// (a command such as "bash -c …"), which names no id.
	Refused         bool
	Refusals, Hints []string
	// Diagnostics are the codes of Nushell's errors and warnings, such as nu::shell::io::not_found.
	Diagnostics []string
	// Deprecated means that Nushell warned of something deprecated.
	Deprecated bool
	// Exit is N if the last line, hints aside, is "[exit code: N]".
	Exit *int
}

// Read finds the marks in a result. A mark counts only at the start of a line, or after the prefix that a harness puts before a
// hook's message.
func Read(text string) Marks {
	var m Marks
	var last string
	for line := range strings.Lines(Strip(text)) {
		// Trim the spaces and control characters at the end of the line.
		for n := len(line); n > 0 && line[n-1] <= ' '; n-- {
			line = line[:n-1]
		}
		if line == "" {
			continue
		}
		if id, ok := hintID(line); ok {
			m.Hints = appendOnce(m.Hints, id)
			continue
		}
		last = line
		if isDiagnostic(line) {
			_, code, _ := strings.Cut(line, " ")
			m.Diagnostics = appendOnce(m.Diagnostics, code)
			m.Deprecated = m.Deprecated || line == deprecation
		} else if what, ok := refusal(line); ok {
			m.Refused = true
			if id, ok := refusalID(what); ok {
				m.Refusals = appendOnce(m.Refusals, id)
			}
		}
	}
	// Atoi would accept "+1", which no shell tool prints.
	if number, ok := strings.CutPrefix(last, "[exit code: "); ok && strings.HasSuffix(number, "]") && number[0] != '+' {
		if code, err := strconv.Atoi(number[:len(number)-1]); err == nil {
			m.Exit = &code
		}
	}
	return m
}

// ReadResult is Read for a result whose exit code may be known. It ignores a refusal that the command merely printed,
// as when the agent prints a guide that quotes one. A real refusal replaces the whole result, so it is on the first line.
// If the result has an exit code, keepcut's refusals on later lines therefore do not count.
func ReadResult(text string, exit *int) Marks {
	m := Read(text)
	m.Exit = cmp.Or(exit, m.Exit)
	if m.Refused && m.Exit != nil {
		first, rest, _ := strings.Cut(strings.TrimSpace(Strip(text)), "\n")
		restWithoutRefusals := strings.ReplaceAll(rest, refusing, ".")
		reread := Read(first + "\n" + restWithoutRefusals)
		m.Refused = reread.Refused
		m.Refusals = reread.Refusals
	}
	return m
}

// Output returns what a command printed: its result without escapes, hints or a last line "[exit code: 0]".
func Output(text string) string {
	var out strings.Builder
	for line := range strings.Lines(Strip(text)) {
		if _, isHint := hintID(strings.TrimRight(line, " \t\r\n")); !isHint {
			out.WriteString(line)
		}
	}
	return strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(out.String()), "[exit code: 0]"))
}

// appendOnce appends id unless ids has it. The id is copied, since a substring would keep the whole result in memory.
func appendOnce(ids []string, id string) []string {
	if slices.Contains(ids, id) {
		return ids
	}
	return append(ids, strings.Clone(id))
}

// cutEither is strings.CutPrefix for a prefix that is either a or b.
func cutEither(s, a, b string) (string, bool) {
	if rest, ok := strings.CutPrefix(s, a); ok {
		return rest, true
	}
	return strings.CutPrefix(s, b)
}

// hintID returns the id in a line that is a hint.
func hintID(line string) (string, bool) {
	rest, ok := cutEither(strings.TrimPrefix(line, "<hook_context>"), "Hint (", "Nushell hint (") // the tag is Gemini CLI's
	if !ok {
		return "", false
	}
	id, message, ok := strings.Cut(rest, "):")
	return id, ok && ValidID(id) && (message == "" || message[0] == ' ')
}

// isDiagnostic reports whether a line is the heading of a Nushell error or warning, such as "Error: nu::shell::io::not_found".
func isDiagnostic(line string) bool {
	code, ok := cutEither(line, "Error: nu::", "Warning: nu::")
	if !ok {
		return false
	}
	parts := 0
	for part := range strings.SplitSeq(code, "::") {
		parts++
		if !isName(part, '_') {
			return false
		}
	}
	return parts >= 2 && parts <= 5
}

// refusal returns what follows the word "refusing" in a line that is a refusal.
func refusal(line string) (string, bool) {
	line = strings.TrimPrefix(line, "Error: ")
	if rest, ok := strings.CutPrefix(line, "PreToolUse:"); ok { // Claude Code
		_, rest, _ = strings.Cut(rest, " ")
		if line, ok = strings.CutPrefix(rest, "hook error: "); !ok {
			return "", false
		}
		// If a hook exits with 2, its command comes first, in brackets. The command may hold "]: " too, so each is tried.
		for named := strings.HasPrefix(line, "["); named; {
			_, line, named = strings.Cut(line, "]: ")
			if what, ok := cutEither(line, refusing, oldRefusing); ok {
				return what, true
			}
		}
	}
	line, _ = cutEither(line, "Command blocked by PreToolUse hook: ", "Tool call blocked by PreToolUse hook: ") // Codex
	line = strings.TrimPrefix(line, "Tool execution blocked: ")                                                 // Gemini CLI
	return cutEither(line, refusing, oldRefusing)
}

// refusalID returns the ID from a text that starts "a ID command."
func refusalID(what string) (string, bool) {
	what, article := cutEither(what, "a ", "an ")
	id, rest, _ := strings.Cut(what, " ")
	return id, article && ValidID(id) && strings.HasPrefix(rest, "command.")
}
