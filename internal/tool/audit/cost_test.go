package audit

import (
	"math"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

func TestInstructionsArePricedAsTheyWereCached(t *testing.T) {
	// One token costs 10 as input, 1 to read, 12 to write, and 20 to write for an hour.
	prices := map[string]spec.Price{"m": {Input: 10e6, CacheRead: 1e6, CacheWrite: 12e6}}
	first := trace.Request{Model: "m", Usage: trace.Usage{CacheRead: 900, CacheWrite: 100}}
	tests := map[string]struct {
		request         trace.Request
		perToken, total float64
	}{
		"read":                {trace.Request{Usage: trace.Usage{CacheRead: 1000, CacheWrite: 500}}, 1, 7000},
		"the cache expired":   {trace.Request{Usage: trace.Usage{CacheRead: 900, CacheWrite: 600}}, 12, 8100},
		"written for an hour": {trace.Request{Usage: trace.Usage{CacheWrite: 1500}, HourCacheWrite: 1500}, 20, 30000},
		"not cached":          {trace.Request{Usage: trace.Usage{Input: 1500}}, 10, 15000},
		"half was read":       {trace.Request{Usage: trace.Usage{CacheRead: 950, Input: 550}}, 5.5, 6450},
	}
	for name, test := range tests {
		test.request.Model = "m"
		b := billOf(&trace.Saved{Requests: []trace.Request{first, test.request}}, 100, prices)
		const firstTotal = 2100
		if math.Abs(b.perToken[0]-12) > 1e-6 || math.Abs(b.perToken[1]-test.perToken) > 1e-6 {
			t.Errorf("%s: a token cost %v, want 12 and then %v", name, b.perToken, test.perToken)
		}
		if math.Abs(b.total-firstTotal-test.total) > 1e-6 {
			t.Errorf("%s: the second request cost %v, want %v", name, b.total-firstTotal, test.total)
		}
	}
}

func TestLoadedTextIsWrittenOnceAndThenRead(t *testing.T) {
	b := bill{perToken: []float64{12, 1, 2, 1, 1}, firstSent: []float64{12, 12, 15, 12, 12}}
	requests := []trace.Request{{}, {}, {Subagent: true}, {}, {}}
	if got := b.perTokenFrom(requests, 1, false); got != 14 {
		t.Errorf("a skill's token cost %v, want 14", got)
	}
	if got := b.perTokenFrom(requests, 1, true); got != 15 {
		t.Errorf("a subagent's token cost %v, want 15", got)
	}
}
