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

// cleanupTimeout limits each of a cleanup's commands.
const cleanupTimeout = 2 * time.Minute

// A resource is one that carries a cleanup's marker.
type resource struct {
	id   string
	open bool
}

// exclude keeps other trials with a marker from running until release is called,
// since none could tell the others' resources from its own.
func (r *Runner) exclude(marker string) (release func()) {
	lock, _ := r.markers.LoadOrStore(marker, &sync.Mutex{})
	mu, _ := lock.(*sync.Mutex)
	mu.Lock()
	return mu.Unlock
}

// claim notes which marked resources exist before the agent starts.
func (a *attempt) claim(ctx context.Context) (*spec.Debt, error) {
	existing, err := a.marked(ctx, a.slot, *a.spec.Cleanup)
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
// carry its marker and are still open. It goes on after ctx has ended.
func (r *Runner) Settle(ctx context.Context, slot *workspace.Slot, c spec.Cleanup, debt spec.Debt) error {
	ctx = context.WithoutCancel(ctx)
	resources, err := r.marked(ctx, slot, c)
	for _, res := range resources {
		if res.open && !slices.Contains(debt.Before, res.id) {
			_, cancelErr := r.outside(ctx, slot, "cancel", c.Cancel, res.id)
			err = errors.Join(err, cancelErr)
		}
	}
	if err == nil && r.Store != nil {
		err = r.Store.Settled(debt.Order.ID)
	}
	return err
}

func (r *Runner) marked(ctx context.Context, slot *workspace.Slot, c spec.Cleanup) ([]resource, error) {
	out, err := r.outside(ctx, slot, "list", c.List)
	if err != nil {
		return nil, err
	}
	all, err := objects(out)
	if err != nil {
		return nil, fmt.Errorf("the cleanup's list command must print JSON objects, in a list or one a line: %w", err)
	}
	if len(all) > 0 && !slices.ContainsFunc(all, func(fields map[string]json.RawMessage) bool { return fields[c.MarkerKey] != nil }) {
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
			found = append(found, resource{text(c.IDKey), slices.Contains(c.Open, text(c.StateKey))})
		}
	}
	return found, nil
}

func objects(data []byte) (all []map[string]json.RawMessage, err error) {
	data = bytes.TrimSpace(data)
	if bytes.HasPrefix(data, []byte("[")) || string(data) == "null" {
		err = json.Unmarshal(data, &all)
		return all, err
	}
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		var one map[string]json.RawMessage
		if err := decoder.Decode(&one); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
}

// outside runs one of the suite's own commands: in the project, with the user's environment and no sandbox.
func (r *Runner) outside(ctx context.Context, slot *workspace.Slot, name, script string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	var stdout bytes.Buffer
	var stderr process.Tail
	exit, err := slot.RunOutside(ctx, process.Command{
		Args: append([]string{"/bin/sh", "-c", script, "sh"}, args...), Dir: r.Dir, Env: r.Host.List(), Stdout: &stdout, Stderr: &stderr,
	})
	if err == nil && (exit.Code != 0 || exit.Stopped) {
		err = fmt.Errorf("the cleanup's %s command ended with code %d: %s", name, exit.Code, strings.TrimSpace(stderr.String()))
	}
	return stdout.Bytes(), err
}
