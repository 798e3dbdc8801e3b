package gemini

import (
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
)

// swap returns a model that answered in place of the one asked for, or "". The CLI remaps old ids, so
// the name that it was given counts for little. The saved conversation has the model that it requested
// for each reply, and the totals have the models that the provider named.
func (p *parser) swap(saved *conversation) string {
	if !harness.IsModelID(p.asked) { // an alias leaves the choice to the CLI
		return ""
	}
	if len(saved.replies) == 0 && strings.Contains(p.asked, "-preview") { // it may have been remapped, and nothing says to what
		return ""
	}
	var answered []string
	tried := false
	if p.result != nil && p.result.Stats != nil {
		models := p.result.Stats.Models
		for _, name := range slices.Sorted(maps.Keys(models)) {
			if models[name].Total > 0 {
				answered = append(answered, name)
			} else if name == p.asked {
				tried = true
			}
		}
	}
	// An id that the CLI has tried in vain was not remapped: what followed was a fallback.
	requested := p.asked
	if len(saved.replies) > 0 && !tried {
		requested = saved.replies[0].Model
	}
	for _, m := range saved.replies {
		if harness.OtherModel(requested, m.Model) {
			return m.Model
		}
	}
	// In the totals, other models beside the right one may be a subagent's.
	if harness.AllOtherModels(requested, answered) {
		return answered[0]
	}
	return ""
}
