package conduct

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec"
)

// applyGates returns the error of the first gate that a complete run does not pass.
func applyGates(p spec.Plan, doc *result.Document) error {
	if doc.Certificate != nil {
		return certificateGate(doc.Certificate)
	}
	if err := regressionGate(doc.Gate); err != nil {
		return err
	}
	if err := thresholdGate(p, doc); err != nil {
		return err
	}
	return contractGate(p, doc)
}

// regressionGate applies --fail-on. If the run was too small for the gate ever to fail, the run counts as incomplete.
func regressionGate(g *result.Gate) error {
	switch {
	case g == nil || g.FailOn == "":
		return nil
	case g.Failed:
		return GateError{errors.New(g.Summary)}
	case g.Blind: // the run cannot rule out a regression
		return IncompleteError{errors.New(g.Summary)}
	}
	return nil
}

// thresholdOf returns the --threshold that a run was made with, and whether it had one.
func thresholdOf(p spec.Plan) (float64, bool) {
	threshold, err := strconv.ParseFloat(p.Request.Flags["threshold"], 64)
	return threshold, err == nil
}

// thresholdGate applies --threshold. A case that could not be scored counts as below the threshold.
func thresholdGate(p spec.Plan, doc *result.Document) error {
	threshold, given := thresholdOf(p)
	if !given {
		return nil
	}
	var below []string
	for _, c := range doc.Cells {
		if c.Arm != p.Current() {
			continue
		}
		switch {
		case c.Score == nil:
			below = append(below, c.Case+" (no score)")
		case *c.Score < threshold-1e-6:
			below = append(below, fmt.Sprintf("%s (%.2f)", c.Case, *c.Score))
		}
	}
	if below == nil {
		return nil
	}
	return GateError{fmt.Errorf("below the threshold of %g: %s", threshold, strings.Join(below, ", "))}
}

// contractGate applies to a run in which some case has a contract grader. Every trial of the arm that has the project's
// present instructions must pass. A soft trial, which a grader could not decide, makes the run incomplete.
func contractGate(p spec.Plan, doc *result.Document) error {
	if !p.Contracts || !p.Shard.Whole() {
		return nil
	}
	var failed, soft []string
	for _, c := range doc.Cells {
		if c.Arm != p.Current() {
			continue
		}
		name := c.Case + " on " + c.Harness
		switch {
		case c.Fail > 0:
			failed = append(failed, name)
		case c.Soft > 0:
			soft = append(soft, name)
		}
	}
	if failed != nil {
		return GateError{errors.New("failed: " + strings.Join(slices.Compact(failed), ", "))}
	}
	if soft != nil {
		return IncompleteError{errors.New("soft, so neither a pass nor a fail: " + strings.Join(slices.Compact(soft), ", "))}
	}
	return nil
}
