package conversations

import (
	"hash/maphash"
	"slices"
	"strconv"
	"time"

	"github.com/keepcut/keepcut/internal/spec/trace"
)

// claims gives each reply and each call to the earliest conversation that has it. A conversation that continues another may
// start with a copy of the other's last messages. Conversations claim in order, so the outcome is the same in every run.
type claims struct {
	seed maphash.Seed
	// taken holds a hash of each identity, which is all that is kept of a conversation once it has been read.
	taken map[uint64]struct{}
	// turns has a channel for each conversation, which is closed when the conversation may claim.
	turns []chan struct{}
}

func newClaims(conversations int) *claims {
	c := &claims{seed: maphash.MakeSeed(), taken: map[uint64]struct{}{}}
	for range conversations + 1 {
		c.turns = append(c.turns, make(chan struct{}))
	}
	close(c.turns[0])
	return c
}

// identity tells a copy of a reply or a call from another that has the same id. Some providers number theirs anew in each conversation.
func identity(id string, at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return id + " " + strconv.FormatInt(at.UnixMilli(), 10)
}

// dropClaimed waits for the conversations before this one, and then removes from whole what they have claimed.
func (c *claims) dropClaimed(place int, whole *transcript) {
	<-c.turns[place]
	defer close(c.turns[place+1])
	whole.requests = slices.DeleteFunc(whole.requests, func(request *trace.Request) bool {
		return !c.claim("reply", identity(request.ID, request.Time))
	})
	whole.steps = slices.DeleteFunc(whole.steps, func(s *step) bool {
		return len(s.calls) > 0 && !c.claim("call", identity(s.id, s.time))
	})
}

// claim reports whether an identity is new.
func (c *claims) claim(kind, identity string) bool {
	if identity == "" {
		return true
	}
	hash := maphash.String(c.seed, kind+identity)
	_, taken := c.taken[hash]
	c.taken[hash] = struct{}{}
	return !taken
}
