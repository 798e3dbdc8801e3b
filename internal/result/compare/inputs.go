package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
)

// inputs lists the inputs, other than cases, that differ between the runs.
func (b *builder) inputs() {
	b.diffValues("mode", "", func(s *side) []string {
		if s.Plan.Rehearsed {
			return []string{"rehearsed"}
		}
		return []string{"live"}
	})
	b.diffAgents()
	b.diffValues("keepcut version", "", func(s *side) []string { return []string{s.Plan.Keepcut} })
	if b.before.doc.Ablation != nil {
		b.diffValues("margin", "", func(s *side) []string { return []string{fmt.Sprint(s.doc.Margin)} })
	}
	// Another tool's file records none of these.
	if b.bothNative() {
		if b.before.Plan.Shell != b.after.Plan.Shell {
			b.Inputs = append(b.Inputs, Input{Kind: "guard", Change: "the shell or the guard changed"})
		}
		b.diffFiles()
		b.diffUnits()
		b.diffPlugins()
		b.diffRules()
	}
	b.diffArms()
}

// bothNative reports whether keepcut made both runs, so that neither was converted from another tool's file.
func (b *builder) bothNative() bool { return !b.Before.Converted && !b.After.Converted }

// diffValues adds an Input if the runs have different sets of values. If one run recorded no value, nothing is known to differ.
func (b *builder) diffValues(kind, name string, valuesOf func(*side) []string) {
	list := func(s *side) string {
		values := slices.DeleteFunc(valuesOf(s), func(v string) bool { return v == "" })
		slices.Sort(values)
		return strings.Join(slices.Compact(values), ", ")
	}
	before := list(b.before)
	after := list(b.after)
	if before != after && before != "" && after != "" {
		b.Inputs = append(b.Inputs, Input{Kind: kind, Name: name, Before: before, After: after})
	}
}

// diffAgents compares the runs' harnesses, models and CLI versions.
func (b *builder) diffAgents() {
	b.diffValues("harness", "", func(s *side) []string {
		return s.collect("", func(i int) []string { return []string{s.doc.Agents[i].Harness} })
	})
	b.diffValues("model asked for", "", func(s *side) []string {
		return s.collect("", func(i int) []string { return []string{cmp.Or(s.doc.Agents[i].Model, "the default")} })
	})
	b.diffValues("model that answered", "", func(s *side) []string {
		return s.collect("", func(i int) []string { return s.doc.Agents[i].Answered })
	})
	for _, h := range b.before.Plan.Harnesses {
		b.diffValues("CLI version", h.Name, func(s *side) []string { return s.versions(h.Name) })
	}
}

// versions returns the versions of a harness's CLI that the trials reported, or else the version in the plan.
func (s *side) versions(harness string) []string {
	reported := s.collect(harness, func(i int) []string { return s.doc.Agents[i].Versions })
	planned := slices.IndexFunc(s.Plan.Harnesses, func(h spec.PlannedHarness) bool { return h.Name == harness })
	if reported == nil && planned >= 0 {
		return []string{s.Plan.Harnesses[planned].Version}
	}
	return reported
}

func (b *builder) diffUnits() {
	id := func(u spec.PlannedUnit) string { return u.ID }
	diffItems(b, "unit", b.before.Plan.Units, b.after.Plan.Units, id, func(was, now spec.PlannedUnit) string {
		if b.text(was.ID) != ChangedText {
			return ""
		}
		return edited(was.Bytes, now.Bytes)
	})
}

func (b *builder) diffPlugins() {
	name := func(p spec.PlannedPlugin) string { return p.Name }
	diffItems(b, "plugin", b.before.Plan.Plugins, b.after.Plan.Plugins, name, func(was, now spec.PlannedPlugin) string {
		if was.Hash == now.Hash {
			return ""
		}
		return "changed"
	})
}

func (b *builder) diffRules() {
	name := func(rule spec.PlannedRule) string { return rule.Name }
	diffItems(b, "rule grader", b.before.Plan.Rules, b.after.Plan.Rules, name, func(was, now spec.PlannedRule) string {
		if was.Hash == now.Hash {
			return ""
		}
		return "changed"
	})
}

