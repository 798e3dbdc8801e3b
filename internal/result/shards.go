package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/strategy/matrix"
)

// Merged says which shards a run was put together from, and which shards are incomplete.
type Merged struct {
	spec.Merged
	// Missing lists the shards that have planned trials but were not given. Unfinished lists the shards that were given,
	// but have trials that did not run or stayed in error.
	Missing    []int `json:"missing"`
	Unfinished []int `json:"unfinished"`
}

// Lacks returns sentences that name the missing and the unfinished shards, or "". m may be nil.
func (m *Merged) Lacks() string {
	if m == nil {
		return ""
	}
	var sentences []string
	name := func(shards []int, state string) {
		if len(shards) == 1 {
			sentences = append(sentences, fmt.Sprintf("Shard %d of %d is %s.", shards[0], m.Count, state))
		} else if len(shards) > 1 {
			sentences = append(sentences, fmt.Sprintf("Shards %s of %d are %s.", ranges(shards), m.Count, state))
		}
	}
	name(m.Missing, "missing")
	name(m.Unfinished, "unfinished")
	return strings.Join(sentences, " ")
}

// ranges formats ascending numbers as a list. Three or more consecutive numbers become a range, such as "2-5".
func ranges(numbers []int) string {
	var parts []string
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[0]+n {
			n++
		}
		if n < 3 {
			parts = append(parts, fmt.Sprint(numbers[0]))
			numbers = numbers[1:]
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", numbers[0], numbers[n-1]))
			numbers = numbers[n:]
		}
	}
	return strings.Join(parts, ", ")
}

// A shardTally counts each shard's trials that have a result. It is nil unless the run is merged.
type shardTally struct {
	sharding *matrix.Sharding
	done     map[int]int
}

func (t *shardTally) add(r spec.Record) {
	if t != nil && r.Outcome != spec.Error {
		t.done[t.sharding.Of(r.Order)]++
	}
}

func (b *builder) startShards() {
	if m := b.plan.Merged; m != nil {
		b.Merged = &Merged{Merged: *m, Missing: []int{}, Unfinished: []int{}}
		b.shards = &shardTally{sharding: matrix.NewSharding(b.plan, m.Count), done: map[int]int{}}
	}
}

func (b *builder) finishShards() {
	if s := b.plan.Shard; !s.Whole() {
		b.Shard = &s
		b.notef("This is only the shard %s, with %d of the plan's %d trials. "+
			"Arms are compared, and gates decided, when keepcut report merges the shards.", s, b.Planned, b.plan.Trials())
	}
	m := b.Merged
	if m == nil {
		return
	}
	for i, size := range b.shards.sharding.Sizes {
		index := i + 1
		switch {
		case b.shards.done[index] >= size:
		case slices.ContainsFunc(m.Runs, func(r spec.ShardRun) bool { return r.Index == index }):
			m.Unfinished = append(m.Unfinished, index)
		default:
			m.Missing = append(m.Missing, index)
		}
	}
	b.notef("%s", strings.TrimSpace(fmt.Sprintf("This is merged from a plan in %d shards. %s", m.Count, m.Lacks())))
	if m.Repeated > 0 {
		b.notef("Some trials were run more than once. The first result of each counts, which leaves out %d; the spend has them all.", m.Repeated)
	}
}
