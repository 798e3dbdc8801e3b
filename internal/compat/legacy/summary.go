package legacy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/keepcut/keepcut/internal/base/input"
	"github.com/keepcut/keepcut/internal/base/plainjson"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/harness/dsh"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A summary is dsh-nu's summary.json. Schema and Rehearsed are set only if keepcut wrote the file.
type summary struct {
	Schema     int               `json:"schema"`
	Rehearsed  bool              `json:"rehearsed"`
	Generated  string            `json:"generatedAt"`
	Label      string            `json:"label"`
	ModelPatch string            `json:"modelPatch"`
	Samples    int               `json:"samples"`
	Arms       []string          `json:"arms"`
	Cases      []string          `json:"cases"`
	Rows       []json.RawMessage `json:"rows"`
}

// A row is one trial. Harness, Model and Outcome are set only if keepcut wrote the file.
type row struct {
	Case         string       `json:"case"`
	Arm          string       `json:"arm"`
	Harness      string       `json:"harness"`
	Model        string       `json:"model"`
	Outcome      spec.Outcome `json:"outcome"`
	Sample       int          `json:"sample"`
	Status       *int         `json:"status"`
	Error        string       `json:"error"`
	Milliseconds *float64     `json:"durationMs"`
	Tokens       int          `json:"tokenCount"`
	FinalText    string       `json:"finalText"`

	TaskSuccess     *bool `json:"taskSuccess"`
	AnswerMatched   *bool `json:"answerMatched"`
	WithinCalls     *bool `json:"withinCalls"`
	FirstMatched    *bool `json:"firstCommandMatched"`
	RecoveryMatched *bool `json:"recoveryMatched"`
	OutputMatched   *bool `json:"outputMatched"`

	Findings []struct {
		Command string `json:"command"`
	} `json:"findings"`
	ShellCalls      *int     `json:"shellCalls"`
	FirstClean      *bool    `json:"firstClean"`
	Violations      *int     `json:"violations"`
	Refused         *int     `json:"refused"`
	Hints           *int     `json:"hints"`
	MaxSleep        *float64 `json:"maxSleepSeconds"`
	LongSleep       *bool    `json:"longSleep"`
	Blocking        []string `json:"blocking"`
	BackgroundCalls *int     `json:"backgroundCalls"`
	JobCalls        *int     `json:"jobCalls"`
}

// A sample is what the CLI printed in a trial.
type sample struct {
	// Command is a list of arguments or, in older files, one string.
	Command      json.RawMessage `json:"command"`
	Milliseconds *float64        `json:"durationMs"`
	Stdout       string          `json:"stdout"`
	Stderr       string          `json:"stderr"`
}

func (s *source) readSummary() {
	var file summary
	if !s.decode(1, s.data, &file) {
		return
	}
	if file.Schema > spec.Schema {
		s.faultf(1, "it has format %d, and this keepcut reads up to %d; upgrade keepcut", file.Schema, spec.Schema)
		return
	}
	s.date(file.Generated)
	s.plan.Label = file.Label
	s.plan.Rehearsed = file.Rehearsed
	s.plan.Teaching = true
	for _, name := range file.Cases {
		s.planCase(name)
	}
	if file.Schema == 0 { // in a file that keepcut wrote, the names in Arms may include models
		for _, name := range file.Arms {
			s.planArm(name)
		}
	}
	n := 1 // the line number of the current row
	rest := s.data
	for _, data := range file.Rows {
		at := bytes.Index(rest, data)
		n += bytes.Count(rest[:at], []byte("\n"))
		var r row
		switch {
		case !s.decode(n, data, &r): // decode has recorded the fault
		case r.Case == "" || r.Arm == "" || !r.hasOutcome():
			s.faultf(n, "this row is no result, which has case, arm and taskSuccess; correct it or remove it")
		default:
			if r.Harness == "" && file.ModelPatch != "" {
				r.Model = filepath.Base(file.ModelPatch)
			}
			s.addRow(r)
		}
		n += bytes.Count(data, []byte("\n"))
		rest = rest[at+len(data):]
	}
	s.planRows(file.Samples)
}

