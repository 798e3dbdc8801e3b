package dshnu

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/store"
)

// A Summary is a teaching run in the format of dsh-nu's summary.json. That tool counts
// an outage as a failure, and an unknown number as 0. Here both are null.
type Summary struct {
	Schema     int       `json:"schema"`
	Generated  time.Time `json:"generatedAt"`
	Label      string    `json:"label"`
	Rehearsed  bool      `json:"rehearsed"`
	Dsh        *string   `json:"dsh"`
	DshHome    *string   `json:"dshHome"`
	Profile    *string   `json:"profile"`
	Package    *string   `json:"package"`
	ModelPatch *string   `json:"modelPatch"`
	Samples    int       `json:"samples"`
	Arms       []string  `json:"arms"`
	Cases      []string  `json:"cases"`
	// Aggregate is by arm, and ByCase by case and then by arm. Harnesses and models are never pooled:
	// if a run has several, each arm's name is followed by the harness and the model.
	Aggregate map[string]*Totals            `json:"aggregate"`
	ByCase    map[string]map[string]*Totals `json:"byCase"`
	Rows      []SummaryRow                  `json:"rows"`
}

// A SummaryRow is one trial. A nil field is unknown. A check that the case does not ask for is true.
type SummaryRow struct {
	spec.Cell
	Sample  int          `json:"sample"`
	Trial   int          `json:"trial"`
	Outcome spec.Outcome `json:"outcome"`
	// Status is 0 if the agent finished.
	Status        *int     `json:"status"`
	Error         string   `json:"error,omitempty"`
	Milliseconds  int      `json:"durationMs"`
	BadEventLines []string `json:"badEventLines"`

	TaskSuccess     *bool            `json:"taskSuccess"`
	AnswerMatched   *bool            `json:"answerMatched"`
	WithinCalls     *bool            `json:"withinCalls"`
	FirstMatched    *bool            `json:"firstCommandMatched"`
	RecoveryMatched *bool            `json:"recoveryMatched"`
	OutputMatched   *bool            `json:"outputMatched"`
	ShellCalls      *int             `json:"shellCalls"`
	Findings        []CommandFinding `json:"findings"`
	FirstClean      *bool            `json:"firstClean"`
	Violations      *int             `json:"violations"`
	Refused         *int             `json:"refused"`
	RefusalIDs      spec.Counts      `json:"refusalIds"`
	Hints           *int             `json:"hints"`
	HintIDs         spec.Counts      `json:"hintIds"`
	MaxSleep        *float64         `json:"maxSleepSeconds"`
	LongSleep       *bool            `json:"longSleep"`
	Blocking        []string         `json:"blocking"`
	BackgroundCalls *int             `json:"backgroundCalls"`
	JobCalls        *int             `json:"jobCalls"`
	Tokens          *int             `json:"tokenCount"`
	FinalText       string           `json:"finalText"`

	blocking *int
}

// A CommandFinding is the guard's verdict on a command. Handoff names the other shell that the command started, if any.
// Otherwise Syntax is the id of the rule that the command broke.
type CommandFinding struct {
	Command string `json:"command"`
	Handoff string `json:"handoff,omitempty"`
	Syntax  string `json:"syntax,omitempty"`
	Clean   *bool  `json:"clean"`
}

// newSummary reads a teaching run. It calls visit for each trial, so that every trace is read only once.
func newSummary(run *store.Run, visit func(SummaryRow, spec.Record, *trace.Trace) error) (*Summary, error) {
	p := run.Plan
	s, cellOrder := emptySummary(p)
	roles := map[string]map[string]spec.Role{} // by case, then by grader
	for _, c := range p.Cases {
		roles[c.Name] = c.Roles
	}
	addTrial := func(r spec.Record) error {
		var t trace.Trace
		if r.Trace != "" {
			if err := run.Blob(r.Trace, &t); err != nil {
				return err
			}
		}
		if _, planned := cellOrder[r.Cell]; !planned {
			return nil
		}
		row := summaryRow(r, &t, roles[r.Case])
		arm := armName(p, r.Cell)
		s.Aggregate[arm].add(row)
		s.ByCase[r.Case][arm].add(row)
		s.Rows = append(s.Rows, row)
		return visit(row, r, &t)
	}
	var trialErr error
	readErr := run.Records(func(r spec.Record) {
		if trialErr == nil {
			trialErr = addTrial(r)
		}
	})
	slices.SortFunc(s.Rows, func(a, b SummaryRow) int { return cmp.Or(cellOrder[a.Cell]-cellOrder[b.Cell], a.Sample-b.Sample) })
	return s, cmp.Or(readErr, trialErr)
}

