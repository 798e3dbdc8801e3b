// Package fleet runs an experiment on many machines, through a Temporal server.
//
// The experiment's own runner is the workflow, and each attempt at a trial is an activity. A
// history holds names, outcomes and costs. All text goes through the depot instead:
//
//	ID/run              the plan, and the documents beside it
//	ID/inputs/HASH      the parcel, until the run ends
//	ID/open/HASH        empty, and there as long as the parcel is
//	ID/ready/HASH       empty, and there once a worker has set the run up
//	ID/claims/KEY       a counter while an attempt runs, and then the name of its record
//	ID/attempts/NAME    that record
//	ID/blobs/HASH       traces, changes and kept workspaces
//	ID/journal/N        the run's two journals, in numbered segments
//
// Whoever reads the segments in order, on any machine, gets an ordinary run folder.
package fleet

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/keepcut/keepcut/internal/fleet/depot"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A shelf is one run's part of the depot.
type runDepot struct {
	depot depot.Depot
	run   string
}

// A head is what a run's folder starts with.
type runHeader struct {
	Plan      spec.Plan
	Documents map[string]json.RawMessage
}

// A segment is a stretch of a run's journals.
type segment struct {
	Schema int
	Lines  []line
	Status runProgress
	// End is set where a workflow has finished. Another may have resumed the run since.
	End *ending `json:",omitempty"`
}

// A line holds one of Entry, Record and Say.
type line struct {
	Entry  *store.Entry `json:",omitempty"`
	Record *spec.Record `json:",omitempty"`
	Say    string       `json:",omitempty"`
	// Attempts are the keys of the attempts of which the Entry or the Record has only an outline; "" for one that left nothing.
	Attempts []string `json:",omitempty"`
	// Done counts the trials up to a Record.
	Done int `json:",omitempty"`
}

// A standing is how far a run has come.
type runProgress struct {
	Done      int      `json:"done"`
	Planned   int      `json:"planned,omitempty"`
	Spent     *float64 `json:"spend_usd"`
	Rehearsed bool     `json:"rehearsed"`
	Stage     string   `json:"stage,omitempty"`
}

type ending struct {
	// Stopped is why it ended early, or "".
	Stopped  string
	Verdicts json.RawMessage `json:",omitempty"`
}

// An attempt is all that a worker keeps of one.
type attempt struct {
	Record spec.Record
	// Workspace names the blob with a failed trial's files.
	Workspace spec.Digest `json:",omitempty"`
	// Failure says what else went wrong, such as storing the trace.
	Failure string `json:",omitempty"`
}

func (s runDepot) key(parts ...string) string { return path.Join(append([]string{s.run}, parts...)...) }

func (s runDepot) save(ctx context.Context, v any, parts ...string) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return s.depot.Put(ctx, s.key(parts...), data)
}

func (s runDepot) load(ctx context.Context, v any, parts ...string) error {
	data, err := s.depot.Get(ctx, s.key(parts...))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// put stores data under its hash.
func (s runDepot) put(ctx context.Context, kind string, data []byte) (spec.Digest, error) {
	digest := spec.Hash(data)
	return digest, s.depot.Put(ctx, s.key(kind, string(digest)), data)
}

func (s runDepot) get(ctx context.Context, kind string, digest spec.Digest) ([]byte, error) {
	data, err := s.depot.Get(ctx, s.key(kind, string(digest)))
	if err == nil && spec.Hash(data) != digest {
		err = fmt.Errorf("%s in the store does not match its hash", s.key(kind, string(digest)))
	}
	return data, err
}

// pack is put for a large value.
func (s runDepot) pack(ctx context.Context, kind string, v any) (spec.Digest, error) {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	if err := errors.Join(json.NewEncoder(w).Encode(v), w.Close()); err != nil {
		return "", err
	}
	return s.put(ctx, kind, b.Bytes())
}

func (s runDepot) unpack(ctx context.Context, kind string, digest spec.Digest, v any) error {
	data, err := s.get(ctx, kind, digest)
	var r io.Reader
	if err == nil {
		r, err = gzip.NewReader(bytes.NewReader(data))
	}
	if err != nil {
		return err
	}
	return json.NewDecoder(r).Decode(v)
}

func (s runDepot) attempt(ctx context.Context, name string) (a attempt, err error) {
	err = s.load(ctx, &a, "attempts", name)
	if err == nil && len(a.Record.Attempts) == 0 {
		err = errors.New(s.key("attempts", name) + " in the store is damaged")
	}
	return a, err
}

func segmentName(n int) string { return fmt.Sprintf("%08d", n) }

// segment returns the segment with a number, or nil if it has not been written.
func (s runDepot) segment(ctx context.Context, n int) (*segment, error) {
	var seg segment
	switch err := s.load(ctx, &seg, "journal", segmentName(n)); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case seg.Schema > spec.Schema:
		return nil, fmt.Errorf("the run %s has format %d, and this keepcut-fleet reads up to %d; upgrade it", s.run, seg.Schema, spec.Schema)
	}
	return &seg, nil
}

// latest returns the last segment, or nil, in a number of reads that grows with its logarithm.
func (s runDepot) latest(ctx context.Context) (last *segment, err error) {
	for n, step, growing := -1, 1, true; step > 0; {
		seg, err := s.segment(ctx, n+step)
		if err != nil {
			return nil, err
		}
		if seg != nil {
			last, n = seg, n+step
		}
		growing = growing && seg != nil
		if growing {
			step *= 2
		} else {
			step /= 2
		}
	}
	return last, nil
}
