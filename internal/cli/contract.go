package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
)

// contractGate fails a contract suite unless every trial of its first arm passed.
func contractGate(p spec.Plan, doc *result.Document) error {
	if !p.Contracts || !p.Shard.Whole() {
		return nil
	}
	var failed, soft []string
	for _, c := range doc.Cells {
		switch name := c.Case + " on " + c.Harness; {
		case c.Arm != p.Current():
		case c.Fail > 0:
			failed = append(failed, name)
		case c.Soft > 0:
			soft = append(soft, name)
		}
	}
	if failed != nil {
		return exitError{exitFault, errors.New("failed: " + strings.Join(slices.Compact(failed), ", "))}
	}
	if soft != nil {
		return exitError{exitIncomplete, errors.New("soft, so neither a pass nor a fail: " + strings.Join(slices.Compact(soft), ", "))}
	}
	return nil
}
