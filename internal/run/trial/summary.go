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

// reached returns the watched files that the model received: the files that the harness reported,
// the skills that the agent used, and the files whose text was in a tool's result.
func reached(s spec.Spec, t *trace.Trace) []string {
	var names []string
	for _, name := range s.Watch {
		deliversFile := func(c *trace.Call) bool { return delivers(c, name, s.Files[name].Data) }
		if slices.Contains(t.Reached, name) || slices.ContainsFunc(t.Calls(), deliversFile) {
			names = append(names, name)
		}
	}
	return names
}

// delivers reports whether a call gave the model the text of a file.
func delivers(c *trace.Call, name string, data []byte) bool {
	if c.Result == nil || c.Result.Status != trace.OK {
		return false
	}
	if invokes(c, name, data) {
		return true
	}
	if !strings.Contains(string(c.Input), path.Base(name)) {
		return false
	}
	signature := instruction.Signature(data)
	return signature != "" && strings.Contains(c.Result.Text, signature)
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
	skill := in.Skill[strings.LastIndexByte(in.Skill, ':')+1:] // without a plugin's prefix
	command := "/commands/" + strings.ReplaceAll(in.Skill, ":", "/") + ".md"
	return c.Tool == trace.Skill && (strings.HasSuffix(name, path.Join("/", skill, "SKILL.md")) || strings.HasSuffix(name, command))
}

// estimateCost prices the tokens of a CLI or an endpoint that reported no cost.
func estimateCost(s spec.Spec, summary *trace.Summary) {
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
