package spec

// A Contract is a rule over the ordered calls of a trial. Form says which of
// the other fields apply; docs/contracts.md gives their meaning.
type Contract struct {
	Form Form `json:"form"`
	// Calls selects the calls that the rule is about. Only FormExpr may lack it.
	Calls *Matcher `json:"calls,omitempty"`

	Errors []string   `json:"errors,omitempty"` // FormRejected
	After  *Matcher   `json:"after,omitempty"`  // FormEvery
	Until  *Matcher   `json:"until,omitempty"`  // FormEvery
	Then   []Matcher  `json:"then,omitempty"`   // FormWhen
	Forbid *Matcher   `json:"forbid,omitempty"` // FormWhen
	Scope  []ScopeKey `json:"scope,omitempty"`  // FormScope
	Key    []string   `json:"key,omitempty"`    // FormOnce
	Allow  *Matcher   `json:"allow,omitempty"`  // FormStops
	Expr   string     `json:"expr,omitempty"`   // FormExpr
}

// A Form is a kind of Contract, named by its key in a grader.
type Form string

// The forms of contract.
const (
	FormSucceeds Form = "succeeds"
	FormRejected Form = "rejected"
	FormEvery    Form = "every"
	FormWhen     Form = "when"
	FormScope    Form = "scope"
	FormOnce     Form = "once"
	FormStops    Form = "stops"
	FormExpr     Form = "expr"
)

// A Matcher selects the calls that meet all of its conditions. Its paths are
// dotted, and lead into the arguments or, after "result.", into the result.
type Matcher struct {
	// Tools holds names, in which * stands for any text.
	Tools []string `json:"tools"`
	// Args maps each path to its allowed values.
	Args   map[string][]string `json:"args,omitempty"`
	Has    []string            `json:"has,omitempty"`
	Status string              `json:"status,omitempty"`
	Errors []string            `json:"errors,omitempty"`
	// Stage counts from 1; 0 is any.
	Stage int `json:"stage,omitempty"`
	// After requires an earlier matching call. Until cancels that: no call that Until selects may have come in between.
	After *Matcher `json:"after,omitempty"`
	Until *Matcher `json:"until,omitempty"`
	// Same maps paths in the later of two related calls to paths in the earlier.
	Same map[string]string `json:"same,omitempty"`
}

// A ScopeKey is one dimension of a scope.
type ScopeKey struct {
	Name  string   `json:"name"`
	Paths []string `json:"paths"`
	// Is lists the aliases of the allowed value. If it is empty, any one value is allowed.
	Is []string `json:"is,omitempty"`
	// Active is what an absent argument means; "" is the allowed value.
	Active string `json:"active,omitempty"`
}
