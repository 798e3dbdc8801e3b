package conversations

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/keepcut/keepcut/internal/harness"
)

// A head is what the start of a log says, up to the model's first reply.
type head struct {
	source  source
	harness string
	session harness.Session
	start   time.Time
	// opening identifies the first reply. It is "" if there is none.
	opening string
	// subagent means that the first reply was to a subagent.
	subagent bool
}

// findGroups returns the logs of each conversation, the main log first. The conversations are in the order in which they started.
func (r *reading) findGroups(ctx context.Context) ([][]*head, error) {
	files, err := r.findFiles()
	if err != nil {
		return nil, err
	}
	headsByFile := make([][]*head, len(files))
	inParallel(len(files), func(i int) { headsByFile[i] = r.readHeads(ctx, files[i]) })
	groups := joinHeads(slices.Concat(headsByFile...))
	for _, logs := range groups {
		slices.SortStableFunc(logs, mainFirst)
	}
	if len(r.options.Paths) == 0 {
		groups = slices.DeleteFunc(groups, func(logs []*head) bool { return !r.checkout.holds(logs[0].session.Folder) })
	}
	slices.SortStableFunc(groups, func(a, b []*head) int { return a[0].start.Compare(b[0].start) })
	return groups, ctx.Err()
}

// readHeads returns the head of each log in a file, and counts the file if it is something else.
func (r *reading) readHeads(ctx context.Context, file string) []*head {
	sources, err := sourcesIn(file)
	if err != nil {
		r.counter.addUnknown(file, err)
	}
	var heads []*head
	for _, log := range sources {
		found, err := r.readHead(ctx, log)
		if err != nil {
			r.counter.addUnknown(file, err)
			continue
		}
		heads = append(heads, found)
	}
	return heads
}

func (r *reading) readHead(ctx context.Context, log source) (*head, error) {
	start := newTranscript()
	outcome := log.read(ctx, start, func() bool { return len(start.requests) > 0 })
	if outcome.file != nil {
		return nil, outcome.file
	}
	if outcome.format == nil || !start.described {
		return nil, errNotALog
	}
	if outcome.format.Locate != nil {
		start.Session(outcome.format.Locate(log.file, r.checkout.worktrees))
	}
	found := &head{source: log, harness: outcome.format.Harness, session: start.session, start: start.start}
	if len(start.requests) > 0 {
		first := start.requests[0]
		found.opening = identity(first.ID, first.Time)
		found.subagent = first.Subagent
	}
	return found, nil
}

// mainFirst orders the logs of a conversation: the agent's own before its subagents', and then the longest first.
func mainFirst(a, b *head) int {
	rank := func(h *head) int {
		if h.subagent || h.session.Parent != "" {
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.source.size, a.source.size))
}

// joinHeads groups the logs that are of one session, of a session and its subagents, or that open with the same reply.
// A CLI may resume a conversation under a new id, in a file that starts with a copy of the old one.
func joinHeads(heads []*head) [][]*head {
	sets := disjointSets{}
	for _, log := range heads {
		if log.session.Parent != "" {
			sets.join(log.key(), log.harness+" session "+log.session.Parent)
		}
		if log.opening != "" {
			sets.join(log.key(), log.harness+" reply "+log.opening)
		}
	}
	var groups [][]*head
	places := map[string]int{}
	for _, log := range heads {
		set := sets.find(log.key())
		place, known := places[set]
		if !known {
			place = len(groups)
			places[set] = place
			groups = append(groups, nil)
		}
		groups[place] = append(groups[place], log)
	}
	return groups
}

func (h *head) key() string { return h.harness + " session " + cmp.Or(h.session.ID, h.source.file) }

// disjointSets is a union-find structure. It maps a key to another of its set; the key that stands for a set is not in the map.
type disjointSets map[string]string

func (s disjointSets) find(key string) string {
	for s[key] != "" {
		key = s[key]
	}
	return key
}

func (s disjointSets) join(a, b string) {
	first := s.find(a)
	second := s.find(b)
	if first != second {
		s[second] = first
	}
}