func (r row) hasOutcome() bool {
	return r.TaskSuccess != nil || r.Outcome == spec.Soft || r.Outcome == spec.Error
}

func (s *source) addRow(r row) {
	var t trial
	t.Cell = spec.Cell{Case: r.Case, Arm: r.Arm, Harness: cmp.Or(r.Harness, "dsh"), Model: r.Model}
	t.Outcome = spec.Soft
	if r.TaskSuccess != nil {
		t.Outcome = outcome(*r.TaskSuccess)
	}
	t.Findings = r.findings()
	t.Measures = r.measures()
	t.trace = r.trace()
	if stored, ok := s.sample(r); ok {
		t.trace = r.parse(stored)
		// The summary has no prompts, but a sample's command line ends in "--json PROMPT".
		var args []string
		if json.Unmarshal(stored.Command, &args) == nil && len(args) > 1 && args[len(args)-2] == "--json" {
			s.planCase(r.Case).Prompt = args[len(args)-1]
		}
	}
	// If the sample's token counts are missing or disagree with the row's total, keep only the row's total.
	if u := t.trace.Usage; r.Tokens > 0 && (u == nil || u.Context()+u.Output != r.Tokens) {
		t.trace.Usage = &trace.Usage{Input: r.Tokens, Lumped: trace.LumpedAll}
	} else if u != nil && u.Context() == 0 {
		t.trace.Usage = nil
	}
	attempt := spec.Attempt{Untimed: true}
	if r.Milliseconds != nil {
		attempt = spec.Attempt{Seconds: *r.Milliseconds / 1000}
	}
	s.add(t, attempt)
}

// sample reads a row's file under samples/, if there is one that can be trusted.
func (s *source) sample(r row) (stored sample, ok bool) {
	name := filepath.Join(r.Case, r.Arm, fmt.Sprintf("sample-%d.json", r.Sample))
	if !filepath.IsLocal(name) {
		return stored, false
	}
	path := filepath.Join(filepath.Dir(s.path), "samples", name)
	data, err := input.ReadBytes(path)
	if errors.Is(err, fs.ErrNotExist) {
		return stored, false
	}
	if err == nil {
		err = json.Unmarshal(input.Clean(data), &stored)
	}
	// dsh-nu overwrites samples as it goes and the summary only at the end, so a sample may be from a later run.
	if err == nil && stored.Milliseconds != nil && r.Milliseconds != nil && *stored.Milliseconds != *r.Milliseconds {
		err = errors.New("its duration is not its row's, so it is from another run")
	}
	if err != nil {
		s.warnings = append(s.warnings, fmt.Sprintf("%s is left out: %v", input.Display(path), err))
	}
	return stored, err == nil
}

func (r row) exit() harness.Exit {
	exit := harness.Exit{TimedOut: strings.HasPrefix(r.Error, "timeout"), Stderr: r.Error}
	if r.Status != nil {
		exit.Code = *r.Status
	}
	if exit.Code == 0 && (r.Status == nil || r.Error != "") {
		exit.Code = -1
	}
	return exit
}

