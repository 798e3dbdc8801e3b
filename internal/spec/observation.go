package spec

// An Observation is what a strategy learns from a trial.
type Observation struct {
	Outcome Outcome
	// Reached lists the on-demand instruction files that the model was seen to get, by path.
	Reached []string
	// Limited means that the agent ran out of time or turns.
	Limited bool `json:",omitempty"`
	// Graders holds each grader's outcome, by its name. It is nil if the trial passed or was not graded.
	Graders map[string]Outcome `json:",omitempty"`
	// Rules holds each rule grader's outcome, by its name: Followed, Broken, DidNotApply or Soft.
	Rules map[string]Outcome `json:",omitempty"`
	// Dollars and Tokens are what the agent used, not counting judges. Each is 0 if it is unknown.
	Dollars float64 `json:",omitempty"`
	Tokens  int     `json:",omitempty"`
}

// Of returns the outcome of one grader, or of the whole trial if grader is "".
func (o Observation) Of(grader string) Outcome {
	if grader == "" || o.Outcome == Pass {
		return o.Outcome
	}
	if outcome, found := o.Graders[grader]; found {
		return outcome
	}
	return Error
}

// Observation returns what a strategy learns from r.
func (r Record) Observation() Observation {
	last := r.Last()
	o := Observation{
		Outcome: r.Outcome,
		Reached: last.Reached,
		Limited: r.DecidingLimit() != "",
	}
	if len(r.Rules) > 0 {
		o.Rules = make(map[string]Outcome, len(r.Rules))
	}
	for _, finding := range r.Rules {
		o.Rules[finding.Grader] = finding.Outcome
	}
	if last.Cost != nil {
		o.Dollars = max(*last.Cost-last.JudgeCost, 0)
	}
	if last.Usage != nil {
		o.Tokens = last.Usage.Context() + last.Usage.Output
	}
	if r.Outcome == Pass || len(r.Findings) == 0 {
		return o
	}
	o.Graders = map[string]Outcome{}
	for _, finding := range r.Findings {
		// Of two graders with one name, the one that did not pass counts.
		if earlier, found := o.Graders[finding.Grader]; !found || earlier == Pass {
			o.Graders[finding.Grader] = finding.Outcome
		}
	}
	return o
}
