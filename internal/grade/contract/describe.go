package contract

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
)

// wanted describes what a contract requires, as in "Bash to succeed".
// It leaves out the values of arguments, which may be content.
func wanted(c spec.Contract) string {
	calls := label(c.Calls)
	switch c.Form {
	case spec.FormSucceeds:
		return calls + " to succeed"
	case spec.FormRejected:
		return calls + " to be rejected" + clause(" with ", c.Errors, " or ")
	case spec.FormEvery:
		return "every " + calls + " " + since(c.After, c.Until)
	case spec.FormWhen:
		var parts []string
		for _, m := range c.Then {
			parts = append(parts, label(&m))
		}
		text := "after " + calls + clause(", ", parts, " then ")
		if c.Forbid != nil {
			text += ", with no " + label(c.Forbid) + " meanwhile"
		}
		return text
	case spec.FormScope:
		var names []string
		for _, k := range c.Scope {
			names = append(names, k.Name)
		}
		return "every " + calls + clause(" in one ", names, ", ")
	case spec.FormOnce:
		return calls + " to succeed only once" + clause(" for each ", c.Key, ", ")
	case spec.FormStops:
		return "a clean stop after " + calls
	case spec.FormExpr:
		if c.Calls != nil {
			return "the expression to hold for every " + calls
		}
	}
	return "the expression to hold"
}

// clause returns lead followed by the joined items, or "" if there are no items.
func clause(lead string, items []string, sep string) string {
	if len(items) == 0 {
		return ""
	}
	return lead + strings.Join(items, sep)
}

func since(after, until *spec.Matcher) string {
	if until == nil {
		return "after " + label(after)
	}
	return "after " + label(after) + " with no " + label(until) + " since"
}

// label puts a matcher into words.
func label(m *spec.Matcher) string {
	if m == nil {
		return ""
	}
	var notes []string
	add := func(note string) {
		if note != "" {
			notes = append(notes, note)
		}
	}
	add(m.Status)
	add(clause("error ", m.Errors, " or "))
	add(clause("matching ", slices.Sorted(maps.Keys(m.Args)), ", "))
	add(clause("with ", m.Has, ", "))
	add(clause("same ", slices.Sorted(maps.Keys(m.Same)), ", "))
	if m.Stage > 0 {
		add(fmt.Sprintf("stage %d", m.Stage))
	}
	if m.After != nil {
		add(since(m.After, m.Until))
	}
	text := strings.Join(m.Tools, " or ")
	if len(notes) > 0 {
		text += " (" + strings.Join(notes, "; ") + ")"
	}
	return text
}
