// Package price says what tokens cost, where a CLI or an endpoint does not.
// Its table of list prices is static data, which refresh.py writes.
package price

import (
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/pattern"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

const (
	anthropic = "Anthropic"
	deepSeek  = "DeepSeek"
	google    = "Google"
	openAI    = "OpenAI"
)

// rates are in US dollars for a million tokens.
type rates struct{ input, cacheRead, cacheWrite, output float64 }

// A model is a row of the table.
type model struct {
	vendor string
	// names lists the model's spellings, separated by spaces, in the form that plainName returns.
	names string
	base  rates
	// long applies to a request of more than longAbove tokens. With longAbove 0, base always applies.
	longAbove int
	long      rates
}

// A Source is where a Tariff comes from.
type Source int

// The sources, in order of preference.
const (
	// Configured is an entry of prices in keepcut.yaml.
	Configured Source = iota
	// Listed is the model's own row of the table.
	Listed
	// Assumed is the dearest model of a vendor, or of the whole table. It bounds a cost, and does not measure it.
	Assumed
)

// A Tariff prices the tokens of one model.
type Tariff struct {
	Source Source
	// Vendor is "" if the price is configured, or if the model's name shows no vendor.
	Vendor string

	// candidates holds the model's own row, or all the rows that an assumed price is the highest of.
	candidates []model
}

// Find returns the tariff of a model that is reached through a harness or an endpoint.
// names are what the model is known as, the most reliable first, and may be empty.
func Find(configured map[string]spec.Price, harness string, names ...string) Tariff {
	keys := slices.Clone(names)
	for _, name := range names {
		keys = append(keys, release().ReplaceAllString(name, ""))
	}
	for _, key := range append(keys, harness) {
		if p, ok := configured[key]; ok {
			return Tariff{Source: Configured, candidates: []model{{base: rates{p.Input, p.CacheRead, p.CacheWrite, p.Output}}}}
		}
	}
	for _, name := range names {
		name = plainName(name)
		if m, ok := listed(name); ok {
			return Tariff{Source: Listed, Vendor: m.vendor, candidates: []model{m}}
		}
		if vendor := vendorOf(name); vendor != "" {
			own := slices.DeleteFunc(slices.Clone(table), func(m model) bool { return m.vendor != vendor })
			return Tariff{Source: Assumed, Vendor: vendor, candidates: own}
		}
	}
	return Tariff{Source: Assumed, candidates: table}
}

// Of returns the cost, in US dollars, of the tokens of some requests. Only their sum is
// known, so their mean size decides whether the rates for long requests apply.
func (t Tariff) Of(used trace.Usage, requests int) float64 {
	size := used.Context() / max(requests, 1)
	var cost float64
	for _, m := range t.candidates {
		r := m.base
		if m.longAbove > 0 && size > m.longAbove {
			r = m.long
		}
		p := spec.Price{Input: r.input, CacheRead: r.cacheRead, CacheWrite: r.cacheWrite, Output: r.output}
		cost = max(cost, p.Of(used))
	}
	return cost
}

// String says where the tariff comes from, for a plan.
func (t Tariff) String() string {
	switch {
	case t.Source == Configured:
		return "its price in keepcut.yaml"
	case t.Source == Listed:
		return "its list price of " + Date
	case t.Vendor != "":
		return "an assumed price, that of " + t.Vendor + "'s dearest model"
	}
	return "an assumed price, that of the dearest model of any vendor"
}

var (
	// route is what a gateway or a cloud puts before a name, as in openai/gpt-5 and us.anthropic.claude-opus-5.
	route = pattern.Lazy(`^(?:.*/)?(?:(?:[a-z-]+\.)?(?:anthropic|openai)\.)?`)
	// release is what may follow a name without changing the model: a date, a revision, or a context window.
	release = pattern.Lazy(`(?:[-@](?:\d{8}|\d{4}-\d\d-\d\d|00\d|latest))?(?:-v\d:\d)?(?:\[1m\])?$`)
	// reasoner matches OpenAI's o3, o4-mini and the like.
	reasoner = pattern.Lazy(`^o\d+(?:-|$)`)
)

// plainName returns a name in lower case, without its route, and with dashes for dots.
func plainName(name string) string {
	name = route().ReplaceAllString(strings.ToLower(name), "")
	return strings.ReplaceAll(name, ".", "-")
}

// listed finds a model by its whole name. A prefix would not do: gpt-5-pro costs twelve times as much as gpt-5.
func listed(name string) (model, bool) {
	for _, spelling := range []string{name, release().ReplaceAllString(name, "")} {
		for _, m := range table {
			for known := range strings.FieldsSeq(m.names) {
				if known == spelling {
					return m, true
				}
			}
		}
	}
	return model{}, false
}

// vendorOf returns the vendor that a plain name shows, or "".
func vendorOf(name string) string {
	family, _, _ := strings.Cut(name, "-")
	switch {
	case slices.Contains([]string{"claude", "haiku", "sonnet", "opus"}, family):
		return anthropic
	case family == "deepseek":
		return deepSeek
	case family == "gemini":
		return google
	case family == "gpt", family == "codex", reasoner().MatchString(name):
		return openAI
	}
	return ""
}
