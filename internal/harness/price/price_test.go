package price

import (
	"math"
	"strings"
	"testing"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

var mixed = trace.Usage{Input: 1_000, CacheRead: 20_000, CacheWrite: 4_000, Output: 500}

func TestSpellingsOfAListedModel(t *testing.T) {
	for model, spellings := range map[string][]string{
		"claude-haiku-4-5": {
			"claude-haiku-4-5-20251001", "anthropic/claude-haiku-4.5", "claude-haiku-4-5@20251001",
			"us.anthropic.claude-haiku-4-5-20251001-v1:0",
		},
		"claude-opus-5-6": {"claude-opus-5-6[1m]", "openrouter/anthropic/claude-opus-5.6"},
		"gpt-6.3-astra":   {"openai/GPT-6.3-astra", "gpt-6.3-astra-2026-12-01"},
		"gemini-2.5-pro":  {"models/gemini-2.5-pro", "gemini-2.5-pro-001"},
	} {
		want := Find(nil, "", model).Of(mixed, 1)
		for _, name := range spellings {
			if got := Find(nil, "", name); got.Source != Listed || got.Of(mixed, 1) != want {
				t.Errorf("%s costs $%g at %s, want $%g", name, got.Of(mixed, 1), got, want)
			}
		}
	}
}

func TestCachedTokensAndLongRequests(t *testing.T) {
	// Haiku 4.5 costs $1, $0.10, $1.25 and $5 for a million tokens.
	if got := Find(nil, "", "claude-haiku-4-5").Of(mixed, 1); math.Abs(got-0.0105) > 1e-12 {
		t.Errorf("$%g, want $0.0105", got)
	}
	// Gemini 3.1 Pro costs $2, or $4 in a request of more than 200,000 tokens.
	pro := Find(nil, "", "gemini-3.1-pro-preview")
	million := trace.Usage{Input: 1_000_000}
	if short, long := pro.Of(million, 5), pro.Of(million, 4); short != 2 || long != 4 {
		t.Errorf("$%g in five requests, and $%g in four", short, long)
	}
}

func TestUnlistedModelCostsAsMuchAsTheDearest(t *testing.T) {
	for name, vendor := range map[string]string{
		"claude-opus-99": anthropic, "opus": anthropic, "gpt-5-ultra": openAI, "o99-mini": openAI,
		"gemini-99-pro": google, "deepseek/deepseek-v99": deepSeek, "ollama/qwen3": "", "": "",
	} {
		var dearest float64
		for _, m := range table {
			if vendor == "" || m.vendor == vendor {
				dearest = max(dearest, Find(nil, "", strings.Fields(m.names)[0]).Of(mixed, 1))
			}
		}
		got := Find(nil, "", name)
		if got.Source != Assumed || got.Vendor != vendor || dearest == 0 || got.Of(mixed, 1) != dearest {
			t.Errorf("%q costs $%g at %s, want $%g", name, got.Of(mixed, 1), got, dearest)
		}
	}
}

func TestOrderOfPreference(t *testing.T) {
	configured := map[string]spec.Price{"gpt-5.5": {Input: 7}, "local": {}}
	for _, tt := range []struct {
		harness, answered, asked string
		source                   Source
	}{
		{"codex", "gpt-5.5-2026-04-23", "", Configured},
		{"codex", "gpt-5", "gpt-5.5", Configured},
		{"local", "gpt-5", "", Configured},
		{"codex", "my-deployment", "gpt-5", Listed},
		{"codex", "gpt-99", "gpt-5", Assumed},
	} {
		if got := Find(configured, tt.harness, tt.answered, tt.asked); got.Source != tt.source {
			t.Errorf("%+v: %s", tt, got)
		}
	}
}

func TestTable(t *testing.T) {
	owners := map[string]model{}
	for _, m := range table {
		if r := m.base; r.cacheRead <= 0 || r.cacheRead > r.input || r.cacheWrite < r.input || r.output <= 0 {
			t.Errorf("implausible rates: %+v", m)
		}
		if m.longAbove > 0 && m.long.input <= m.base.input {
			t.Errorf("long requests cost no more: %+v", m)
		}
		for name := range strings.FieldsSeq(m.names) {
			if other, taken := owners[name]; taken && other.base != m.base {
				t.Errorf("%s has two prices", name)
			}
			owners[name] = m
		}
	}
}

func TestNewest(t *testing.T) {
	for _, alias := range []string{"haiku", "sonnet", "opus"} {
		name := Newest(alias)
		if Find(nil, "", name).Source != Listed || name < "claude-"+alias+"-4-5" {
			t.Errorf("%s is taken for %s", alias, name)
		}
	}
	for _, name := range []string{"", "my-model", "claude-opus-4-1"} {
		if got := Newest(name); got != name {
			t.Errorf("%q is taken for %q", name, got)
		}
	}
}
