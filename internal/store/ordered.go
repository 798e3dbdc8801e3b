package store

import (
	"slices"

	"github.com/keepcut/keepcut/internal/spec"
)

// InOrder returns what Records visits, in the order of the plan. It holds every record in memory, but no trace.
func (r *Run) InOrder() (records []spec.Record, err error) {
	err = r.Records(func(record spec.Record) { records = append(records, record) })
	slices.SortFunc(records, func(a, b spec.Record) int { return a.ID - b.ID })
	return records, err
}
