package scan

import (
	"hash/maphash"
	"slices"

	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A join pairs the calls of one file with their results. It keeps no text, so a
// result that comes before its shell call is left for a second pass.
type join struct {
	*Scanner
	ids             idTable
	hasEarlyResults bool
	// recent holds the last shell results, which are not yet counted since a hint may follow.
	recent [256]held
	next   int
}

// A held is a shell result that has yet to be counted.
type held struct {
	id    string // "" in a free place
	marks banner.Marks
}

func newJoin(s *Scanner) *join { return &join{Scanner: s, ids: idTable{seed: maphash.MakeSeed()}} }

func (j *join) Call(id, tool string) bool {
	state := j.ids.at(id)
	if state.has(called) {
		return false
	}
	*state |= called
	if tool == trace.Bash {
		*state |= shell | ownShell
	} else if j.shellTools[tool] {
		*state |= shell
	}
	j.Counts.call(state.has(shell))
	if state.has(answered) {
		j.Counts.Totals.Unmatched--
		if state.has(shell) {
			*state |= early
			j.hasEarlyResults = true
		}
	}
	return true
}

func (j *join) Result(id string, result trace.Result) bool {
	state := j.ids.at(id)
	if state.has(answered) {
		return false
	}
	*state |= answered
	j.Counts.Totals.ToolResults++
	if !state.has(called) {
		j.Counts.Totals.Unmatched++
	} else if state.has(shell) {
		j.hold(id, *state, result.Text, result.Exit)
	}
	return true
}

func (j *join) hold(id string, state entry, text string, exit *int) {
	if !state.has(ownShell) {
		exit = nil
	}
	j.push(held{id: id, marks: banner.ReadResult(text, exit)})
}

// push counts the oldest of the recent results, and puts result in its place.
func (j *join) push(result held) {
	oldest := j.recent[j.next]
	if oldest.id != "" {
		j.Counts.shellResult(oldest.marks)
	}
	j.recent[j.next] = result
	j.next = (j.next + 1) % len(j.recent)
}

func (j *join) flush() {
	for range len(j.recent) {
		j.push(held{})
	}
}

func (j *join) Added(id, text string) {
	for i := range j.recent {
		result := &j.recent[i]
		if result.id != id {
			continue
		}
		hints := slices.Concat(result.marks.Hints, banner.Read(text).Hints)
		slices.Sort(hints)
		result.marks.Hints = slices.Compact(hints)
	}
}

// rejoin is the second pass.
type rejoin struct{ *join }

func (rejoin) Call(_, _ string) bool { return true }

func (j rejoin) Result(id string, result trace.Result) bool {
	state := j.ids.at(id)
	if state.has(early) {
		*state &^= early
		j.hold(id, *state, result.Text, result.Exit)
	}
	return true
}
