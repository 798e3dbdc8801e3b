package scan

import (
	"hash/maphash"
	"slices"

	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A join pairs the calls of one file with their results. It keeps no text, so a
// result that comes before its shell call is left for a second reading.
type join struct {
	*Scanner
	ids   idTable
	early bool // there is such a result
	// recent holds the last shell results, which are not yet counted since a hint may follow.
	recent [256]held
	next   int
}

type held struct {
	id    string // "" in a free place
	marks banner.Marks
}

func newJoin(s *Scanner) *join { return &join{Scanner: s, ids: idTable{seed: maphash.MakeSeed()}} }

func (j *join) Call(id, tool string) bool {
	e := j.ids.at(id)
	if e.has(called) {
		return false
	}
	*e |= called
	if tool == trace.Bash {
		*e |= shell | ownShell
	} else if j.shellTools[tool] {
		*e |= shell
	}
	j.Counts.call(e.has(shell))
	if e.has(answered) {
		j.Counts.Totals.Unmatched--
		if e.has(shell) {
			*e |= early
			j.early = true
		}
	}
	return true
}

func (j *join) Result(id string, result trace.Result) bool {
	e := j.ids.at(id)
	if e.has(answered) {
		return false
	}
	*e |= answered
	j.Counts.Totals.ToolResults++
	if !e.has(called) {
		j.Counts.Totals.Unmatched++
	} else if e.has(shell) {
		j.hold(id, *e, result.Text, result.Exit)
	}
	return true
}

func (j *join) hold(id string, e entry, text string, exit *int) {
	if !e.has(ownShell) {
		exit = nil
	}
	j.push(held{id, banner.ReadResult(text, exit)})
}

// push counts the oldest of the recent results, and puts h in its place.
func (j *join) push(h held) {
	if oldest := j.recent[j.next]; oldest.id != "" {
		j.Counts.shellResult(oldest.marks)
	}
	j.recent[j.next], j.next = h, (j.next+1)%len(j.recent)
}

func (j *join) flush() {
	for range len(j.recent) {
		j.push(held{})
	}
}

func (j *join) Added(id, text string) {
	for i := range j.recent {
		if h := &j.recent[i]; h.id == id {
			h.marks.Hints = slices.Compact(slices.Sorted(slices.Values(append(h.marks.Hints, banner.Read(text).Hints...))))
		}
	}
}

// rejoin is the second reading.
type rejoin struct{ *join }

func (rejoin) Call(_, _ string) bool { return true }

func (j rejoin) Result(id string, result trace.Result) bool {
	if e := j.ids.at(id); e.has(early) {
		*e &^= early
		j.hold(id, *e, result.Text, result.Exit)
	}
	return true
}
