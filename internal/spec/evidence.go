package spec

import "encoding/json"

// A Bound sets limits on one of the Measures. With an ID, it limits the count of that id within the measure. Min or Max may be
// nil.
type Bound struct {
	Measure string   `json:"measure"`
	ID      string   `json:"id,omitempty"`
	Min     *float64 `json:"min,omitempty"`
	Max     *float64 `json:"max,omitempty"`
}

// FirstCommand requires the first shell call to be Command, and to end in an error, a warning or a refusal.
type FirstCommand struct {
	Command string `json:"command"`
}

// Recovery requires the second shell call's result to be clean, and to match.
type Recovery struct {
	Pattern string `json:"pattern"`
	Flags   string `json:"flags,omitempty"`
}

// Output requires the first shell call's result to be clean, and to be JSON of the same value.
type Output struct {
	Equals json.RawMessage `json:"equals"`
}

// A Role is a grader's part in the summary of a teaching run. Its value is the JSON key in that summary's rows.
type Role string

// The roles.
const (
	AnswerRole   Role = "answerMatched"
	CallsRole    Role = "withinCalls"
	FirstRole    Role = "firstCommandMatched"
	RecoveryRole Role = "recoveryMatched"
	OutputRole   Role = "outputMatched"
)

// Role returns g's role, or "".
func (g Grader) Role() Role {
	switch {
	case g.Regex != nil && g.Regex.Target == TargetReply:
		return AnswerRole
	case g.Measure != nil && g.Measure.Measure == ShellCalls:
		return CallsRole
	case g.FirstCommand != nil:
		return FirstRole
	case g.Recovery != nil:
		return RecoveryRole
	case g.Output != nil:
		return OutputRole
	}
	return ""
}
