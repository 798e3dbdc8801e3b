package gemini

import (
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
)

// swap returns the model that answered in place of the model asked for, or "". The CLI remaps old model ids, so the
// id that it was given is not reliable. The saved conversation has the model that the CLI requested for each reply,
// and the final statistics have the models that the provider named.
func (p *parser) swap(saved *conversation) string {
	if !harness.IsModelID(p.asked) { // an alias leaves the choice to the CLI
		return ""
	}
	if len(saved.replies) == 0 && strings.Contains(p.asked, "-preview") {
		// A preview id may have been remapped, and only the saved conversation would say to what.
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
	// If the CLI tried the id and got no tokens, the id was not remapped, and the model that answered was a fallback.
	requested := p.asked
	if len(saved.replies) > 0 && !tried {
		requested = saved.replies[0].Model
	}
	for _, m := range saved.replies {
		if harness.OtherModel(requested, m.Model) {
			return m.Model
		}
	}
	// Other models in the statistics may be subagents', so report a swap only if the requested model is absent.
	if harness.AllOtherModels(requested, answered) {
		return answered[0]
	}
	return ""
}
