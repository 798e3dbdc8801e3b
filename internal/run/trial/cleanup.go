package trial

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// Some cases have the agent create things outside the workspace, such as jobs on a server. Such a case has a cleanup: a
// command that lists those things, a command that cancels one, and a marker, which is the text that identifies the case's own.

// cleanupTimeout limits each of a cleanup's commands.
const cleanupTimeout = 2 * time.Minute

// A resource is something outside the workspace that an agent created, and that carries a cleanup's marker.
type resource struct {
	id   string
	open bool
}

// lockMarker keeps other trials with the same marker from running until unlock is called.
// Trials that ran together could not tell each other's resources from their own.
func (r *Runner) lockMarker(marker string) (unlock func()) {
	lock, _ := r.markers.LoadOrStore(marker, &sync.Mutex{})
	mu, _ := lock.(*sync.Mutex)
	mu.Lock()
	return mu.Unlock
}

// recordDebt stores a debt: a note that this trial's cleanup is due, which outlives a crash. The debt lists the marked
// resources that exist before the agent starts, so that the cleanup leaves those alone.
func (a *attempt) recordDebt(ctx context.Context) (*spec.Debt, error) {
	existing, err := a.listMarked(ctx, a.slot, *a.spec.Cleanup)
	if err != nil {
		return nil, err
	}
	debt := &spec.Debt{Schema: spec.Schema, Order: a.spec.Order, Before: []string{}}
	for _, r := range existing {
		debt.Before = append(debt.Before, r.id)
	}
	if a.Store != nil {
		err = a.Store.Owe(*debt)
	}
	return debt, err
}

// Settle cancels what a trial left: the resources that are new since it began,
// carry its marker and are still open. Settle continues even if ctx is cancelled.
func (r *Runner) Settle(ctx context.Context, slot *workspace.Slot, c spec.Cleanup, debt spec.Debt) error {
	ctx = context.WithoutCancel(ctx)
	resources, err := r.listMarked(ctx, slot, c)
	for _, res := range resources {
		if res.open && !slices.Contains(debt.Before, res.id) {
			_, cancelErr := r.runOutside(ctx, slot, "cancel", c.Cancel, res.id)
			err = errors.Join(err, cancelErr)
		}
	}
	if err == nil && r.Store != nil {
		err = r.Store.Settled(debt.Order.ID)
	}
	return err
}

// listMarked runs the cleanup's list command, and returns the resources that carry its marker.
func (r *Runner) listMarked(ctx context.Context, slot *workspace.Slot, c spec.Cleanup) ([]resource, error) {
	out, err := r.runOutside(ctx, slot, "list", c.List)
	if err != nil {
		return nil, err
	}
	return markedResources(out, c)
}

// markedResources reads the output of a cleanup's list command.
func markedResources(out []byte, c spec.Cleanup) ([]resource, error) {
	all, err := parseObjects(out)
	if err != nil {
		return nil, fmt.Errorf("the cleanup's list command must print JSON objects, in a list or one a line: %w", err)
	}
	hasMarkerKey := func(fields map[string]json.RawMessage) bool { return fields[c.MarkerKey] != nil }
	if len(all) > 0 && !slices.ContainsFunc(all, hasMarkerKey) {
		return nil, fmt.Errorf("no listed resource has a %q; set the cleanup's marker_key", c.MarkerKey)
	}
	var found []resource
	for _, fields := range all {
		text := func(key string) string {
			var s string
			if json.Unmarshal(fields[key], &s) != nil {
				return string(fields[key])
			}
			return s
		}
		if fields[c.IDKey] == nil || fields[c.StateKey] == nil {
			return nil, fmt.Errorf("a listed resource has no %q or no %q; set the cleanup's id_key and state_key", c.IDKey, c.StateKey)
		}
		if c.Marks(text(c.MarkerKey)) {
			found = append(found, resource{id: text(c.IDKey), open: slices.Contains(c.Open, text(c.StateKey))})
		}
	}
	return found, nil
}

// parseObjects reads JSON objects that are in a list, or one after another.
func parseObjects(data []byte) (all []map[string]json.RawMessage, err error) {
	data = bytes.TrimSpace(data)
	if bytes.HasPrefix(data, []byte("[")) || string(data) == "null" {
		err = json.Unmarshal(data, &all)
		return all, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	for {
		var one map[string]json.RawMessage
		err := decoder.Decode(&one)
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
}

// runOutside runs one of the suite's own commands: in the project, with the user's environment and no sandbox.
func (r *Runner) runOutside(ctx context.Context, slot *workspace.Slot, name, script string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	var stdout bytes.Buffer
	var stderr process.Tail
	exit, err := slot.RunOutside(ctx, process.Command{
		Args:   append([]string{"/bin/sh", "-c", script, "sh"}, args...),
		Dir:    r.Dir,
		Env:    r.Host.List(),
		Stdout: &stdout,
		Stderr: &stderr,
	})
	if err == nil && (exit.Code != 0 || exit.Stopped) {
		err = fmt.Errorf("the cleanup's %s command ended with code %d: %s", name, exit.Code, strings.TrimSpace(stderr.String()))
	}
	return stdout.Bytes(), err
}
