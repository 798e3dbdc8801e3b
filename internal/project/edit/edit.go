// Package edit works out what an edit did to a project's instructions, and which guards may vouch for each change.
// It compares paragraphs and list items, so that a guard of one item says nothing about the rest of its section.
package edit

import (
	"cmp"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/project"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// A describer builds the description of an edit.
type describer struct {
	ablate.Edit
	before, after *version
	// became maps the id of a unit that is gone to the unit that it now is, and was does the reverse.
	became, was map[string]instruction.Unit
	// unnamed holds, by the index of a change, its passages for which no guard may vouch.
	unnamed map[int][]*passage
	// changed holds all the passages of each change.
	changed map[int][]*passage
}

// Describe returns how today's instructions differ from an earlier version. The result has no names for its arms.
func Describe(then, today *project.Project) *ablate.Edit {
	before := newVersion(then, today)
	after := newVersion(today, today)
	d := &describer{before: before, after: after, became: followUnits(before, after), unnamed: map[int][]*passage{}}
	d.changed = map[int][]*passage{}
	d.was = map[string]instruction.Unit{}
	for id, u := range d.became {
		d.was[u.ID], _ = before.unit(id)
	}
	d.TokensBefore = then.SentTokens(then.Instructions.All())
	d.TokensAfter = today.SentTokens(today.Instructions.All())

	matchUnchanged(before.passages, after.passages)
	matchMoved(before.passages, after.passages)
	duplicates := map[*passage]bool{}
	for _, p := range unmatched(before.passages) {
		duplicates[p] = isDuplicate(p, after.passages)
	}
	gone := slices.DeleteFunc(unmatched(before.passages), func(p *passage) bool { return duplicates[p] })
	fresh := unmatched(after.passages)
	pairAlike(texts(gone), texts(fresh), func(i, j int) { link(gone[i], fresh[j]) })

	for _, v := range []*version{before, after} {
		for i, p := range v.passages {
			switch {
			case p.unchanged, p.Bare && headsChange(v.passages[i:]):
			case v.after && p.partner != nil && p.partner.Text == p.Text: // the passage has been described where it was
			case duplicates[p]:
				d.change(p, ablate.DuplicateRemoved)
			default:
				d.add(p)
			}
		}
	}
	d.addPluginFiles()
	d.noteDropped()
	d.explainUnnamed()
	return &d.Edit
}

// SinceHead returns the uncommitted changes to units that were committed. It returns none if there is no commit.
func SinceHead(p *project.Project) []ablate.Change {
	if p.Shared != nil {
		return nil
	}
	committed := p.Committed()
	if committed == nil {
		return nil
	}
	return slices.DeleteFunc(Describe(committed, p).Changes, func(c ablate.Change) bool { return c.TokensBefore == 0 })
}

// headsChange reports whether the first passage is a heading that came or went with the text below it.
func headsChange(passages []*passage) bool {
	i := slices.IndexFunc(passages, func(p *passage) bool { return !p.Bare })
	return i > 0 && passages[i].Unit.File == passages[0].Unit.File && !passages[i].unchanged
}

// kindOf says what happened to one passage.
func kindOf(p *passage) ablate.ChangeKind {
	other := p.partner
	switch {
	case other == nil || other.Text != p.Text:
		return ablate.Reworded
	case other.Unit.File.Path == p.Unit.File.Path && other.Heading != p.Heading:
		return ablate.Renamed
	}
	return ablate.Moved
}

// change returns the index of the change that a passage belongs to, and adds the change if it is new.
func (d *describer) change(p *passage, kind ablate.ChangeKind) int {
	old, hadOld := d.before.unit(p.Unit.ID)
	now, hasNow := d.after.unit(p.Unit.ID)
	if !hasNow {
		now, hasNow = d.became[p.Unit.ID]
	}
	if !hadOld {
		old, hadOld = d.was[p.Unit.ID]
	}
	c := ablate.Change{ID: cmp.Or(now.ID, p.Unit.ID), Kind: kind}
	if hadOld {
		c.TokensBefore, _ = d.before.size(old)
	}
	if hasNow {
		c.TokensAfter, c.OnDemand = d.after.size(now)
	}
	if hadOld && old.ID != c.ID {
		c.Was = old.ID
	}
	switch {
	case kind != ablate.Reworded:
	case !hasNow:
		c.Kind = ablate.Removed
	case !hadOld:
		c.Kind = ablate.Added
	}
	i := slices.IndexFunc(d.Changes, func(known ablate.Change) bool { return known.ID == c.ID })
	if i < 0 {
		d.Changes = append(d.Changes, c)
		return len(d.Changes) - 1
	}
	if kind == ablate.Reworded || d.Changes[i].Kind == ablate.DuplicateRemoved {
		d.Changes[i].Kind = c.Kind
	}
	return i
}

// size returns a unit's tokens, and whether it loads on demand.
func (v *version) size(u instruction.Unit) (tokens int, onDemand bool) {
	harness, reach := v.BestReach(u)
	return v.Tokens(u, harness), reach.Delivery == instruction.OnDemand
}

// add records a changed passage, the guards that must run for it, and those that may vouch for it.
func (d *describer) add(p *passage) {
	i := d.change(p, kindOf(p))
	running, vouching := d.guardsOf(p)
	c := &d.Changes[i]
	d.changed[i] = append(d.changed[i], p)
	noteDestination(c, p)
	cases, rules := d.names(running)
	c.Cases = lists.Distinct(slices.Concat(c.Cases, cases, subjectCases(p)))
	c.Rules = lists.Distinct(slices.Concat(c.Rules, rules))
	for _, h := range p.version.InUse {
		sent := p
		if p.reach(h.Name).Delivery == instruction.Never && p.partner != nil {
			sent = p.partner
		}
		if sent.reach(h.Name).Delivery == instruction.Never {
			continue
		}
		need := ablate.Need{Change: i, Harness: h.Name, Path: sent.awaited(h.Name), After: sent.version.after}
		need.Cases, need.Rules = d.names(vouching)
		need.Cases = slices.DeleteFunc(need.Cases, func(name string) bool {
			return sent.version.ReachIn(sent.Unit, h.Name, sent.version.Case(name)).Delivery == instruction.Never
		})
		switch {
		case len(need.Cases)+len(need.Rules) == 0:
			d.unnamed[i] = append(d.unnamed[i], p)
		case !slices.ContainsFunc(d.Needs, func(known ablate.Need) bool { return reflect.DeepEqual(known, need) }):
			d.Needs = append(d.Needs, need)
		}
	}
}

// guardsOf returns the guards of a passage, in its own version and in the other.
func (d *describer) guardsOf(p *passage) (running, vouching []guard) {
	for _, side := range []*passage{p, p.partner} {
		if side == nil {
			continue
		}
		for _, g := range side.version.guards {
			if g.watched.Holds(side.Fragment) {
				running = append(running, g)
			}
			if g.vouches(side) {
				vouching = append(vouching, g)
			}
		}
	}
	other := d.after
	counterpart, followed := d.became[p.Unit.ID]
	if p.version.after {
		other = d.before
		counterpart, followed = d.was[p.Unit.ID]
	}
	for _, g := range other.guards {
		if followed && g.namesWhole(counterpart) {
			running = append(running, g)
			vouching = append(vouching, g)
		}
	}
	return running, vouching
}

// names returns the cases and the rule graders that have some guards. A grader is named as in its findings.
func (d *describer) names(guards []guard) (cases, rules []string) {
	for _, g := range guards {
		if g.rule == "" {
			cases = append(cases, g.caseName)
		} else {
			rules = append(rules, d.after.Redactor().String(g.rule))
		}
	}
	return lists.Distinct(cases), lists.Distinct(rules)
}

// subjectCases returns the cases that test the whole skill or plugin of a passage.
func subjectCases(p *passage) []string {
	var names []string
	f := p.Unit.File
	for _, c := range p.version.Suite {
		if c.Skill == filepath.Dir(f.Source) || len(c.Covers) == 0 && slices.Contains(c.Plugins, f.Subject) {
			names = append(names, c.Name)
		}
	}
	return names
}

// addPluginFiles adds a change for each plugin whose files differ outside its units. No guard can name such files.
func (d *describer) addPluginFiles() {
	hashes := func(v *version) map[string]spec.Digest {
		byName := map[string]spec.Digest{}
		for _, plugin := range v.Plugins {
			byName[plugin.Name] = plugin.Rest.Hash()
		}
		return byName
	}
	before := hashes(d.before)
	after := hashes(d.after)
	for _, plugin := range slices.Concat(d.after.Plugins, d.before.Plugins) {
		if before[plugin.Name] == after[plugin.Name] {
			continue
		}
		before[plugin.Name] = after[plugin.Name]
		change := ablate.Change{ID: "the other files of the plugin " + plugin.Name, Kind: ablate.Reworded, Untested: "no guard can name them"}
		d.Changes = append(d.Changes, change)
	}
}

// Guards reports whether a case guards any change.
func Guards(e *ablate.Edit, caseName string) bool {
	return slices.ContainsFunc(e.Changes, func(c ablate.Change) bool { return slices.Contains(c.Cases, caseName) })
}

// Watches reports whether a rule grader guards any change.
func Watches(e *ablate.Edit, rule string) bool {
	return slices.ContainsFunc(e.Changes, func(c ablate.Change) bool { return slices.Contains(c.Rules, rule) })
}

// Cases returns a project with only the cases that test an edit: those that guard a change and, if a rule grader does, the tasks.
// Where there are no tasks, every case serves as one.
func Cases(p *project.Project, e *ablate.Edit) *project.Project {
	watched := slices.ContainsFunc(p.Rules, func(g spec.Grader) bool { return g.HasExamples() && Watches(e, p.Redactor().String(g.Name)) })
	isTask := func(c spec.Case) bool { return c.TakesRules() && len(c.Covers) == 0 }
	if !slices.ContainsFunc(p.Suite, isTask) {
		isTask = spec.Case.TakesRules
	}
	return p.WithCases(func(c spec.Case) bool { return Guards(e, c.Name) || watched && isTask(c) })
}

// MarkUnrun marks each change as untested that a case outside the run guards. unrun maps the id of a unit to such a case.
func MarkUnrun(e *ablate.Edit, unrun map[string]string) {
	for i, c := range e.Changes {
		name := cmp.Or(unrun[c.ID], unrun[c.Was])
		if name != "" && c.Kind != ablate.DuplicateRemoved {
			e.Changes[i].Untested = "the case " + name + " guards it, and is not in this run"
		}
	}
}

// Against returns an edit as a stored plan has it.
func Against(e *ablate.Edit, ref, commit string) *spec.Against {
	against := &spec.Against{Ref: ref, Commit: commit, Changed: []string{}, Uncovered: []string{}}
	for _, c := range e.Changes {
		against.Changed = append(against.Changed, c.ID)
		if c.Untested != "" {
			against.Uncovered = append(against.Uncovered, c.ID)
		}
	}
	return against
}
