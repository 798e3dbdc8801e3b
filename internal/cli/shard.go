package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/matrix"
)

// shardSeed is the seed under --shard if none is given, since shards cannot tell each other a random one.
const shardSeed = 1

// A shardValue is a flag that takes I/N.
type shardValue struct{ shard *spec.Shard }

func (v shardValue) Type() string { return "string" }

func (v shardValue) String() string {
	if v.shard.Whole() {
		return ""
	}
	return v.shard.String()
}

func (v shardValue) Set(s string) error {
	i, n, _ := strings.Cut(s, "/")
	index, indexErr := strconv.Atoi(i)
	count, countErr := strconv.Atoi(n)
	*v.shard = (spec.Shard{Index: index, Count: count})
	switch {
	case indexErr != nil || countErr != nil:
		return errors.New("give I/N, as in 2/4 for the second of four shards")
	case count < 1 || count > spec.MaxShards:
		return fmt.Errorf("give from 1 to %d shards", spec.MaxShards)
	case index == 0:
		return fmt.Errorf("shards run from 1 to %d; add 1 to an index that starts at 0", count)
	case !v.shard.Valid():
		return fmt.Errorf("shards run from 1 to %d", count)
	}
	return nil
}

// resumeOwnShard makes "--resume --shard I/N" mean the latest run of that shard, in a folder that has others.
func (f *trialFlags) resumeOwnShard() {
	named := slices.ContainsFunc(f.Paths, func(p string) bool {
		return p == store.Latest || store.IsRun(p) || store.IsRun(filepath.Join(f.Out, p))
	})
	if f.shard.Whole() || f.resume != store.Latest || named {
		return
	}
	for _, r := range store.List(f.Out) {
		if r.Plan.Shard == f.shard && r.Plan.Regraded == "" {
			f.resume = r.Dir
		}
	}
}

// shardable refuses the flags that cannot go with --shard.
func (a *app) shardable(f trialFlags) error {
	switch {
	case f.shard.Whole():
	case a.remote != nil:
		return errors.New("--shard: a fleet divides the trials among its workers by itself; leave the flag out, or use keepcut run")
	case f.reuse:
		return errors.New(
			"--reuse: two shards could take the same earlier trial, which would then count twice; leave out one of --reuse and --shard",
		)
	}
	return nil
}

// takeShard makes a plan into one of its shards.
func takeShard(p *plan.Plan, shard spec.Shard) error {
	for _, c := range p.Suite {
		if c.Cleanup != nil && shard.Count > 1 {
			return fmt.Errorf(
				"--shard: the case %s has a cleanup, and one shard's would cancel what another's trial is using; run such cases without --shard, and choose the rest with --case or --tag",
				c.Name,
			)
		}
	}
	p.Stored.Shard = shard
	return nil
}

// shareCaps turns the caps of a whole plan into those of its shard. A run remembers
// the whole budget, so a resumed shard comes to the same share.
func shareCaps(p *plan.Plan, l *experiment.Limits) error {
	shard := p.Stored.Shard
	if shard.Whole() {
		return nil
	}
	deal := matrix.NewSharding(p.Stored, shard.Count)
	var caps []string
	if l.Budget > 0 {
		caps = append(caps, term.Dollars(l.Budget))
		l.Budget *= float64(deal.Sizes[shard.Index-1]) / float64(p.Stored.Trials())
	}
	if l.MaxTrials > 0 {
		// A share of 0 would be no cap at all.
		if busy := len(slices.DeleteFunc(slices.Clone(deal.Sizes), func(n int) bool { return n == 0 })); l.MaxTrials < busy {
			return fmt.Errorf("--max-trials %d is for all shards together, and would leave some with none; give %d at least", l.MaxTrials, busy)
		}
		caps = append(caps, term.Count(l.MaxTrials, "trial"))
		l.MaxTrials = deal.Share(l.MaxTrials)[shard.Index-1]
	}
	if caps != nil {
		p.Notes = append(
			p.Notes,
			[2]string{"caps", strings.Join(caps, " and ") + " for the whole plan, divided among " + term.Count(shard.Count, "shard")},
		)
	}
	return nil
}
