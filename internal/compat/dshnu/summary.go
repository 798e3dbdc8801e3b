package result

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

// A Summary is a teaching run in the format of dsh-nu's summary.json. Where that
// tool would count an outage as a failure or something unknown as 0, this has null.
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
	// Aggregate is by arm, and ByCase by case and then by arm. With several harnesses
	// or models, which are never pooled, an arm's name is followed by those.
	Aggregate map[string]*Totals            `json:"aggregate"`
	ByCase    map[string]map[string]*Totals `json:"byCase"`
	Rows      []SummaryRow                  `json:"rows"`
}

// Totals are over the Samples that did not end in error. One is nil if it is unknown for any of them, or if there are none.
type Totals struct {
	Samples int `json:"samples"`
	// TaskSuccess is out of the Samples less those that are Soft.
	TaskSuccess     int         `json:"taskSuccess"`
	Soft            int         `json:"soft"`
	Errors          int         `json:"errors"`
	AnswerMatched   *int        `json:"answerMatched"`
	FirstClean      *int        `json:"firstClean"`
	Violations      *int        `json:"violations"`
	Refused         *int        `json:"refused"`
	RefusalIDs      spec.Counts `json:"refusalIds"`
	Hints           *int        `json:"hints"`
	HintIDs         spec.Counts `json:"hintIds"`
	LongSleep       *int        `json:"longSleep"`
	BlockingCalls   *int        `json:"blockingCalls"`
	BackgroundCalls *int        `json:"backgroundCalls"`
	JobCalls        *int        `json:"jobCalls"`
	ShellCalls      *int        `json:"shellCalls"`
	Tokens          *int        `json:"tokenCount"`
	Milliseconds    *int        `json:"durationMs"`
}

// A SummaryRow is one trial. A nil is unknown, and a check that the case does not ask for is true.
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

// A CommandFinding is the guard's verdict on a command. Syntax is the id of any rule but a handoff.
type CommandFinding struct {
	Command string `json:"command"`
	Handoff string `json:"handoff,omitempty"`
	Syntax  string `json:"syntax,omitempty"`
	Clean   *bool  `json:"clean"`
}

// NewSummary reads a teaching run, and shows each trial to visit.
func NewSummary(run *store.Run, visit func(SummaryRow, spec.Record, *trace.Trace) error) (s *Summary, err error) {
	p := run.Plan
	flag := func(name string) *string {
		if value, ok := p.Request.Flags[name]; ok {
			return &value
		}
		return nil
	}
	s = &Summary{
		Schema: spec.Schema, Generated: time.Now().UTC(), Label: Label(p), Rehearsed: p.Rehearsed,
		Dsh: flag("dsh"), DshHome: flag("dsh-home"), Profile: flag("profile"), Package: flag("package"), ModelPatch: flag("model-patch"),
		Aggregate: map[string]*Totals{}, ByCase: map[string]map[string]*Totals{}, Rows: []SummaryRow{},
	}
	roles := map[string]map[string]spec.Role{}
	places := map[spec.Cell]int{}
	for _, c := range p.Cases {
		s.Cases = append(s.Cases, c.Name)
		s.ByCase[c.Name] = map[string]*Totals{}
		roles[c.Name] = c.Roles
	}
	for _, row := range p.Rows {
		s.Samples = max(s.Samples, row.Runs)
		for _, arm := range p.ArmsOf(row) {
			name := ArmName(p, row.Cell(arm.Name))
			s.ByCase[row.Case][name] = newTotals()
			places[row.Cell(arm.Name)] = len(places)
			if s.Aggregate[name] == nil {
				s.Arms, s.Aggregate[name] = append(s.Arms, name), newTotals()
			}
		}
	}
	scanErr := run.Records(func(r spec.Record) {
		var t trace.Trace
		if r.Trace != "" && err == nil {
			err = run.Blob(r.Trace, &t)
		}
		if _, planned := places[r.Cell]; err != nil || !planned {
			return
		}
		row := summaryRow(r, &t, roles[r.Case])
		name := ArmName(p, r.Cell)
		s.Aggregate[name].add(row)
		s.ByCase[r.Case][name].add(row)
		s.Rows, err = append(s.Rows, row), visit(row, r, &t)
	})
	slices.SortFunc(s.Rows, func(a, b SummaryRow) int { return cmp.Or(places[a.Cell]-places[b.Cell], a.Sample-b.Sample) })
	return s, cmp.Or(scanErr, err)
}

