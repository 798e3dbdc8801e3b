package spec

import (
	"time"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// The kinds of endpoint that a Judge can go to without a harness.
const (
	ViaAnthropic = "anthropic"
	ViaOpenAI    = "openai"
)

// A Judge says how to ask a model for a grader or a mock. It holds no secret.
type Judge struct {
	// Via is a harness, or "anthropic" or "openai" for an endpoint of that kind.
	Via   string `json:"via,omitempty"`
	Model string `json:"model,omitempty"`
	// URL is the endpoint's address, and KeyEnv names the variable that holds its key. Both have defaults.
	URL    string `json:"url,omitempty"`
	KeyEnv string `json:"key_env,omitempty"`
}

// Direct reports whether j goes straight to an endpoint.
func (j Judge) Direct() bool { return j.Via == ViaAnthropic || j.Via == ViaOpenAI }

// A Question is one request to a Judge, with no conversation before it.
type Question struct {
	System, Prompt string
	// Script plays the model in a rehearsal.
	Script Script
}

// An Answer is a model's reply to a Question. When it is returned with an error, it holds the cost and usage of the failed call.
type Answer struct {
	Text, Model string
	// Cost, in US dollars, and Usage are nil when unknown.
	Cost  *float64
	Usage *trace.Usage
	// End says why a call failed, where that is known. ResetsAt and Overage are as in a trace.Summary.
	End      trace.End
	ResetsAt time.Time
	Overage  bool
	// Estimated and AssumedCost are as in a trace.Summary.
	Estimated   bool
	AssumedCost float64
}

// Charge returns what the answer counts against the budget.
func (a Answer) Charge() float64 {
	if a.Cost != nil {
		return *a.Cost
	}
	return a.AssumedCost
}

// Votes is how often a judge is asked about one criterion.
const Votes = 3

// A Judged is a criterion that a model decides.
type Judged struct {
	Criteria string `json:"criteria"`
	// Targets are the texts that the judge is shown, as for a Regex; Path is for TargetFile.
	Targets []string `json:"targets"`
	Path    string   `json:"path,omitempty"`
	// Task, if set, is shown too: a prose claim makes sense only beside its prompt.
	Task string `json:"task,omitempty"`
	// Baseline, if set, is a reference trace that the trial's trace must be no worse than.
	Baseline string `json:"baseline,omitempty"`
	// Script plays the judge in a rehearsal.
	Script Script `json:"script,omitempty"`
}

// A Vote is one of a judge's answers. Its Outcome is Error if it was not a readable verdict.
type Vote struct {
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason"`
}
