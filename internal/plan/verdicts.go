package plan

import (
	"github.com/keepcut/keepcut/internal/instruction/prune"
	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// Verdicts returns what is stored of a search's conclusion after so many trials. They are good even with an error, which is about their patch.
func (a *Ablation) Verdicts(c ablate.Conclusion, trials int) (v result.Verdicts, err error) {
	kept := make([]bool, len(c.Units))
	for i, u := range c.Units {
		kept[i] = !u.Remove
	}
	v = result.Verdicts{
		Schema:     spec.Schema,
		Trials:     trials,
		Conclusion: c,
		LoadBefore: a.Load(a.Instructions.All()),
		LoadAfter:  a.Load(a.Subset(kept)),
	}
	v.Patch, err = prune.Make(a.PatchDir(), a.Instructions, a.Subset(kept))
	if err == nil {
		v.Diff, _ = v.Patch.Diff() // the files may have been edited meanwhile, which prune reports
	}
	return v, err
}
