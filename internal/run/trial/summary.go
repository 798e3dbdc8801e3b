package trial

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/harness/price"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// reached returns the watched files that the model got: those that the harness
// reported, the skills that it used, and those whose text a tool gave it.
func reached(s spec.Spec, t *trace.Trace) []string {
	return slices.DeleteFunc(slices.Clone(s.Watch), func(name string) bool {
		if slices.Contains(t.Reached, name) {
			return false
		}
		return !slices.ContainsFunc(t.Calls(), func(c *trace.Call) bool {
			if c.Result == nil || c.Result.Status != trace.OK {
				return false
			}
			used := invokes(c, name, s.Files[name].Data)
			if used || !strings.Contains(string(c.Input), path.Base(name)) {
				return used
			}
			signature := instruction.Signature(s.Files[name].Data)
			return signature != "" && strings.Contains(c.Result.Text, signature)
		})
	})
}

// invokes reports whether a call uses the skill, the command or the subagent that a file defines.
func invokes(c *trace.Call, name string, data []byte) bool {
	var in struct {
		Skill    string
		Subagent string `json:"subagent_type"`
	}
	if json.Unmarshal(c.Input, &in) != nil {
		return false
	}
	if in.Subagent != "" {
		listing := instruction.DefaultListing(instruction.Found{Path: name, Kind: instruction.Agent, Data: data})
		return path.Base(name) != "SKILL.md" && listing.Name == in.Subagent
	}
	skill := in.Skill[strings.LastIndexByte(in.Skill, ':')+1:]
	command := "/commands/" + strings.ReplaceAll(in.Skill, ":", "/") + ".md"
	return c.Tool == trace.Skill && (strings.HasSuffix(name, path.Join("/", skill, "SKILL.md")) || strings.HasSuffix(name, command))
}

// estimate prices the tokens of a CLI or an endpoint that reported no cost.
func estimate(s spec.Spec, summary *trace.Summary) {
	if summary.Cost != nil || summary.Usage == nil {
		return
	}
	tariff := price.Find(s.Prices, s.Harness, summary.Model, s.Model)
	cost := tariff.Of(*summary.Usage, summary.Turns)
	if tariff.Source == price.Assumed {
		summary.AssumedCost = cost
		return
	}
	summary.Cost = &cost
	summary.Estimated = true
}
