package matrix

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
)

// A Sharding divides a plan among shards. The unit of division is a block: one repeat of a row, under all of the row's
// arms. Anything odd about one machine then affects all arms alike.
//
// Blocks are assigned round-robin. A case's blocks are consecutive, which spreads the case evenly over the shards. The
// blocks with the most arms come first, so that no shard is more than one block ahead. Stored shards depend on this
// order.
type Sharding struct {
	// Sizes holds the number of trials in each shard. Shard 1 is at index 0.
	Sizes []int
	// first holds the position of each row's first block. The key is the row's cell with no arm.
	first map[spec.Cell]int
}

// NewSharding divides a plan among n shards, at least one.
func NewSharding(p spec.Plan, n int) *Sharding {
	rows := slices.Clone(p.Rows)
	// Rank the cases in a seeded random order. Sorting by rank then brings a case's rows together.
	caseRank := map[string]int{}
	rng := rand.New(rand.NewPCG(p.Seed, 1))
	rng.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	for i, row := range rows {
		caseRank[row.Case] = i
	}
	slices.SortStableFunc(rows, func(a, b spec.Row) int {
		return cmp.Or(len(p.ArmsOf(b))-len(p.ArmsOf(a)), caseRank[a.Case]-caseRank[b.Case])
	})
	d := &Sharding{Sizes: make([]int, n), first: map[spec.Cell]int{}}
	position := 0
	for _, row := range rows {
		d.first[row.Cell("")] = position
		blockSize := len(p.ArmsOf(row))
		for range row.Runs {
			d.Sizes[position%n] += blockSize
			position++
		}
	}
	return d
}

// Of returns the shard that runs the trial o, counting from 1. It returns 0 if the trial belongs to no row of the plan.
func (d *Sharding) Of(o spec.Order) int {
	o.Arm = ""
	first, ok := d.first[o.Cell]
	if !ok || o.Repeat < 1 {
		return 0
	}
	return (first+o.Repeat-1)%len(d.Sizes) + 1
}

// Share divides a number of trials among the shards as evenly as possible. No shard gets more than its size.
func (d *Sharding) Share(trials int) []int {
	shares := make([]int, len(d.Sizes))
	for level := range slices.Max(d.Sizes) {
		for i, size := range d.Sizes {
			if trials > 0 && size > level {
				shares[i]++
				trials--
			}
		}
	}
	return shares
}

// Trials returns the number of trials that a plan runs. If the plan is for one shard, it counts only that shard's trials.
func Trials(p spec.Plan) int {
	if p.Shard.Whole() {
		return p.Trials()
	}
	return NewSharding(p, p.Shard.Count).Sizes[p.Shard.Index-1]
}