// emptySummary returns a plan's summary before any trial is added, and the position of each cell in the plan.
func emptySummary(p spec.Plan) (*Summary, map[spec.Cell]int) {
	flag := func(name string) *string {
		if value, ok := p.Request.Flags[name]; ok {
			return &value
		}
		return nil
	}
	s := &Summary{
		Schema:     spec.Schema,
		Generated:  time.Now().UTC(),
		Label:      label(p),
		Rehearsed:  p.Rehearsed,
		Dsh:        flag("dsh"),
		DshHome:    flag("dsh-home"),
		Profile:    flag("profile"),
		Package:    flag("package"),
		ModelPatch: flag("model-patch"),
		Aggregate:  map[string]*Totals{},
		ByCase:     map[string]map[string]*Totals{},
		Rows:       []SummaryRow{},
	}
	for _, c := range p.Cases {
		s.Cases = append(s.Cases, c.Name)
		s.ByCase[c.Name] = map[string]*Totals{}
	}
	cellOrder := map[spec.Cell]int{}
	for _, row := range p.Rows {
		s.Samples = max(s.Samples, row.Runs)
		for _, arm := range p.ArmsOf(row) {
			cell := row.Cell(arm.Name)
			cellOrder[cell] = len(cellOrder)
			name := armName(p, cell)
			s.ByCase[row.Case][name] = newTotals()
			if s.Aggregate[name] == nil {
				s.Arms = append(s.Arms, name)
				s.Aggregate[name] = newTotals()
			}
		}
	}
	return s, cellOrder
}

// label returns the name of a run in a Summary.
func label(p spec.Plan) string {
	if patch := p.Request.Flags["model-patch"]; patch != "" {
		return cmp.Or(p.Label, filepath.Base(patch))
	}
	return cmp.Or(p.Label, p.Run)
}

// armName returns the name of a cell's arm in a Summary.
func armName(p spec.Plan, c spec.Cell) string {
	if slices.ContainsFunc(p.Rows, func(r spec.Row) bool { return r.Harness != c.Harness || r.Model != c.Model }) {
		return strings.TrimSpace(c.Arm + " " + c.Harness + " " + c.Model)
	}
	return c.Arm
}

func summaryRow(r spec.Record, t *trace.Trace, roles map[string]spec.Role) SummaryRow {
	last, m := r.Last(), r.Measures
	row := SummaryRow{
		Cell:            r.Cell,
		Sample:          r.Repeat,
		Trial:           r.ID,
		Outcome:         r.Outcome,
		Milliseconds:    int(last.Seconds*1000 + 0.5),
		FinalText:       t.Reply,
		BadEventLines:   []string{},
		Findings:        []CommandFinding{},
		TaskSuccess:     decided(r.Outcome),
		ShellCalls:      m.ShellCalls,
		FirstClean:      m.FirstClean,
		MaxSleep:        m.MaxSleep,
		LongSleep:       m.LongSleep,
		BackgroundCalls: m.BackgroundCalls,
		JobCalls:        m.JobCalls,
	}
	switch last.End {
	case trace.Completed:
		row.Status = new(0)
	case trace.Timeout:
		row.Error = fmt.Sprintf("timeout after %dms", row.Milliseconds)
	default:
		row.Error = string(last.End) + ": " + last.Message
	}
	if last.Usage != nil {
		row.Tokens = new(last.Usage.Context() + last.Usage.Output)
	}
	row.Violations, _ = split(m.Violations)
	row.Refused, row.RefusalIDs = split(m.Refused)
	row.Hints, row.HintIDs = split(m.Hints)
	// A bounded trial keeps the count, and not the kinds.
	row.blocking, _ = split(m.Blocking)
	if m.Blocking != nil && m.Blocking.IDs.Sum() == m.Blocking.N {
		row.Blocking = m.Blocking.IDs.List()
	}
	if r.Outcome != spec.Error {
		row.AnswerMatched = passed(r, roles, spec.AnswerRole)
		row.WithinCalls = passed(r, roles, spec.CallsRole)
		row.FirstMatched = passed(r, roles, spec.FirstRole)
		row.RecoveryMatched = passed(r, roles, spec.RecoveryRole)
		row.OutputMatched = passed(r, roles, spec.OutputRole)
	}
	for _, e := range t.Events {
		if e.Kind == trace.Unknown {
			line := []rune(e.Text)
			row.BadEventLines = append(row.BadEventLines, string(line[:min(len(line), 200)]))
		}
	}
	for _, c := range t.ShellCalls() {
		var f CommandFinding
		f.Command, _ = c.Command()
		if c.Check != nil {
			f.Clean = new(c.Check.Rule == "")
			f.Handoff = c.Check.Shell
			if f.Handoff == "" {
				f.Syntax = c.Check.Rule
			}
		}
		row.Findings = append(row.Findings, f)
	}
	mayHaveRunCommands := m.ShellCalls == nil || *m.ShellCalls > 0
	if len(row.Findings) == 0 && mayHaveRunCommands {
		row.Findings = nil // unknown, as opposed to none
	}
	return row
}

// passed reports whether all of a trial's graders with the given role passed. It returns nil if none failed but one is undecided.
func passed(r spec.Record, roles map[string]spec.Role, role spec.Role) *bool {
	all := new(true)
	for _, f := range r.Findings {
		if roles[f.Grader] != role || f.Outcome == spec.Pass {
			continue
		}
		if f.Outcome == spec.Fail {
			return new(false)
		}
		all = nil
	}
	return all
}

// decided returns true for a pass, false for a fail, and otherwise nil.
func decided(o spec.Outcome) *bool {
	if o != spec.Pass && o != spec.Fail {
		return nil
	}
	return new(o == spec.Pass)
}

// split returns a tally's total, which is nil if unknown, and its counts by id.
func split(t *spec.Tally) (*int, spec.Counts) {
	ids := spec.Counts{}
	if t == nil {
		return nil, ids
	}
	ids.Merge(t.IDs)
	return &t.N, ids
}
