// Package legacy converts the result files of the tools that keepcut replaces into ordinary runs.
// Their grades are kept, except that a trial which broke for reasons outside the agent becomes an error.
package legacy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// In returns the result file in a folder: summary.json, or else the last .jsonl file by name. It returns "" if there is none.
func In(dir string) (path string) {
	entries, _ := os.ReadDir(dir) // a missing folder holds no result file
	for _, e := range entries {
		name := e.Name()
		switch {
		case name == "summary.json":
			return filepath.Join(dir, name)
		case filepath.Ext(name) == ".jsonl" && !strings.HasPrefix(name, "."):
			path = filepath.Join(dir, name)
		}
	}
	return path
}

// A source is a file that is being converted.
type source struct {
	path     string
	data     []byte
	plan     spec.Plan
	trials   []trial
	faults   input.Faults
	warnings []string
}

type trial struct {
	spec.Record
	trace trace.Trace
}

// Convert stores the results in a file as a run under root, which the caller removes.
func Convert(path, root string, redactor *redact.Redactor) (run *store.Run, warnings []string, err error) {
	path, err = filepath.Abs(path)
	if err != nil {
		return nil, nil, err
	}
	data, err := input.ReadBytes(path)
	if err != nil {
		return nil, nil, err
	}
	s := &source{path: path, data: input.Clean(data), plan: spec.Plan{Schema: spec.Schema, Command: "run"}}
	namedAsSummary := filepath.Ext(path) == ".json" && !isLine(s.data)
	if namedAsSummary || isSummary(s.data) {
		s.readSummary()
	} else {
		s.readLines()
	}
	if len(s.trials) == 0 && s.faults == nil {
		s.faultf(1, "there is no result in this file; name a results/*.jsonl or a summary.json with at least one")
	}
	if s.faults != nil {
		return nil, nil, s.faults[:min(len(s.faults), 10)]
	}
	run, err = s.store(root, redactor)
	return run, s.warnings, err
}

// isSummary reports whether data looks like dsh-nu's summary.json.
func isSummary(data []byte) bool {
	var v struct{ Rows json.RawMessage }
	return json.Unmarshal(data, &v) == nil && v.Rows != nil
}

// isLine reports whether data starts with a line of session-orchestrator's results/*.jsonl.
func isLine(data []byte) bool {
	var v struct{ Variant string }
	first, _, _ := bytes.Cut(data, []byte("\n"))
	return json.Unmarshal(first, &v) == nil && v.Variant != ""
}

func (s *source) faultf(line int, format string, args ...any) {
	s.faults = append(s.faults, input.Fault{File: input.Display(s.path), Line: line, Column: 1, Message: fmt.Sprintf(format, args...)})
}

// decode unmarshals data, which starts at the given line of the file. On failure it records a fault and returns false.
func (s *source) decode(line int, data []byte, v any) bool {
	at := func(offset int64) int {
		return line + bytes.Count(data[:max(min(int(offset), len(data))-1, 0)], []byte("\n"))
	}
	err := json.Unmarshal(data, v)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		s.faultf(at(syntax.Offset), "not valid JSON: %v; correct it, or name a results/*.jsonl or a summary.json", err)
	} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kinds := map[reflect.Kind]string{
			reflect.Bool:    "true or false",
			reflect.String:  "text",
			reflect.Int:     "a whole number",
			reflect.Float64: "a number",
			reflect.Slice:   "a list",
		}
		s.faultf(
			at(wrong.Offset),
			"%s must be %s, and is a JSON %s; correct it",
			cmp.Or(wrong.Field, "a result"),
			cmp.Or(kinds[wrong.Type.Kind()], "an object"),
			wrong.Value,
		)
	} else if err != nil {
		s.faultf(line, "%v; correct it", err)
	}
	return err == nil
}

// date sets the run's creation time from an RFC 3339 timestamp, or else from the file's modification time.
func (s *source) date(text string) {
	t, err := time.Parse(time.RFC3339, text)
	info, statErr := os.Stat(s.path)
	if err != nil && statErr == nil {
		t = info.ModTime()
		s.warnings = append(s.warnings, fmt.Sprintf("%s: the time %q cannot be read, so the file's own is used", input.Display(s.path), text))
	}
	s.plan.Created = t.UTC()
}

