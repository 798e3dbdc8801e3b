package spec

import (
	"regexp"

	"golang.org/x/text/unicode/norm"
)

// Bounded is an allowlist of what may be stored of a trial's calls. Nothing else
// that the agent was told, said or saw leaves the slot.
type Bounded struct {
	// Servers are the MCP servers whose calls are kept.
	Servers []string `json:"servers,omitempty" yaml:"servers"`
	// Inputs are the arguments that are kept, as dotted paths.
	Inputs []string `json:"inputs,omitempty" yaml:"inputs"`
	// Errors are the error codes that are kept; any other is stored as OtherError.
	Errors []string `json:"errors,omitempty" yaml:"errors"`
}

// OtherError stands for an error code that is not on the allowlist.
const OtherError = "other"

// A Cleanup cancels what a trial left open outside its workspace. Its commands
// run under sh in the project's folder.
type Cleanup struct {
	// List prints the resources as JSON objects, in a list or one a line.
	List string `json:"list" yaml:"list"`
	// Cancel cancels the resource whose id is its first argument, $1.
	Cancel string `json:"cancel" yaml:"cancel"`
	// Marker is the text that labels a resource as created by this case. In a configuration, {{case}} stands for the case's name.
	Marker string `json:"marker" yaml:"marker"`
	// Open are the states in which a resource still needs cancelling.
	Open []string `json:"open" yaml:"open"`
	// IDKey, StateKey and MarkerKey name the keys of a resource's JSON object.
	IDKey     string `json:"id_key" yaml:"id_key"`
	StateKey  string `json:"state_key" yaml:"state_key"`
	MarkerKey string `json:"marker_key" yaml:"marker_key"`
}

// Marks reports whether text has the marker as a whole word: P1 is not in P10, P1-b, P1.2 or a/P1.
func (c Cleanup) Marks(text string) bool {
	const (
		separator   = `[^\pL\pN_./-]`
		punctuation = `[./-]*` // may touch the marker, unless it joins the marker to another word
	)
	marker := regexp.QuoteMeta(norm.NFC.String(c.Marker))
	whole := regexp.MustCompile(`(^|` + separator + `)` + punctuation + marker + punctuation + `($|` + separator + `)`)
	return whole.MatchString(norm.NFC.String(text))
}

// A Debt is a cleanup that has yet to succeed. Before holds the ids of the resources that had the marker before the trial began.
// Those belong to someone else, and are left alone.
type Debt struct {
	Schema int      `json:"schema"`
	Order  Order    `json:"order"`
	Before []string `json:"before"`
}
