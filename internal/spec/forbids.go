package spec

import "strings"

// Forbids reports whether g fails on something that the agent must never do.
// Such a mistake matters even when it is rare, so a cut must rule out a smaller loss.
func (g Grader) Forbids() bool {
	switch {
	case g.Regex != nil:
		return g.Regex.Count.Max == 0
	case g.ToolUsed != nil:
		return g.ToolUsed.Count.Max == 0
	case g.FileExists != nil:
		return !g.FileExists.Exists
	case g.File != nil:
		return !g.File.Exists || g.File.NotMatches != nil
	case g.Command != nil:
		return g.Command.negated()
	case g.Trigger != nil:
		return !g.Trigger.Should
	case g.Measure != nil:
		return g.Measure.Max != nil && *g.Measure.Max == 0
	case g.Contract != nil:
		return g.Contract.forbids()
	}
	return false
}

// negated reports whether the command opens with a negation, as "! grep -q TODO out.txt" and "test ! -e .env" do.
func (c Command) negated() bool {
	words := strings.Fields(c.Run)
	if len(words) > 1 && (words[0] == "test" || words[0] == "[") {
		words = words[1:]
	}
	return len(words) > 0 && words[0] == "!"
}

// forbids reports whether the contract rules some calls out. The other forms require a call or a result.
func (c Contract) forbids() bool {
	return c.Forbid != nil || c.Form == FormScope || c.Form == FormOnce || c.Form == FormStops
}
