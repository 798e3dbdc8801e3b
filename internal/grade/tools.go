package grade

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func label(m spec.CallMatch) string {
	if m.Input == "" {
		return m.Tool
	}
	return fmt.Sprintf("%s matching /%s/", m.Tool, m.Input)
}

// compactInput returns the text that an input_match pattern searches: the call's input, as JSON without spacing.
func compactInput(call *trace.Call) string {
	var input bytes.Buffer
	_ = json.Compact(&input, call.Input) // a call without input has none to match
	return input.String()
}

// matching returns the indexes in Trace.Calls of the calls that m selects. unseen says why there may be more such calls, or is "".
func (c check) matching(m spec.CallMatch) (indexes []int, unseen string, err error) {
	for i, call := range c.calls() {
		if call.Tool != m.Tool {
			continue
		}
		if m.Input == "" {
			indexes = append(indexes, i)
			continue
		}
		input := compactInput(call)
		if c.redacted(input) {
			return nil, "", errRedacted
		}
		n, _, err := c.find(m.Input, "", input, 1)
		if err != nil {
			return nil, "", err
		}
		if n > 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes, c.Trace.Unseen(m.Tool, m.Input != ""), nil
}

func (c check) toolUsed(t spec.ToolUsed) spec.Finding {
	wanted := describeRange(t.Count, "call", "calls") + " of " + label(t.CallMatch)
	indexes, unseen, err := c.matching(t.CallMatch)
	if err != nil {
		return errorFinding(wanted, err)
	}
	calls := c.calls()
	found := fmt.Sprintf("%d among %s", len(indexes), count(len(calls), "call", "calls"))
	if len(indexes) > 0 {
		found += ", first " + c.head(string(calls[indexes[0]].Input))
	}
	f := gradeCount(wanted, found, t.Count, len(indexes), unseen)
	if len(indexes) > 0 {
		f.FirstMatch = indexes[0] + 1
	}
	if t.Count.Max >= 0 && len(indexes) > t.Count.Max {
		f.Culprit = indexes[t.Count.Max] + 1
	}
	return f
}

func (c check) toolOrder(t spec.ToolOrder) spec.Finding {
	f := spec.Finding{Outcome: spec.Fail, Wanted: label(t.Before) + " before " + label(t.After)}
	before, beforeUnseen, beforeErr := c.matching(t.Before)
	after, afterUnseen, afterErr := c.matching(t.After)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return errorFinding(f.Wanted, err)
	}
	// doubt says why the trace may lack a call that would reverse the finding.
	var doubt string
	switch {
	case len(before) == 0 && len(after) == 0:
		f.Found = "neither call"
		if afterUnseen != "" {
			doubt = beforeUnseen
		}
	case len(before) == 0:
		f.Found = "no call of " + label(t.Before)
		doubt = beforeUnseen
	case len(after) == 0:
		f.Found = "no call of " + label(t.After)
		doubt = afterUnseen
	default:
		f.Found = fmt.Sprintf("calls %d and %d", before[0]+1, after[0]+1)
		doubt = beforeUnseen
		if before[0] < after[0] || before[0] == after[0] && c.isChained(t, c.calls()[after[0]]) {
			f.Outcome = spec.Pass
			doubt = afterUnseen
		}
	}
	if len(after) > 0 {
		f.Culprit = after[0] + 1
		f.FirstMatch = after[0] + 1
	}
	if doubt != "" {
		f.Outcome = spec.Soft
		f.Found = f.Found + ", but " + doubt
	}
	return f
}

// isChained reports whether one shell call, such as `make lint && git commit`, does t's two things in order.
// Only a rule grader looks inside a call. A case's own grader needs two calls, as in `claude plugin eval`.
func (c check) isChained(t spec.ToolOrder, call *trace.Call) bool {
	if !c.isRule || call.Tool != trace.Bash || t.Before.Input == "" || t.After.Input == "" {
		return false
	}
	input := compactInput(call)
	matchEnd := func(expr string) int {
		_, match, _ := c.find(expr, "", input, 1) // both patterns have just matched it
		return match.Start + len(match.Text)
	}
	return matchEnd(t.Before.Input) < matchEnd(t.After.Input)
}
