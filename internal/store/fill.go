package store

import (
	"os"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
	"github.com/keepcut/keepcut/internal/spec"
)

// A Copy is a trial of another run, with its record as it is to be added.
type Copy struct {
	From *Run
	spec.Record
}

// Fill adds many entries and trials at once, and copies the trials' blobs. It syncs only at the end, so use it only for a run
// that can be rebuilt from other runs.
func (w *Writer) Fill(entries []Entry, trials []Copy) error {
	for _, e := range entries {
		if err := w.attempts.add(e, w.redactor, false); err != nil {
			return err
		}
	}
	copied := map[spec.Digest]bool{"": true} // an empty digest names no blob
	for _, t := range trials {
		for _, digest := range []spec.Digest{t.Trace, t.Changes} {
			if copied[digest] {
				continue
			}
			data, err := t.From.RawBlob(digest)
			copied[digest] = true
			if err == nil {
				err = os.WriteFile(filepath.Join(w.Dir, blobsDir, string(digest)), data, 0o600)
			}
			if err != nil {
				return err
			}
		}
		if err := w.trials.add(t.Record, w.redactor, false); err != nil {
			return err
		}
	}
	return atomicfile.Sync(w.trials.file)
}
