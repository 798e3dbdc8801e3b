package store

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Writer adds to a run, and holds its lock. Put, Workspace, Owe and Settled may be
// called from any goroutine, and the other methods from one goroutine only.
type Writer struct {
	Run
	redactor         *redact.Redactor
	lock             *os.File
	attempts, trials *journal
}

// MakePrivate creates a folder that only the user can read and that git ignores.
func MakePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600)
}

// Create starts a new run under root, and gives it its id. documents are further JSON files, by name.
func Create(root string, plan spec.Plan, documents map[string]any, redactor *redact.Redactor) (*Writer, error) {
	plan.Run = plan.Created.UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
	return createAs(root, plan, documents, redactor)
}

func createAs(root string, plan spec.Plan, documents map[string]any, redactor *redact.Redactor) (*Writer, error) {
	dir, err := filepath.Abs(filepath.Join(root, plan.Run))
	if err == nil {
		err = errors.Join(MakePrivate(dir), os.MkdirAll(filepath.Join(dir, blobsDir), 0o700))
	}
	if err != nil {
		return nil, fmt.Errorf("%w; choose another place with --out", err)
	}
	w, err := Continue(&Run{Dir: dir, Plan: plan}, redactor)
	if err != nil {
		return nil, err
	}
	for name, v := range documents {
		err = errors.Join(err, w.Save(name, v))
	}
	// The plan goes last, since it is what makes the folder a run. Saving redacts secrets, even in the names of
	// cases and arms. The plan is read back so that its names match the redacted names in the records.
	if err == nil {
		err = w.Save(planFile, plan)
	}
	w.Plan = spec.Plan{}
	if err == nil {
		err = w.Load(planFile, &w.Plan)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Restore opens the run under root that has the plan's id. If there is no such run, Restore creates it.
func Restore(root string, plan spec.Plan, documents map[string]any, redactor *redact.Redactor) (*Writer, error) {
	if !filepath.IsLocal(plan.Run) || filepath.Base(plan.Run) != plan.Run {
		return nil, fmt.Errorf("%q is not the id of a run", plan.Run)
	}
	run, err := Open(filepath.Join(root, plan.Run))
	if errors.Is(err, fs.ErrNotExist) {
		return createAs(root, plan, documents, redactor)
	}
	if err != nil {
		return nil, err
	}
	return Continue(run, redactor)
}

// Continue opens a run to add to it.
func Continue(r *Run, redactor *redact.Redactor) (w *Writer, err error) {
	w = &Writer{Run: *r, redactor: redactor}
	w.lock, err = r.tryLock()
	if errors.Is(err, process.ErrLocked) {
		return nil, fmt.Errorf("another keepcut is writing the run %s; wait for it to end, or stop it", r.Plan.Run)
	}
	if err != nil {
		return nil, err
	}
	if w.attempts, err = openJournal(filepath.Join(r.Dir, attemptsFile)); err != nil {
		return nil, errors.Join(err, w.lock.Close())
	}
	if w.trials, err = openJournal(filepath.Join(r.Dir, trialsFile)); err != nil {
		return nil, errors.Join(err, w.attempts.file.Close(), w.lock.Close())
	}
	return w, nil
}

func (r *Run) tryLock() (*os.File, error) { return process.TryLock(filepath.Join(r.Dir, "lock")) }

// RemoveWorkspaces removes a run's kept workspaces, unless it is being written, and returns their number.
func (r *Run) RemoveWorkspaces() (int, error) {
	lock, err := r.tryLock()
	if errors.Is(err, process.ErrLocked) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	dir := filepath.Join(r.Dir, workspacesDir)
	kept, _ := os.ReadDir(dir) // there may be none
	return len(kept), errors.Join(process.RemoveAll(dir), lock.Close())
}

// Amend stores the command line that the run was last resumed with.
func (w *Writer) Amend(request spec.Request) error {
	w.Plan.Request = request
	return w.Save(planFile, w.Plan)
}

// Adopt copies the blobs of another run's trial, and returns its record as it is to be added.
func (w *Writer) Adopt(from *Run, r spec.Record) (spec.Record, error) {
	r.Origin = from.Origin(r)
	r.Serial = 0
	r.Workspace = ""
	for _, digest := range []spec.Digest{r.Trace, r.Changes} {
		if digest == "" {
			continue
		}
		data, err := from.RawBlob(digest)
		if err == nil {
			_, err = w.Put(data)
		}
		if err != nil {
			return r, err
		}
	}
	return r, nil
}

// Close releases the run.
func (w *Writer) Close() error {
	return errors.Join(atomicfile.Sync(w.attempts.file), w.attempts.file.Close(), w.trials.file.Close(), w.lock.Close())
}

// Save replaces one of the run's JSON documents.
func (w *Writer) Save(name string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(w.Dir, name), append(w.redactor.JSON(data), '\n'), 0o600)
}

// SaveText replaces one of the run's other files.
func (w *Writer) SaveText(name string, data []byte) error {
	name = filepath.Join(w.Dir, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(name, w.redactor.Bytes(data), 0o600)
}

// Note adds an entry to the journal of attempts. A start is on disk before Note
// returns, since money is about to be spent; an end is synced with the next start.
func (w *Writer) Note(e Entry) error { return w.attempts.add(e, w.redactor, e.Ended == nil) }

// Add adds a trial's record, which is on disk before Add returns.
func (w *Writer) Add(r spec.Record) error { return w.trials.add(r, w.redactor, true) }

// Put stores a blob.
func (w *Writer) Put(data []byte) (spec.Digest, error) {
	digest := spec.Hash(data)
	name := filepath.Join(w.Dir, blobsDir, string(digest))
	if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return digest, err
	}
	if err := atomicfile.Write(name, data, 0o600); err != nil {
		return "", err
	}
	return digest, nil
}

// Workspace returns an empty place for a trial's files, and its name within the run.
func (w *Writer) Workspace(id int) (dir, name string, err error) {
	name = path.Join(workspacesDir, strconv.Itoa(id))
	dir = filepath.Join(w.Dir, name)
	return dir, name, process.RemoveAll(dir)
}
