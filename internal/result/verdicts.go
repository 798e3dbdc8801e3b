package result

import (
	"github.com/keepcut/keepcut/internal/instruction/prune"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// VerdictsOf returns the stored form of a search's conclusion after the given number of trials.
// The verdicts are valid even with an error, which concerns only their patch.
func VerdictsOf(a *plan.Ablation, c ablate.Conclusion, trials int) (v Verdicts, err error) {
	if c.Edit != nil {
		return Verdicts{Schema: spec.Schema, Trials: trials, Conclusion: c}, nil
	}
	kept := make([]bool, len(c.Units))
	for i, u := range c.Units {
		kept[i] = !u.Remove
	}
	v = Verdicts{
		Schema:     spec.Schema,
		Trials:     trials,
		Conclusion: c,
		LoadBefore: a.Project.SentTokens(a.Project.Instructions.All()),
		LoadAfter:  a.Project.SentTokens(a.Subset(kept)),
	}
	v.Patch, err = prune.Make(a.Project.PatchDir(), a.Project.Instructions, a.Subset(kept))
	if err == nil {
		v.Diff, _ = v.Patch.Diff() // the files may have been edited meanwhile, which prune reports
	}
	return v, err
}
