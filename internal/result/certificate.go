package result

import (
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// A Certificate is the part of a Document that only certify has. Its tokens are estimates.
type Certificate struct {
	ablate.EditConclusion
	// Ref is the git ref that the instructions on disk were compared with, and Commit its commit.
	Ref    string `json:"against"`
	Commit string `json:"against_commit"`
	// TokensBefore and TokensAfter count the instructions that are sent with every request.
	TokensBefore int `json:"tokens_before"`
	TokensAfter  int `json:"tokens_after"`
}

// certify completes the document of a certification. Like an ablation's, it has no fixed-sample comparisons.
func (b *builder) certify(run *store.Run) error {
	search, v, err := LoadVerdicts(run)
	if err != nil {
		return err
	}
	edit := search.Problem.Edit
	if edit == nil || b.plan.Against == nil {
		return fmt.Errorf("%s: its %s describes no edit; restore the run, or remove its folder", input.Display(run.Dir), SearchFile)
	}
	c := &Certificate{Ref: b.plan.Against.Ref, Commit: b.plan.Against.Commit, TokensBefore: edit.TokensBefore, TokensAfter: edit.TokensAfter}
	c.EditConclusion = ablate.EditConclusion{
		Verdict: ablate.EditUndecided, Summary: "The run was killed, and was made by another version of keepcut.",
		Changes: edit.Changes, Checks: []ablate.Check{}, Untested: b.plan.Against.Uncovered,
	}
	if v.Conclusion.Edit != nil {
		c.EditConclusion = *v.Conclusion.Edit
	}
	for i, check := range c.Checks {
		j := slices.IndexFunc(b.plan.Cases, func(planned spec.PlannedCase) bool { return planned.Name == check.Case })
		if j >= 0 && !check.Rule {
			c.Checks[i].Claim = b.plan.Cases[j].Claim
		}
	}
	b.Certificate = c
	b.Complete = c.Finished
	b.listRules()
	b.means()
	return nil
}