// planCase returns the plan's case with a name, and adds the case if it is new.
func (s *source) planCase(name string) *spec.PlannedCase {
	name = norm.NFC.String(name)
	i := slices.IndexFunc(s.plan.Cases, func(c spec.PlannedCase) bool { return c.Name == name })
	if i < 0 {
		i = len(s.plan.Cases)
		s.plan.Cases = append(s.plan.Cases, spec.PlannedCase{Name: name})
	}
	return &s.plan.Cases[i]
}

func (s *source) planArm(name string) {
	name = norm.NFC.String(name)
	if !slices.ContainsFunc(s.plan.Arms, func(a spec.PlannedArm) bool { return a.Name == name }) {
		s.plan.Arms = append(s.plan.Arms, spec.PlannedArm{Name: name})
	}
}

// add appends a trial. The file's grade is kept only if the trial completed; otherwise the ending decides the outcome.
func (s *source) add(t trial, attempt spec.Attempt) {
	attempt.Summary = t.trace.Summary
	switch {
	case !attempt.End.Graded():
		t.Outcome = spec.Error
		t.Findings = nil
		t.Measures = spec.Measures{}
	case attempt.End != trace.Completed:
		t.Outcome = spec.Fail
		t.Findings = nil
	}
	t.Schema = spec.Schema
	t.ID = len(s.trials) + 1
	t.Attempts = []spec.Attempt{attempt}
	t.Case = norm.NFC.String(t.Case)
	t.Arm = norm.NFC.String(t.Arm)
	s.planCase(t.Case)
	s.planArm(t.Arm)
	s.trials = append(s.trials, t)
}

// planRows numbers the repeats, and plans as many repeats for every cell as the fullest cell has, and at least runs.
// Both tools ran every cell equally often, so a cell with fewer trials is incomplete.
func (s *source) planRows(runs int) {
	repeats := map[spec.Cell]int{}
	var agents []spec.Row
	for i := range s.trials {
		t := &s.trials[i]
		repeats[t.Cell]++
		t.Repeat = repeats[t.Cell]
		runs = max(runs, repeats[t.Cell])
		if !slices.ContainsFunc(agents, func(r spec.Row) bool { return r.Harness == t.Harness && r.Model == t.Model }) {
			agents = append(agents, spec.Row{Harness: t.Harness, Model: t.Model})
		}
		if h := (spec.PlannedHarness{Name: t.Harness}); !slices.Contains(s.plan.Harnesses, h) {
			s.plan.Harnesses = append(s.plan.Harnesses, h)
		}
	}
	for _, c := range s.plan.Cases {
		for _, a := range agents {
			s.plan.Rows = append(s.plan.Rows, spec.Row{Case: c.Name, Harness: a.Harness, Model: a.Model, Runs: runs})
		}
	}
}

func (s *source) store(root string, redactor *redact.Redactor) (*store.Run, error) {
	w, err := store.Create(root, s.plan, nil, redactor)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(s.trials) && err == nil; i++ {
		err = s.trials[i].write(w, redactor)
	}
	run := w.Run
	run.Source = s.path
	// The run's id comes from the results, so every copy of the file gets the same id, whatever its encoding.
	identity := spec.HashOf([]any{s.plan.Created, s.plan.Label, s.trials[0].Cell, s.trials[0].Outcome})
	run.Plan.Run = s.plan.Created.Format("20060102-150405-") + string(identity)[:4]
	return &run, errors.Join(err, w.Close())
}

func (t trial) write(w *store.Writer, redactor *redact.Redactor) error {
	data, err := json.Marshal(t.trace)
	if err != nil {
		return err
	}
	t.Trace, err = w.Put(redactor.JSON(data))
	if err != nil {
		return err
	}
	if err := w.Note(store.Entry{Schema: spec.Schema, ID: t.ID, Ended: &t.Attempts[0]}); err != nil {
		return err
	}
	return w.Add(t.Record)
}

func outcome(pass bool) spec.Outcome {
	if pass {
		return spec.Pass
	}
	return spec.Fail
}