func (b *builder) diffArms() {
	name := func(a spec.PlannedArm) string { return armKey(a.Name) }
	diffItems(b, "arm", b.before.Plan.Arms, b.after.Plan.Arms, name, func(was, now spec.PlannedArm) string {
		if !b.bothNative() {
			return ""
		}
		var parts []string
		if !slices.Equal(was.Files, now.Files) {
			parts = append(parts, "instructions")
		}
		if was.Settings != now.Settings {
			parts = append(parts, "settings")
		}
		if parts == nil {
			return ""
		}
		return "its " + strings.Join(parts, " and ") + " changed"
	})
}

// collect gathers values from each of a run's agents, by index. If harness is not "", only that harness's agents
// count.
func (s *side) collect(harness string, of func(agent int) []string) (all []string) {
	for i, a := range s.doc.Agents {
		if harness == "" || a.Harness == harness {
			all = append(all, of(i)...)
		}
	}
	return all
}

// diffItems adds an Input for each item that only one run has, and for each item for which change returns a
// description.
func diffItems[T any](b *builder, kind string, before, after []T, name func(T) string, change func(was, now T) string) {
	match(before, after, name, func(name string, was, now *T) {
		in := Input{Kind: kind, Name: name}
		switch {
		case was == nil:
			in.Change = onlyAfter
		case now == nil:
			in.Change = onlyBefore
		default:
			in.Change = change(*was, *now)
		}
		if in.Change != "" && !slices.Contains(b.Inputs, in) {
			b.Inputs = append(b.Inputs, in)
		}
	})
}

func edited(was, now int) string { return fmt.Sprintf("edited, %d to %d bytes", was, now) }

// diffFiles lists the instruction files that differ, in each arm that both runs have. A file is listed only for the
// first arm in which it differs.
func (b *builder) diffFiles() {
	path := func(f spec.PlannedFile) string { return f.Path }
	for _, arms := range b.arms() {
		known := len(b.Inputs)
		diffItems(b, "file", arms[0].Files, arms[1].Files, path, func(was, now spec.PlannedFile) string {
			if was.Hash == now.Hash {
				return ""
			}
			return edited(was.Bytes, now.Bytes)
		})
		more := slices.DeleteFunc(slices.Clone(b.Inputs[known:]), func(in Input) bool {
			return slices.ContainsFunc(b.Inputs[:known], func(named Input) bool { return named.Kind == in.Kind && named.Name == in.Name })
		})
		b.Inputs = append(b.Inputs[:known], more...)
	}
}

// armKey returns the same key for both spellings of a built-in arm, such as "full" and "v0-full".
func armKey(name string) string {
	if slices.Contains([]string{"v0-full", "v1-no-top3", "v2-no-rules", "v3-bare"}, name) {
		return name[len("v0-"):]
	}
	return name
}

// arms returns the arms that both runs have, in the first run's order. Each pair holds the first run's arm, then the
// second's.
func (b *builder) arms() (both [][2]spec.PlannedArm) {
	for _, was := range b.before.Plan.Arms {
		named := func(name string) func(spec.PlannedArm) bool {
			return func(a spec.PlannedArm) bool { return a.Name == name }
		}
		i := slices.IndexFunc(b.after.Plan.Arms, named(was.Name))
		if i < 0 {
			i = slices.IndexFunc(b.after.Plan.Arms, func(a spec.PlannedArm) bool {
				return armKey(a.Name) == armKey(was.Name) && !slices.ContainsFunc(b.before.Plan.Arms, named(a.Name))
			})
		}
		if i >= 0 {
			both = append(both, [2]spec.PlannedArm{was, b.after.Plan.Arms[i]})
		}
	}
	return both
}

// text says whether a unit's words changed.
func (b *builder) text(id string) Text {
	var units [2]spec.PlannedUnit
	var files [2]spec.Digest
	for i, s := range []*side{b.before, b.after} {
		if j := slices.IndexFunc(s.Plan.Units, func(u spec.PlannedUnit) bool { return u.ID == id }); j >= 0 {
			units[i] = s.Plan.Units[j]
		}
		for _, f := range s.Plan.Arms[0].Files {
			if f.Path == id || strings.HasPrefix(id, f.Path+"#") {
				files[i] = f.Hash
			}
		}
	}
	was, now := units[0], units[1]
	hashed := was.Hash != "" && now.Hash != ""
	resized := was.ID != "" && now.ID != "" && was.Bytes != now.Bytes
	sameFile := files[0] != "" && files[0] == files[1]
	switch {
	case hashed && was.Hash != now.Hash, resized:
		return ChangedText
	case hashed, sameFile:
		return SameText
	}
	return UnknownText
}
