package conduct

import (
	"fmt"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/matrix"
)

// checkShardable refuses to divide cases among shards if any of them has a cleanup.
func checkShardable(cases []spec.Case, shard spec.Shard) error {
	for _, c := range cases {
		if c.Cleanup != nil && shard.Count > 1 {
			return fmt.Errorf("--shard: the case %s has a cleanup, and one shard's would cancel what another's trial is using; "+
				"run such cases without --shard, and choose the rest with --case or --tag", c.Name)
		}
	}
	return nil
}

// shareCaps turns the caps of a whole plan into the caps of its shard. For example, a shard with a quarter of the trials gets
// a quarter of the budget. shareCaps returns a note for the user, or "" if no cap was divided.
// A run stores the whole budget, so a resumed shard gets the same share again.
func shareCaps(p spec.Plan, limits *experiment.Limits) (note string, err error) {
	shard := p.Shard
	if shard.Whole() {
		return "", nil
	}
	sharding := matrix.NewSharding(p, shard.Count)
	var caps []string
	if limits.Budget > 0 {
		caps = append(caps, term.Dollars(limits.Budget))
		limits.Budget *= float64(sharding.Sizes[shard.Index-1]) / float64(p.Trials())
	}
	if limits.MaxTrials > 0 {
		shardsWithTrials := 0
		for _, size := range sharding.Sizes {
			if size > 0 {
				shardsWithTrials++
			}
		}
		if limits.MaxTrials < shardsWithTrials { // a share of 0 would mean no cap at all
			return "", fmt.Errorf("--max-trials %d is for all shards together, and would leave some with none; give %d at least",
				limits.MaxTrials, shardsWithTrials)
		}
		caps = append(caps, term.Count(limits.MaxTrials, "trial"))
		limits.MaxTrials = sharding.Share(limits.MaxTrials)[shard.Index-1]
	}
	if caps == nil {
		return "", nil
	}
	return strings.Join(caps, " and ") + " for the whole plan, divided among " + term.Count(shard.Count, "shard"), nil
}
