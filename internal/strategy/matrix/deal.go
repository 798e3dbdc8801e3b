package matrix

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
)

// A Deal divides a plan among shards. What is dealt is a block: one repeat of a row,
// under all its arms, so that whatever is odd about a machine falls on the arms alike.
//
// Blocks go round the shards like cards. A case's come one after another, which spreads
// them evenly, and the widest come first, so that no shard is more than one block ahead.
// Stored shards depend on this order.
type Deal struct {
	// Sizes holds the number of trials in each shard, the first at 0.
	Sizes []int
	// first is the place of each row's first block, by its cell with no arm.
	first map[spec.Cell]int
}

// NewDeal divides a plan among n shards, at least one.
func NewDeal(p spec.Plan, n int) *Deal {
	rows := slices.Clone(p.Rows)
	rank := map[string]int{}
	rand.New(rand.NewPCG(p.Seed, 1)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	for i, row := range rows {
		rank[row.Case] = i
	}
	slices.SortStableFunc(rows, func(a, b spec.Row) int {
		return cmp.Or(len(p.ArmsOf(b))-len(p.ArmsOf(a)), rank[a.Case]-rank[b.Case])
	})
	d := &Deal{Sizes: make([]int, n), first: map[spec.Cell]int{}}
	place := 0
	for _, row := range rows {
		d.first[row.Cell("")] = place
		for width, end := len(p.ArmsOf(row)), place+row.Runs; place < end; place++ {
			d.Sizes[place%n] += width
		}
	}
	return d
}

// Of returns the shard of an order, from 1, or 0 if it is of no row of the plan.
func (d *Deal) Of(o spec.Order) int {
	o.Arm = ""
	first, ok := d.first[o.Cell]
	if !ok || o.Repeat < 1 {
		return 0
	}
	return (first+o.Repeat-1)%len(d.Sizes) + 1
}

// Share divides a number of trials among the shards, as evenly as it can while none gets more than it has.
func (d *Deal) Share(trials int) []int {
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

// Trials returns the number of orders in a plan's strategy: for a shard, only its own.
func Trials(p spec.Plan) int {
	if p.Shard.Whole() {
		return p.Trials()
	}
	return NewDeal(p, p.Shard.Count).Sizes[p.Shard.Index-1]
}
