package audit

import (
	"github.com/keepcut/keepcut/internal/base/tokens"
	"github.com/keepcut/keepcut/internal/harness/price"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A size is what one harness sends of one unit, in tokens.
type size struct {
	// always is in every request. For a skill it is the entry that lists the skill.
	always int
	// onDemand is in every request after the unit was loaded.
	onDemand int
}

// sizesFor returns the size of each unit in a harness.
func sizesFor(p *project.Project, harness string) []size {
	set := p.Instructions
	sizes := make([]size, len(set.Units))
	for i, u := range set.Units {
		if u.File.Kind == instruction.Part {
			continue // a hook or a server is not text for the model
		}
		switch set.ReachOf(u, harness).Delivery {
		case instruction.Always:
			sizes[i].always = p.Tokens(u, harness)
		case instruction.OnDemand:
			sizes[i].always = tokens.Count(set.Listing(u.File, harness).Text())
			sizes[i].onDemand = p.Tokens(u, harness)
		case instruction.Never:
		}
	}
	return sizes
}

func alwaysSent(sizes []size) int {
	total := 0
	for _, s := range sizes {
		total += s.always
	}
	return total
}

// A bill is the cost of one conversation, in dollars.
type bill struct {
	total float64
	// unpriced counts the requests whose model has no known price. They are in no sum.
	unpriced int
	// perToken holds, for each request, what one token of the instructions cost.
	perToken []float64
	// firstSent holds, for each request, what a token cost that had not been sent before.
	firstSent []float64
}

// smallestContext returns the context size of the smallest request of the subagents, or of the main agent. It is 0 if no size is known.
func smallestContext(c *trace.Saved, ofSubagents bool) (smallest int) {
	for _, r := range c.Requests {
		size := r.Usage.Context()
		if r.Subagent == ofSubagents && size > 0 && (smallest == 0 || size < smallest) {
			smallest = size
		}
	}
	return smallest
}

// billOf prices a conversation in which every request carried sent tokens of instructions.
func billOf(c *trace.Saved, sent int, configured map[string]spec.Price) bill {
	// The instructions follow the CLI's own prompt, and precede the conversation. They therefore end at about the size
	// of the smallest request. Subagents have another prompt.
	mainEnd := smallestContext(c, false)
	subagentEnd := smallestContext(c, true)
	b := bill{perToken: make([]float64, len(c.Requests)), firstSent: make([]float64, len(c.Requests))}
	tariffs := map[string]price.Tariff{}
	for i, r := range c.Requests {
		if r.Usage.Context() == 0 {
			continue
		}
		tariff, ok := tariffs[r.Model]
		if !ok {
			tariff = price.Find(configured, c.Harness, r.Model)
			tariffs[r.Model] = tariff
		}
		if tariff.Source == price.Assumed {
			b.unpriced++
			continue
		}
		rates := ratesOf(tariff, r)
		b.total += tariff.Of(r.Usage, 1) + rates.hourSurcharge*float64(r.Usage.CacheWrite)
		end := mainEnd
		if r.Subagent {
			end = subagentEnd
		}
		b.perToken[i] = rates.costOfSpan(r.Usage, max(end-max(sent, 1), 0), end) / float64(max(sent, 1))
		b.firstSent[i] = rates.input
		if r.Usage.CacheWrite > 0 {
			b.firstSent[i] = rates.cacheWrite
		}
	}
	return b
}

// perTokenFrom returns the cost of one token that is in every request from the one at index first: in those of
// subagents if toSubagents is true, and else in those of the agent itself.
func (b bill) perTokenFrom(requests []trace.Request, first int, toSubagents bool) float64 {
	var cost float64
	rates := b.firstSent
	for i := first; i < len(requests); i++ {
		if requests[i].Subagent == toSubagents {
			cost += rates[i]
			rates = b.perToken
		}
	}
	return cost
}

func sum(values []float64) float64 {
	var total float64
	for _, v := range values {
		total += v
	}
	return total
}

// tokenRates are the dollars that one token of a request's context costs.
type tokenRates struct {
	cacheRead, cacheWrite, input float64
	// hourSurcharge is the part of cacheWrite that is due to tokens which were cached for an hour.
	hourSurcharge float64
}

// hourCacheFactor is the price of caching a token for an hour, as a multiple of the price of input.
const hourCacheFactor = 2

func ratesOf(tariff price.Tariff, r trace.Request) tokenRates {
	// A tariff may depend on the size of the request, so each rate is taken from a request of the same size.
	n := r.Usage.Context()
	rates := tokenRates{
		cacheRead:  tariff.Of(trace.Usage{CacheRead: n}, 1) / float64(n),
		cacheWrite: tariff.Of(trace.Usage{CacheWrite: n}, 1) / float64(n),
		input:      tariff.Of(trace.Usage{Input: n}, 1) / float64(n),
	}
	hourShare := min(float64(r.HourCacheWrite)/float64(max(r.Usage.CacheWrite, 1)), 1)
	rates.hourSurcharge = hourShare * max(hourCacheFactor*rates.input-rates.cacheWrite, 0)
	rates.cacheWrite += rates.hourSurcharge
	return rates
}

// costOfSpan prices the tokens of a context from start up to end. A cache holds a prefix, so a context has the tokens
// that were read first, then those that were written, and then the rest.
func (r tokenRates) costOfSpan(used trace.Usage, start, end int) float64 {
	overlap := func(from, to int) float64 { return float64(max(min(to, end)-max(from, start), 0)) }
	cached := used.CacheRead + used.CacheWrite
	return r.cacheRead*overlap(0, used.CacheRead) + r.cacheWrite*overlap(used.CacheRead, cached) + r.input*overlap(cached, used.Context())
}
