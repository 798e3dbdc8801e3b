package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
)

// inputs lists what differs, cases aside. What only one run recorded is not known to differ.
func (b *builder) inputs() {
	was, now := b.before.Plan, b.after.Plan
	value := func(kind, name string, of func(*side) []string) {
		list := func(s *side) string {
			values := slices.DeleteFunc(of(s), func(v string) bool { return v == "" })
			slices.Sort(values)
			return strings.Join(slices.Compact(values), ", ")
		}
		if x, y := list(b.before), list(b.after); x != y && x != "" && y != "" {
			b.Inputs = append(b.Inputs, Input{Kind: kind, Name: name, Before: x, After: y})
		}
	}
	value("mode", "", func(s *side) []string {
		return []string{map[bool]string{true: "rehearsed", false: "live"}[s.Plan.Rehearsed]}
	})
	value("harness", "", func(s *side) []string {
		return s.seen("", func(i int) []string { return []string{s.doc.Agents[i].Harness} })
	})
	value("model asked for", "", func(s *side) []string {
		return s.seen("", func(i int) []string { return []string{cmp.Or(s.doc.Agents[i].Model, "the default")} })
	})
	value("model that answered", "", func(s *side) []string { return s.seen("", func(i int) []string { return s.doc.Agents[i].Answered }) })
	for _, h := range was.Harnesses {
		value("CLI version", h.Name, func(s *side) []string {
			versions := s.seen(h.Name, func(i int) []string { return s.doc.Agents[i].Versions })
			if i := slices.IndexFunc(s.Plan.Harnesses, func(p spec.PlannedHarness) bool { return p.Name == h.Name }); i >= 0 && versions == nil {
				return []string{s.Plan.Harnesses[i].Version}
			}
			return versions
		})
	}
	value("keepcut version", "", func(s *side) []string { return []string{s.Plan.Keepcut} })
	if b.before.doc.Ablation != nil {
		value("margin", "", func(s *side) []string { return []string{fmt.Sprint(s.doc.Margin)} })
	}
	own := !b.Before.Converted && !b.After.Converted
	if own {
		if was.Shell != now.Shell {
			b.Inputs = append(b.Inputs, Input{Kind: "guard", Change: "the shell or the guard changed"})
		}
		b.files()
		differing(b, "unit", was.Units, now.Units, func(u spec.PlannedUnit) string { return u.ID }, func(x, y spec.PlannedUnit) string {
			if b.text(x.ID) != ChangedText {
				return ""
			}
			return edited(x.Bytes, y.Bytes)
		})
		differing(
			b,
			"plugin",
			was.Plugins,
			now.Plugins,
			func(p spec.PlannedPlugin) string { return p.Name },
			func(x, y spec.PlannedPlugin) string {
				return map[bool]string{true: "changed"}[x.Hash != y.Hash]
			},
		)
	}
	differing(b, "arm", was.Arms, now.Arms, func(a spec.PlannedArm) string { return armKey(a.Name) }, func(x, y spec.PlannedArm) string {
		var parts []string
		if own && !slices.Equal(x.Files, y.Files) {
			parts = append(parts, "instructions")
		}
		if own && x.Settings != y.Settings {
			parts = append(parts, "settings")
		}
		if parts == nil {
			return ""
		}
		return "its " + strings.Join(parts, " and ") + " changed"
	})
}

// seen gathers something from each of a run's agents, or from those of one harness.
func (s *side) seen(harness string, of func(agent int) []string) (all []string) {
	for i, a := range s.doc.Agents {
		if harness == "" || a.Harness == harness {
			all = append(all, of(i)...)
		}
	}
	return all
}

// differing adds the items that only one run has, and those in which change finds one.
func differing[T any](b *builder, kind string, before, after []T, name func(T) string, change func(was, now T) string) {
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

// files names the instruction files that differ in the first arm that both runs have, and any more that differ in the others.
func (b *builder) files() {
	for _, arms := range b.arms() {
		known := len(b.Inputs)
		differing(b, "file", arms[0].Files, arms[1].Files, func(f spec.PlannedFile) string { return f.Path }, func(x, y spec.PlannedFile) string {
			return map[bool]string{true: edited(x.Bytes, y.Bytes)}[x.Hash != y.Hash]
		})
		more := slices.DeleteFunc(slices.Clone(b.Inputs[known:]), func(in Input) bool {
			return slices.ContainsFunc(b.Inputs[:known], func(named Input) bool { return named.Kind == in.Kind && named.Name == in.Name })
		})
		b.Inputs = append(b.Inputs[:known], more...)
	}
}

// armKey is the same for both spellings of a built-in arm.
func armKey(name string) string {
	if slices.Contains([]string{"v0-full", "v1-no-top3", "v2-no-rules", "v3-bare"}, name) {
		return name[len("v0-"):]
	}
	return name
}

// arms returns those that both runs have, as each has them, in the first run's order.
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
	switch {
	case hashed && was.Hash != now.Hash, was.ID != "" && now.ID != "" && was.Bytes != now.Bytes:
		return ChangedText
	case hashed, files[0] != "" && files[0] == files[1]:
		return SameText
	}
	return UnknownText
}
