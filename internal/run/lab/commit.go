package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/keepcut/keepcut/internal/base/sandbox"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A commitRoom holds the slots of the trials that start at one commit. They share no base and no build cache with other trials,
// whose files may be that commit's future.
type commitRoom struct {
	tools *workspace.Tools
	// base is the slot that holds the commit's files.
	base *workspace.Slot
	// slots has a slot for each worker, which is acquired when first needed.
	slots []*workspace.Slot
}

// prepareCommits builds the base of each commit that a case starts at.
func (l *Lab) prepareCommits(ctx context.Context) error {
	host := l.project.Options.Host
	for digest, base := range l.needs.Commits {
		room := l.rooms[digest]
		if room == nil {
			room = &commitRoom{tools: workspace.NewTools(host, base), slots: make([]*workspace.Slot, l.Workers())}
			l.rooms[digest] = room
		}
		slot, err := l.slotIn(room, &room.base)
		if err != nil {
			return err
		}
		if err := slot.BuildBase(ctx, base, l.withConfigured(slot.Env(host))); err != nil {
			return fmt.Errorf("at the commit %s: %w", base.Commit.ID, err)
		}
		l.Runner.Bases[digest] = slot.Work
	}
	return nil
}

// slotFor returns the slot in which a worker runs a trial.
func (l *Lab) slotFor(worker int, s spec.Spec) (*workspace.Slot, error) {
	if room := l.rooms[s.Base]; room != nil {
		return l.slotIn(room, &room.slots[worker])
	}
	return l.slot(worker)
}

// slotIn returns the slot at one of a room's places, and acquires it if the place is empty.
func (l *Lab) slotIn(room *commitRoom, place **workspace.Slot) (*workspace.Slot, error) {
	if *place != nil {
		return *place, nil
	}
	slot, err := workspace.Acquire(l.root)
	if err != nil {
		return nil, err
	}
	slot.Equip(room.tools)
	if err := l.confine(slot); err != nil {
		return nil, errors.Join(err, slot.Close())
	}
	*place = slot
	if l.policy != nil {
		slot.Confine(l.policyIn(room))
	}
	return slot, nil
}

// policyIn returns the lab's policy, without today's base and without the caches that a room's tools withhold.
func (l *Lab) policyIn(room *commitRoom) sandbox.Policy {
	kept := sandbox.Normal(room.tools.Caches.Readable()...)
	withheld := slices.DeleteFunc(sandbox.Normal(l.tools.Caches.Readable()...), func(dir string) bool { return slices.Contains(kept, dir) })
	policy := *l.policy
	policy.Readable = slices.DeleteFunc(slices.Clone(policy.Readable), func(dir string) bool { return slices.Contains(withheld, dir) })
	policy.Readable = append(policy.Readable, room.base.Work)
	policy.Hidden = slices.Concat(policy.Hidden, withheld)
	return policy
}
