package scan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/guard/banner"
)

// Counts is the result of a scan. The fields after Totals count only the results of shell calls.
type Counts struct {
	SchemaVersion int `json:"schemaVersion"`
	Inputs        struct {
		Files       int `json:"files"`
		JSONL       int `json:"jsonl"`
		EvalSamples int `json:"evalSamples"`
		// Unrecognized counts the files that have events, but none of a known format.
		Unrecognized int `json:"unrecognized,omitempty"`
		Trajectories int `json:"trajectories,omitempty"`
		Runs         int `json:"runs,omitempty"`
		Trials       int `json:"trials,omitempty"`
		// Errors are the trials in error. A scan counts their calls, although a run's summary does not.
		Errors int `json:"errorTrials,omitempty"`
		// Bounded trials have no text to count, and Incomplete ones may lack shell calls.
		Bounded    int `json:"boundedTrials,omitempty"`
		Incomplete int `json:"incompleteTrials,omitempty"`
	} `json:"inputs"`
	Totals struct {
		Events       int `json:"events"`
		ToolCalls    int `json:"toolCalls"`
		ToolResults  int `json:"toolResults"`
		ShellCalls   int `json:"shellCalls"`
		ShellResults int `json:"shellResults"`
		Unanswered   int `json:"shellCallsWithoutResult"`
		Unmatched    int `json:"unmatchedToolResults"`
	} `json:"totals"`
	Exits struct {
		Succeeded int `json:"succeeded"`
		Failed    int `json:"failed"`
		Unknown   int `json:"unknown"`
	} `json:"exits"`
	Failed struct {
		WithHints    int `json:"withHints"`
		WithoutHints int `json:"withoutHints"`
	} `json:"failed"`
	Refusals struct {
		Results   int `json:"results"`
		WithoutID int `json:"withoutId"`
		IDs       IDs `json:"ids"`
	} `json:"refusals"`
	Hints        Found `json:"hints"`
	Diagnostics  Found `json:"nuDiagnostics"`
	Deprecations struct {
		Results     int `json:"results"`
		WithHint    int `json:"withHint"`
		WithoutHint int `json:"withoutHint"`
	} `json:"deprecations"`
}

// Found counts the results that have a hint, or that have a diagnostic: in all, and by id.
type Found struct {
	Results int `json:"results"`
	IDs     IDs `json:"ids"`
}

func (f *Found) add(ids []string) {
	if len(ids) > 0 {
		f.Results++
		f.IDs.add(ids)
	}
}

// IDs counts results by id.
type IDs map[string]int

func (m *IDs) add(ids []string) {
	if *m == nil {
		*m = IDs{}
	}
	for _, id := range ids {
		(*m)[id]++
	}
}

// MarshalJSON sorts the ids as Unicode's collation does, with punctuation before digits.
func (m IDs) MarshalJSON() ([]byte, error) {
	rank := strings.NewReplacer("_", "\x01", "-", "\x02", ":", "\x03")
	var pairs []string
	for _, id := range slices.SortedFunc(maps.Keys(m), func(a, b string) int { return cmp.Compare(rank.Replace(a), rank.Replace(b)) }) {
		key, _ := json.Marshal(id) // a string always has a JSON form
		pairs = append(pairs, fmt.Sprintf("%s:%d", key, m[id]))
	}
	return []byte("{" + strings.Join(pairs, ",") + "}"), nil
}

func (c *Counts) call(shell bool) {
	c.Totals.ToolCalls++
	if shell {
		c.Totals.ShellCalls++
		c.Totals.Unanswered++
	}
}

func (c *Counts) shellResult(m banner.Marks) {
	c.Totals.ShellResults++
	c.Totals.Unanswered--
	switch {
	case m.Exit == nil:
		c.Exits.Unknown++
	case *m.Exit == 0:
		c.Exits.Succeeded++
	case len(m.Hints) > 0:
		c.Exits.Failed++
		c.Failed.WithHints++
	default:
		c.Exits.Failed++
		c.Failed.WithoutHints++
	}
	if m.Refused {
		c.Refusals.Results++
		c.Refusals.IDs.add(m.Refusals)
		if len(m.Refusals) == 0 {
			c.Refusals.WithoutID++
		}
	}
	c.Hints.add(m.Hints)
	c.Diagnostics.add(m.Diagnostics)
	if m.Deprecated {
		c.Deprecations.Results++
		if slices.Contains(m.Hints, "deprecated-flag") {
			c.Deprecations.WithHint++
		} else {
			c.Deprecations.WithoutHint++
		}
	}
}
