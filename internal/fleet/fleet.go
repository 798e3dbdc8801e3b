// Package fleet runs an experiment on many machines, through a Temporal server.
//
// The experiment's runner is the workflow, and each attempt at a trial is an activity. A workflow's
// history holds only names, outcomes and costs. All text goes through the depot: the folder or S3 bucket that every
// machine shares, which the user names with --store. The depot has these keys, where ID is a run's id:
//
//	ID/run              the plan, and the documents beside it
//	ID/inputs/HASH      the parcel (the project's files), until the run ends
//	ID/open/HASH        an empty marker that exists as long as the parcel does
//	ID/ready/HASH       an empty marker, written once a worker has set the run up
//	ID/claims/KEY       a counter while an attempt runs, and then the name of its record
//	ID/attempts/NAME    the record of a finished attempt
//	ID/blobs/HASH       traces, changes and kept workspaces
//	ID/journal/N        the run's two journals, in numbered segments
//
// Reading the segments in order, on any machine, produces an ordinary run folder.
package fleet

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/keepcut/keepcut/internal/fleet/depot"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A runDepot reads and writes one run's objects in the depot.
type runDepot struct {
	depot depot.Depot
	run   string
}

// A runHeader holds the files that a run's folder starts with.
type runHeader struct {
	Plan      spec.Plan
	Documents map[string]json.RawMessage
}

// A segment holds consecutive lines of a run's journals.
type segment struct {
	Schema int
	Lines  []line
	Status runProgress
	// End is set in the last segment that a workflow writes. More segments follow if the run is resumed.
	End *ending `json:",omitempty"`
}

// A line holds one of Entry, Record and Say.
type line struct {
	Entry  *store.Entry `json:",omitempty"`
	Record *spec.Record `json:",omitempty"`
	Say    string       `json:",omitempty"`
	// Attempts holds the depot keys of the full attempts, of which Entry or Record has only
	// summaries. A key is "" if its attempt stored nothing.
	Attempts []string `json:",omitempty"`
	// Done is the number of finished trials, including Record's.
	Done int `json:",omitempty"`
}

// A runProgress says how far a run has come.
type runProgress struct {
	Done      int      `json:"done"`
	Planned   int      `json:"planned,omitempty"`
	Spent     *float64 `json:"spend_usd"`
	Rehearsed bool     `json:"rehearsed"`
	Stage     string   `json:"stage,omitempty"`
}

// An ending says how a workflow finished.
type ending struct {
	// Stopped is the reason why the run ended early, or "".
	Stopped  string
	Verdicts json.RawMessage `json:",omitempty"`
}

// An attempt is what a worker stores after one attempt at a trial.
type attempt struct {
	Record spec.Record
	// Workspace names the blob with a failed trial's files.
	Workspace spec.Digest `json:",omitempty"`
	// Failure says what else went wrong, such as storing the trace.
	Failure string `json:",omitempty"`
}

func (s runDepot) key(parts ...string) string { return path.Join(append([]string{s.run}, parts...)...) }

// save stores a value as JSON, under the key made of parts. load reads the value back.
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

// get returns the data that put stored, and checks its hash.
func (s runDepot) get(ctx context.Context, kind string, digest spec.Digest) ([]byte, error) {
	data, err := s.depot.Get(ctx, s.key(kind, string(digest)))
	if err == nil && spec.Hash(data) != digest {
		err = fmt.Errorf("%s in the store does not match its hash", s.key(kind, string(digest)))
	}
	return data, err
}

// pack stores a large value as compressed JSON, under its hash. unpack reads the value back.
func (s runDepot) pack(ctx context.Context, kind string, v any) (spec.Digest, error) {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	if err := json.NewEncoder(w).Encode(v); err != nil {
		return "", err
	}
	if err := w.Close(); err != nil {
		return "", err
	}
	return s.put(ctx, kind, b.Bytes())
}

func (s runDepot) unpack(ctx context.Context, kind string, digest spec.Digest, v any) error {
	data, err := s.get(ctx, kind, digest)
	if err != nil {
		return err
	}
	r, err := gzip.NewReader(bytes.NewReader(data))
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

// segment returns segment n, or nil if that segment has not been written.
func (s runDepot) segment(ctx context.Context, n int) (*segment, error) {
	var seg segment
	err := s.load(ctx, &seg, "journal", segmentName(n))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case seg.Schema > spec.Schema:
		return nil, fmt.Errorf("the run %s has format %d, and this keepcut-fleet reads up to %d; upgrade it", s.run, seg.Schema, spec.Schema)
	}
	return &seg, nil
}

// latest returns the last segment, or nil if there is none. The search doubles its step until a segment
// is missing and then halves it, so the number of reads is logarithmic.
func (s runDepot) latest(ctx context.Context) (last *segment, err error) {
	n := -1 // the highest segment found so far
	growing := true
	for step := 1; step > 0; {
		seg, err := s.segment(ctx, n+step)
		if err != nil {
			return nil, err
		}
		if seg != nil {
			last = seg
			n += step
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