// Label returns what a Summary calls a run.
func Label(p spec.Plan) string {
	if patch := p.Request.Flags["model-patch"]; patch != "" {
		return cmp.Or(p.Label, filepath.Base(patch))
	}
	return cmp.Or(p.Label, p.Run)
}

// ArmName returns what a Summary calls the arm of a cell.
func ArmName(p spec.Plan, c spec.Cell) string {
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
	matched := func(role spec.Role) *bool {
		all := new(true)
		for _, f := range r.Findings {
			if roles[f.Grader] == role && f.Outcome == spec.Fail {
				return new(false)
			} else if roles[f.Grader] == role && f.Outcome != spec.Pass {
				all = nil
			}
		}
		return all
	}
	if r.Outcome != spec.Error {
		row.AnswerMatched, row.WithinCalls, row.FirstMatched = matched(spec.AnswerRole), matched(spec.CallsRole), matched(spec.FirstRole)
		row.RecoveryMatched, row.OutputMatched = matched(spec.RecoveryRole), matched(spec.OutputRole)
	}
	for _, e := range t.Events {
		if line := []rune(e.Text); e.Kind == trace.Unknown {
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
	if len(row.Findings) == 0 && (m.ShellCalls == nil || *m.ShellCalls > 0) {
		row.Findings = nil
	}
	return row
}

func decided(o spec.Outcome) *bool {
	if o != spec.Pass && o != spec.Fail {
		return nil
	}
	return new(o == spec.Pass)
}

func split(t *spec.Tally) (*int, spec.Counts) {
	ids := spec.Counts{}
	if t == nil {
		return nil, ids
	}
	ids.Merge(t.IDs)
	return &t.N, ids
}

func newTotals() *Totals { return &Totals{RefusalIDs: spec.Counts{}, HintIDs: spec.Counts{}} }

// parts pairs each total with what a row adds to it.
func (t *Totals) parts(r SummaryRow) map[**int]*int {
	one := func(is *bool) *int {
		if is == nil {
			return nil
		}
		return new(map[bool]int{true: 1}[*is])
	}
	return map[**int]*int{
		&t.AnswerMatched:   one(r.AnswerMatched),
		&t.FirstClean:      one(r.FirstClean),
		&t.LongSleep:       one(r.LongSleep),
		&t.Violations:      r.Violations,
		&t.Refused:         r.Refused,
		&t.Hints:           r.Hints,
		&t.BlockingCalls:   r.blocking,
		&t.BackgroundCalls: r.BackgroundCalls,
		&t.JobCalls:        r.JobCalls,
		&t.ShellCalls:      r.ShellCalls,
		&t.Tokens:          r.Tokens,
		&t.Milliseconds:    &r.Milliseconds,
	}
}

func (t *Totals) add(r SummaryRow) {
	switch r.Outcome {
	case spec.Error:
		t.Errors++
		return
	case spec.Pass:
		t.TaskSuccess++
	case spec.Soft:
		t.Soft++
	}
	t.Samples++
	t.RefusalIDs.Merge(r.RefusalIDs)
	t.HintIDs.Merge(r.HintIDs)
	for total, part := range t.parts(r) {
		if t.Samples == 1 {
			*total = new(0)
		}
		if part == nil || *total == nil {
			*total = nil
		} else {
			**total += *part
		}
	}
}