// trace returns as much of a trial as its row shows.
func (r row) trace() (t trace.Trace) {
	t.Miss(trace.Gap{Reason: "the summary holds only the shell's commands and the reply, and this trial's file in samples/ was not read"})
	for _, f := range r.Findings {
		t.Add(trace.Call{Tool: trace.Bash, Input: json.RawMessage(`{"command":` + plainjson.String(f.Command) + `}`)})
	}
	t.Reply = r.FinalText
	if t.Reply != "" {
		t.Say(trace.Text, t.Reply)
	}
	answered := t.Answered() || r.Tokens > 0 || r.ShellCalls != nil && *r.ShellCalls > 0
	exit := r.exit()
	switch {
	case exit.TimedOut && answered:
		t.End = trace.Timeout
		t.Message = r.Error
	case exit.TimedOut:
		t.End = trace.NoAnswer
		t.Message = r.Error
	case r.Outcome == spec.Fail && strings.HasPrefix(r.Error, string(trace.MaxTurns)):
		t.End = trace.MaxTurns
		t.Message = r.Error
	case !answered && r.Outcome == "":
		t.End = trace.NoStart
		t.Message = cmp.Or(r.Error, "there is no reply, no call and no token")
	case exit.Code != 0 || r.Outcome == spec.Error:
		t.End = trace.Crashed
		t.Message = cmp.Or(r.Error, "the CLI did not exit with 0")
	default:
		t.End = trace.Completed
	}
	return t
}

// parse returns the trace in a row's sample.
func (r row) parse(stored sample) trace.Trace {
	parser := dsh.New().NewParser(harness.Launch{})
	exit := r.exit()
	for line := range strings.Lines(stored.Stdout) {
		parser.Line([]byte(line))
	}
	exit.Stderr = cmp.Or(stored.Stderr, exit.Stderr)
	t := parser.End(exit)
	// The row's ending wins if keepcut wrote the row, or if the row shows a reply and the stream does not say how the turn ended.
	fromRow := r.trace()
	onlyRowShowsEnd := fromRow.End == trace.Completed && r.FinalText != "" && !strings.Contains(stored.Stdout, `"reason"`)
	if r.Outcome != "" || onlyRowShowsEnd {
		t.End = fromRow.End
		t.Message = fromRow.Message
		t.Reply = fromRow.Reply
	}
	return t
}

// findings returns the row's checks. Some checks are also true when a case does not ask for them, so only their failures are kept.
func (r row) findings() (findings []spec.Finding) {
	note := func(name string, passed *bool, wanted, otherwise string, keepPass bool) {
		if passed == nil || *passed && !keepPass {
			return
		}
		found := otherwise
		if *passed {
			found = wanted
		}
		finding := spec.Finding{Grader: name, Hash: spec.HashOf(name), Outcome: outcome(*passed), Wanted: wanted, Found: found}
		findings = append(findings, finding)
	}
	note(string(spec.AnswerRole), r.AnswerMatched, "a reply that matches", "one that does not", true)
	note(string(spec.CallsRole), r.WithinCalls, "shell calls within the case's limits", "too few or too many", true)
	note(string(spec.FirstRole), r.FirstMatched, "the case's first command, with its error", "something else", false)
	note(string(spec.RecoveryRole), r.RecoveryMatched, "a clean second result that matches", "something else", false)
	note(string(spec.OutputRole), r.OutputMatched, "a first result with the case's JSON", "something else", false)
	if r.LongSleep != nil {
		note("longSleep", new(!*r.LongSleep), "no sleep above the case's limit", "a longer one", false)
	}
	if findings == nil {
		note("taskSuccess", r.TaskSuccess, "success", "none", true)
	}
	return findings
}

func (r row) measures() spec.Measures {
	tally := func(n *int) *spec.Tally {
		if n == nil {
			return nil
		}
		return spec.Tallied(*n, nil)
	}
	m := spec.Measures{
		ShellCalls:      r.ShellCalls,
		FirstClean:      r.FirstClean,
		Violations:      tally(r.Violations),
		Refused:         tally(r.Refused),
		Hints:           tally(r.Hints),
		MaxSleep:        r.MaxSleep,
		LongSleep:       r.LongSleep,
		BackgroundCalls: r.BackgroundCalls,
		JobCalls:        r.JobCalls,
	}
	if r.Blocking != nil {
		m.Blocking = spec.Tallied(len(r.Blocking), spec.Counts{})
		m.Blocking.IDs.Count(r.Blocking...)
	}
	return m
}
