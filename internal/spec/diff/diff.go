// Package diff says in words how the inputs of two stored plans differ.
package diff

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/lists"
	"github.com/keepcut/keepcut/internal/spec"
)

// Plans names the ways in which a plan's inputs differ from those of an earlier plan.
func Plans(was, now spec.Plan) []string {
	var changes []string
	if was.Seed != now.Seed {
		changes = append(changes, fmt.Sprintf("the seed was %d", was.Seed))
	}
	if was.Shard != now.Shard && was.Shard.Whole() {
		changes = append(changes, "the run was not a shard")
	} else if was.Shard != now.Shard {
		changes = append(changes, "the shard was "+was.Shard.String())
	}
	changes = slices.Concat(changes,
		namesChanged("harnesses", was.Harnesses, now.Harnesses, func(h spec.PlannedHarness) string { return h.Name }),
		namesChanged("cases", was.Cases, now.Cases, func(c spec.PlannedCase) string { return c.Name }),
		namesChanged("arms", was.Arms, now.Arms, func(a spec.PlannedArm) string { return a.Name }))
	// Any of those changes also alters the rows, which would then be reported twice.
	sameOutline := len(changes) == 0
	quotedModel := func(r spec.Row) string { return fmt.Sprintf("%q", r.Model) }
	for _, row := range now.Rows {
		for _, arm := range now.ArmsOf(row) {
			changes = append(changes, Cell(was, now, row.Cell(arm.Name))...)
		}
		before, existed := find(was.Rows, func(r spec.Row) bool { return r.Cell("") == row.Cell("") })
		switch {
		case existed && before.Runs != row.Runs:
			changes = append(changes, fmt.Sprintf("the number of runs was %d, and is %d", before.Runs, row.Runs))
		case sameOutline && existed && !slices.Equal(before.Arms, row.Arms):
			changes = append(changes, "the arms of the case "+row.Case+" changed")
		case sameOutline && (!existed || len(was.Rows) != len(now.Rows)):
			changes = append(changes, namesChanged("models", was.Rows, now.Rows, quotedModel)...)
		}
	}
	for _, c := range now.Cases {
		before, existed := find(was.Cases, func(earlier spec.PlannedCase) bool { return earlier.Name == c.Name })
		if existed && !slices.Equal(before.Graders, c.Graders) {
			changes = append(changes, "the graders of the case "+c.Name+" changed")
		}
	}
	sameRule := func(a, b spec.PlannedRule) bool { return a.Name == b.Name && a.Hash == b.Hash }
	if !slices.EqualFunc(was.Rules, now.Rules, sameRule) {
		changes = append(changes, "the rule graders in "+spec.RulesFile+" changed")
	}
	if len(changes) == 0 && !reflect.DeepEqual(was.Rows, now.Rows) {
		changes = append(changes, "the order of the models changed")
	}
	return lists.Distinct(changes)
}

// Cell names what the agent in a cell would observe differently than in an earlier plan.
func Cell(was, now spec.Plan, cell spec.Cell) (changes []string) {
	addf := func(format string, args ...any) { changes = append(changes, fmt.Sprintf(format, args...)) }
	if was.Rehearsed != now.Rehearsed {
		if was.Rehearsed {
			return []string{"the earlier run was rehearsed"}
		}
		return []string{"the earlier run was live"}
	}
	isHarness := func(h spec.PlannedHarness) bool { return h.Name == cell.Harness }
	if before, after, ok := findBoth(was.Harnesses, now.Harnesses, isHarness); ok && before.Version != after.Version {
		addf("the harness %s was at version %s, and is at %s", before.Name, before.Version, after.Version)
	}
	if was.Shell != now.Shell {
		addf("the shell or the guard changed")
	}
	if before, after, ok := findBoth(was.Cases, now.Cases, func(c spec.PlannedCase) bool { return c.Name == cell.Case }); ok {
		switch {
		case before.Prompt != after.Prompt:
			addf("the prompt of the case %s changed", before.Name)
		case before.Hash != after.Hash:
			addf("the fixture, limits, variables or script of the case %s changed", before.Name)
		case before.Repo && was.Base != now.Base:
			addf("the repository's tracked files, or prepare, changed")
		}
	}
	if before, after, ok := findBoth(was.Arms, now.Arms, func(a spec.PlannedArm) bool { return a.Name == cell.Arm }); ok {
		for _, f := range slices.Concat(before.Files, after.Files) {
			if !slices.Contains(before.Files, f) || !slices.Contains(after.Files, f) {
				addf("the instruction file %s changed", f.Path)
			}
		}
		if before.Settings != after.Settings {
			addf("the settings of the arm %s changed", before.Name)
		}
	}
	return lists.Distinct(changes)
}

func find[T any](list []T, is func(T) bool) (item T, ok bool) {
	if i := slices.IndexFunc(list, is); i >= 0 {
		return list[i], true
	}
	return item, false
}

func findBoth[T any](was, now []T, is func(T) bool) (before, after T, ok bool) {
	before, inWas := find(was, is)
	after, inNow := find(now, is)
	return before, after, inWas && inNow
}

func namesChanged[T any](what string, was, now []T, name func(T) string) []string {
	names := func(list []T) string {
		all := make([]string, len(list))
		for i, item := range list {
			all[i] = name(item)
		}
		return strings.Join(lists.Distinct(all), ", ")
	}
	if names(was) == names(now) {
		return nil
	}
	return []string{fmt.Sprintf("the %s were %s, and are %s", what, names(was), names(now))}
}
