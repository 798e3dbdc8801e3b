package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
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
	*v.shard = spec.Shard{Index: index, Count: count}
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

// resumeOwnShard makes "--resume --shard I/N" mean the latest run of that shard, even if other shards ran later.
func (f *trialFlags) resumeOwnShard() {
	named := slices.ContainsFunc(f.Paths, func(p string) bool {
		return p == store.Latest || store.IsRun(p) || store.IsRun(filepath.Join(f.Out, p))
	})
	if f.run.Shard.Whole() || f.resume != store.Latest || named {
		return
	}
	for _, r := range store.List(f.Out) {
		if r.Plan.Shard == f.run.Shard && r.Plan.Regraded == "" {
			f.resume = r.Dir
		}
	}
}

// checkShardFlags refuses the flags that cannot go with --shard.
func (a *app) checkShardFlags(f trialFlags) error {
	if f.run.Shard.Whole() {
		return nil
	}
	if a.remote != nil {
		return errors.New("--shard: a fleet divides the trials among its workers by itself; leave the flag out, or use keepcut run")
	}
	if f.run.Reuse {
		return errors.New("--reuse: two shards could take the same earlier trial, which would then count twice; " +
			"leave out one of --reuse and --shard")
	}
	return nil
}
