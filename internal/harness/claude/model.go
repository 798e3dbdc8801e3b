package claude

import (
	"maps"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/harness"
)

// swappedModel returns the model that answered if it is not the one that was asked for, and otherwise "".
// The result event lists the models that the CLI requested. Only the replies say which model the provider used.
func (p *parser) swappedModel(r event) string {
	if p.swappedTo != "" || p.asked == "" {
		return p.swappedTo
	}
	requested := slices.Sorted(maps.Keys(r.ModelUsage))
	isAsked := func(model string) bool { return strings.HasPrefix(family(model), family(p.asked)) }
	if len(requested) > 0 && !slices.ContainsFunc(requested, isAsked) {
		return requested[0]
	}
	if !p.userChoseModel { // the user gets whatever the endpoint serves by default
		return ""
	}
	if harness.AllOtherModels(p.asked, p.answered) {
		return p.answered[0]
	}
	// A skill may hand later turns to another model, which the CLI then requests.
	requested = append(requested, p.asked)
	for _, answered := range p.answered {
		if !slices.ContainsFunc(requested, func(model string) bool { return !harness.OtherModel(model, answered) }) {
			return answered
		}
	}
	return ""
}
