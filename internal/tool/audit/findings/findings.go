// Package findings finds what is wrong with instructions, without a grader or a model.
//
// FindDuplicates reads only the instructions, and FindGone also reads the repository's history.
// A Usage sees conversations one by one, and finds what is unused or could have a narrower scope.
//
// A maintainer must accept a finding on sight, so each check stays silent when it is in doubt.
package findings

// A Kind says what is wrong with a unit.
type Kind string

// The kinds of finding.
const (
	Duplicate Kind = "duplicate" // the same text is sent twice in one request
	Gone      Kind = "gone"      // a line names something that the repository has removed since
	Unused    Kind = "unused"    // no conversation ran the unit's commands, or loaded the unit
	Scope     Kind = "scope"     // the unit is always sent, but is about files that few conversations touch
)

// A Finding is one fault of one unit. It quotes instructions, and never a conversation.
type Finding struct {
	Kind Kind
	// Unit is the id of the unit.
	Unit string
	// File is the path of the unit's file, and Line counts from 1.
	File string
	Line int
	// Detail says what was found, and Next says what to do about it.
	Detail, Next string
	// Tokens is what acting on the finding would save in a request that has the unit. It is 0 for Gone.
	Tokens int
	// Commit is the id of the commit that removed what is Gone.
	Commit string
	// Glob matches the files that the unit is about, for Scope.
	Glob string
}
