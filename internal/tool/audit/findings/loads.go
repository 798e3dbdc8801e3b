package findings

import (
	"slices"

	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// Loads returns the files that a saved conversation loaded on demand, each with the number of requests that were made before.
// Where only a call shows the loading, that number is estimated from the call's place among the calls.
func (u *Usage) Loads(t *trace.Trace) map[*instruction.File]int {
	triggers := map[*instruction.File]trigger{}
	for _, use := range u.units {
		if use.unit.File.Reach[t.Saved.Harness].Delivery == instruction.OnDemand {
			triggers[use.unit.File] = use.trigger
		}
	}
	loads := map[*instruction.File]int{}
	// see looks at one step of the conversation. The first step that loads a file counts.
	see := func(step *trace.Trace, after int) {
		if len(triggers) == 0 {
			return
		}
		a := activityOf(step)
		for file, trigger := range triggers {
			if trigger.isPulledBy(a) {
				loads[file] = after
				delete(triggers, file)
			}
		}
	}
	see(&trace.Trace{Saved: &trace.Saved{SlashCommands: t.Saved.SlashCommands}}, 0) // most start a conversation
	for _, loaded := range t.Saved.Instructions {
		see(&trace.Trace{Saved: &trace.Saved{Instructions: []trace.Loaded{loaded}}}, loaded.After)
	}
	calls := slices.DeleteFunc(slices.Clone(t.Events), func(e trace.Event) bool { return e.Call == nil })
	for i := range calls {
		after := 1 + i*len(t.Saved.Requests)/len(calls)
		see(&trace.Trace{Events: calls[i : i+1], Saved: &trace.Saved{}}, after)
	}
	return loads
}
