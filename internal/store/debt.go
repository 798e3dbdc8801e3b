package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/keepcut/keepcut/internal/spec"
)

// debtsDir holds a run's debts. A debt is a cleanup that is still to be done, such as cancelling the jobs that a trial started.
const debtsDir = "cleanups"

func debtFile(id int) string { return filepath.Join(debtsDir, fmt.Sprintf("%d.json", id)) }

// Owe records a pending cleanup before its trial starts, so that the cleanup is not forgotten if keepcut is killed.
func (w *Writer) Owe(d spec.Debt) error {
	if err := os.MkdirAll(filepath.Join(w.Dir, debtsDir), 0o700); err != nil {
		return err
	}
	return w.Save(debtFile(d.Order.ID), d)
}

// Settled records that a trial's cleanup has succeeded.
func (w *Writer) Settled(id int) error { return os.Remove(filepath.Join(w.Dir, debtFile(id))) }

// Debts returns the cleanups that have not yet succeeded.
func (r *Run) Debts() (debts []spec.Debt, err error) {
	entries, _ := os.ReadDir(filepath.Join(r.Dir, debtsDir)) // most runs have none
	for _, e := range entries {
		if filepath.Ext(e.Name()) != ".json" {
			continue
		}
		var debt spec.Debt
		loadErr := r.Load(filepath.Join(debtsDir, e.Name()), &debt)
		err = errors.Join(err, loadErr)
		debts = append(debts, debt)
	}
	return debts, err
}
