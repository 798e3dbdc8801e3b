package merge

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/diff"
	"github.com/keepcut/keepcut/internal/store"
)

// check refuses runs that are not shards of one plan, and a root that is inside one of them.
func check(shards []*store.Run, root string) error {
	for _, s := range shards {
		rel, err := filepath.Rel(s.Dir, root)
		holdsRoot := err == nil && filepath.IsLocal(rel)
		switch {
		case s.Plan.Shard.Whole():
			return fmt.Errorf(
				"%s is not a shard, and only runs made with --shard are merged; leave it out, or use keepcut compare",
				input.Display(s.Dir),
			)
		case s.Plan.Regraded != "":
			return fmt.Errorf("%s is a shard graded again; merge the shards themselves with --out, and regrade that run", input.Display(s.Dir))
		case len(s.Plan.Arms) == 0:
			return fmt.Errorf("%s: its plan has no arms; restore the run, or leave it out", input.Display(s.Dir))
		case holdsRoot:
			return fmt.Errorf("--out is inside the shard %s, which is only to be read; choose another place", input.Display(s.Dir))
		}
	}
	for _, s := range shards[1:] {
		if err := samePlan(shards[0], s); err != nil {
			return err
		}
	}
	return nil
}

// samePlan returns an error that lists the differences if two shards belong to different plans.
func samePlan(first, second *store.Run) error {
	changes := differences(first.Plan, second.Plan)
	if len(changes) == 0 {
		return nil
	}
	if len(changes) > 10 {
		changes = append(changes[:10], fmt.Sprintf("and %d more", len(changes)-10))
	}
	return fmt.Errorf(
		"these are shards of different plans. From %s (%s) to %s (%s):\n  %s\n"+
			"Name only the runs of one plan, or run the odd shard again with the same inputs and flags",
		input.Display(first.Dir),
		first.Plan.Shard,
		input.Display(second.Dir),
		second.Plan.Shard,
		strings.Join(changes, "\n  "),
	)
}

// differences lists the ways in which two shards' plans differ. Labels and caps are allowed to differ.
func differences(a, b spec.Plan) (changes []string) {
	differ := func(what string, of func(spec.Plan) any) {
		was := fmt.Sprint(of(a))
		now := fmt.Sprint(of(b))
		if was != now {
			changes = append(changes, fmt.Sprintf("%s was %s, and is %s", what, cmp.Or(was, "not set"), cmp.Or(now, "not set")))
		}
	}
	differ("the number of shards", func(p spec.Plan) any { return p.Shard.Count })
	differ("the seed", func(p spec.Plan) any { return p.Seed })
	differ("the version of keepcut", func(p spec.Plan) any { return p.Keepcut })
	differ("--fail-on", func(p spec.Plan) any { return p.FailOn })
	differ("--threshold", func(p spec.Plan) any { return p.Request.Flags["threshold"] })
	differ("the retested run", func(p spec.Plan) any { return p.Retest })
	differ("the commit of --against", func(p spec.Plan) any { return cmp.Or(p.Against, &spec.Against{}).Commit })
	if !slices.Equal(a.Plugins, b.Plugins) {
		changes = append(changes, "the plugins changed")
	}
	// Clear these two, so that Changes reports only the other differences.
	b.Shard = a.Shard
	b.Seed = a.Seed
	return append(changes, diff.Plans(a, b)...)
}
