// Package store keeps runs on disk.
//
// A trial is one case run under one arm, and an attempt is one start of the agent for a trial. A run is a folder:
//
//   - plan.json says what the run will do.
//   - attempts.jsonl has a line before and a line after each attempt.
//   - trials.jsonl has a line, called a record, for each finished trial.
//   - blobs/ holds the trials' traces and file changes, each named by its hash.
//   - workspaces/ holds the files of failed trials.
//
// The two .jsonl files are the journals. They are only appended to, and a blob is synced before the line that names it.
package store

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/spec"
)

// Folder is where a project keeps what keepcut writes.
const Folder = ".keepcut"

const (
	planFile      = spec.PlanFile
	attemptsFile  = "attempts.jsonl"
	trialsFile    = spec.TrialsFile
	workspacesDir = "workspaces"
	blobsDir      = "blobs"
)

// Root returns the folder that holds a project's runs.
func Root(project string) string { return filepath.Join(project, Folder, "runs") }

// A Run is a stored run.
type Run struct {
	Dir  string
	Plan spec.Plan
	// Source is the older tool's file that the run was converted from, or "". Dir is then temporary, and not to be shown.
	Source string
}

// Open reads the plan of the run in dir.
func Open(dir string) (*Run, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	r := &Run{Dir: dir}
	if err := r.Load(planFile, &r.Plan); err != nil {
		return nil, err
	}
	if r.Plan.Schema < 1 || r.Plan.Run == "" {
		return nil, fmt.Errorf("%s is not a run of keepcut", input.Display(dir))
	}
	badShard := !r.Plan.Shard.Whole() && !r.Plan.Shard.Valid()
	badMerge := r.Plan.Merged != nil && !spec.Shard{Index: 1, Count: r.Plan.Merged.Count}.Valid()
	if badShard || badMerge {
		return nil, fmt.Errorf("%s: damaged (no such shard can exist); restore it from a copy", input.Display(filepath.Join(dir, planFile)))
	}
	return r, nil
}

// IsRun reports whether a folder holds a run.
func IsRun(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, trialsFile))
	return err == nil
}

// Load reads one of the run's JSON documents.
func (r *Run) Load(name string, v any) error {
	path := filepath.Join(r.Dir, name)
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := decode(data, v); err != nil {
		return fmt.Errorf("%s: %w", input.Display(path), err)
	}
	return nil
}

func decode(data []byte, v any) error {
	var version struct{ Schema int }
	if json.Unmarshal(data, &version) == nil && version.Schema > spec.Schema {
		return fmt.Errorf("it has format %d, and this keepcut reads up to %d; upgrade keepcut", version.Schema, spec.Schema)
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("damaged (%w); restore it from a copy, or remove the damaged part", err)
	}
	return nil
}

// Records calls visit once for each trial. A trial that ended in an error and
// was run again counts as its last record, with the attempts of all its records.
// Errors are therefore visited last.
func (r *Run) Records(visit func(spec.Record)) error {
	errored := map[int]spec.Record{}
	seen := map[int]bool{}
	err := readJournal(filepath.Join(r.Dir, trialsFile), func(record spec.Record) error {
		if len(record.Attempts) == 0 || record.ID < 1 {
			return errors.New("not the record of a trial; remove the line")
		}
		// Put the attempts of an earlier record that ended in an error before this record's own.
		record = record.After(errored[record.ID].Attempts)
		switch {
		case seen[record.ID]: // the first result stands
		case record.Outcome == spec.Error:
			errored[record.ID] = record
		default:
			delete(errored, record.ID)
			seen[record.ID] = true
			visit(record)
		}
		return nil
	})
	for _, id := range slices.Sorted(maps.Keys(errored)) {
		visit(errored[id])
	}
	return err
}

// Ledger reads the journal of attempts.
func (r *Run) Ledger() (*Ledger, error) {
	l := NewLedger()
	err := readJournal(filepath.Join(r.Dir, attemptsFile), func(e Entry) error {
		l.Add(e)
		return nil
	})
	if err == nil && len(l.open) > 0 {
		err = r.Records(l.closeRecorded)
	}
	return l, err
}

// Lines visits every line of both journals. Unlike Records, it visits a trial that was run again once for each of its lines.
func (r *Run) Lines(entry func(Entry) error, record func(spec.Record) error) error {
	return errors.Join(readJournal(filepath.Join(r.Dir, attemptsFile), entry), readJournal(filepath.Join(r.Dir, trialsFile), record))
}

// Origin returns RUN/ID for the run in which a record's trial really ran. For a reused trial, that is an earlier run.
func (r *Run) Origin(record spec.Record) string {
	return cmp.Or(record.Origin, fmt.Sprintf("%s/%d", r.Plan.Run, record.ID))
}

// Blob reads the JSON that a digest names.
func (r *Run) Blob(d spec.Digest, v any) error {
	data, err := r.RawBlob(d)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// RawBlob returns the bytes that a digest names.
func (r *Run) RawBlob(d spec.Digest) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(r.Dir, blobsDir, filepath.Base(string(d))))
	if err == nil && spec.Hash(data) != d {
		err = errors.New("its content does not match its name")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: a blob is damaged (%w); restore the run, or remove its folder", input.Display(r.Dir), err)
	}
	return data, nil
}

// readJournal visits each line of a journal. A last line without its newline was torn by a crash,
// and is as if it had never been written.
func readJournal[T any](path string, visit func(T) error) error {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	reader := bufio.NewReaderSize(f, 64<<10)
	for n := 1; ; n++ {
		line, err := reader.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		var v T
		if err == nil {
			err = json.Unmarshal(line, &v)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: damaged (%w); remove the line, and its trial counts as not run", input.Display(path), n, err)
		}
		if err := visit(v); err != nil {
			return fmt.Errorf("%s:%d: %w", input.Display(path), n, err)
		}
	}
}
