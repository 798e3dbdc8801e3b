package atif

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

const promptNotStored = "The prompt was not stored."

// New returns the trajectory of a trial's last attempt. t is nil if no trace was stored.
// complete says whether the whole run is complete.
//
// A trace does not say which calls came in one reply of the model. So no step has
// more than one call, none has llm_call_count, and tokens are given only in total.
func New(plan spec.Plan, complete bool, r spec.Record, t *trace.Trace) *Trajectory {
	last := r.Last()
	trial := &Trial{
		Run:         plan.Run,
		Rehearsed:   plan.Rehearsed,
		RunComplete: complete,
		ID:          r.ID,
		Cell:        r.Cell,
		Repeat:      r.Repeat,
		Outcome:     r.Outcome,
		End:         last.End,
		Message:     last.Message,
		Traced:      t != nil,
	}
	t = cmp.Or(t, &trace.Trace{})
	trial.Events = len(t.Events)
	trial.Bounded = t.Bounded
	trial.Gaps = t.Gaps
	for _, f := range r.Findings {
		trial.Graders = append(trial.Graders, finding{Grader: f.Grader, Outcome: f.Outcome, Wanted: f.Wanted, Found: f.Found})
	}
	id := fmt.Sprintf("%s/%d", plan.Run, r.ID)
	root := &Trajectory{
		SchemaVersion: Version,
		SessionID:     id,
		ID:            id,
		Notes:         notes(trial),
		Extra:         extra[*Trial]{trial},
		Agent:         agent{Name: r.Harness, Version: cmp.Or(last.Version, "unknown"), Model: cmp.Or(last.Model, r.Model)},
	}
	opening := step{Source: fromSystem, Message: promptNotStored, Time: last.Started}
	i := slices.IndexFunc(plan.Cases, func(c spec.PlannedCase) bool { return c.Name == r.Case })
	if i >= 0 && plan.Cases[i].Prompt != "" && !t.Bounded {
		opening.Source = fromUser
		opening.Message = plan.Cases[i].Prompt
	}
	root.add(opening)
	w := writer{root: root, bounded: t.Bounded, places: map[callKey]*place{}, taken: map[string]bool{}}
	for _, e := range t.Transcript() {
		w.event(e)
	}
	if t.Reply != "" && !w.said {
		root.reply().Message = t.Reply
	}
	root.Metrics = totals(last, len(root.Steps))
	return root
}

func notes(t *Trial) string {
	var all []string
	for _, note := range []struct {
		holds bool
		text  string
	}{
		{t.Rehearsed, "Rehearsed: the model was scripted."},
		{!t.RunComplete, "The run is incomplete."},
		{!t.Traced, "No trace was stored."},
		{t.Bounded, "Bounded: only the calls and arguments on an allowlist were stored, and no text."},
		{len(t.Gaps) > 0, "The harness could not show everything; see extra.keepcut.gaps."},
		{t.Traced, "Calls that the model made in one reply are in steps of their own."},
	} {
		if note.holds {
			all = append(all, note.text)
		}
	}
	return strings.Join(all, " ")
}

func totals(a spec.Attempt, steps int) *metrics {
	m := &metrics{
		Steps: steps,
		Extra: extra[metricsDetail]{metricsDetail{Estimated: a.Estimated, JudgeCost: a.JudgeCost, Turns: a.Turns, Seconds: a.Seconds}},
	}
	// Lumped names the token counts that the harness gave only as a sum. Those are left out.
	if u := a.Usage; u != nil && u.Lumped != trace.LumpedAll {
		m.Prompt = new(u.Context())
		m.Completion = &u.Output
		if u.Lumped == "" {
			m.Cached = &u.CacheRead
			m.Extra.Keepcut.CacheWrite = &u.CacheWrite
		}
	}
	if a.Cost != nil {
		m.Cost = new(max(*a.Cost-a.JudgeCost, 0))
	}
	return m
}

func (t *Trajectory) add(s step) *step {
	s.ID = len(t.Steps) + 1
	t.Steps = append(t.Steps, s)
	return &t.Steps[len(t.Steps)-1]
}

// open returns the last step if it is the agent's and has made no call yet, or else adds a new step.
func (t *Trajectory) open() *step {
	if n := len(t.Steps); n > 0 && t.Steps[n-1].Source == fromAgent && t.Steps[n-1].Calls == nil {
		return &t.Steps[n-1]
	}
	return t.add(step{Source: fromAgent})
}

// reply returns the step that takes the agent's next text.
func (t *Trajectory) reply() *step {
	if s := t.open(); s.Message == "" {
		return s
	}
	return t.add(step{Source: fromAgent})
}

// A callKey identifies a call. The id alone does not, since each stage's process numbers its calls from the start.
type callKey struct {
	stage int
	id    string
}

// A place is the step of a call, and the subagent that the call started, if any.
type place struct {
	in       *Trajectory
	step     int
	subagent *Trajectory
}

type writer struct {
	root    *Trajectory
	bounded bool
	said    bool // the agent has written some text in this stage
	stage   int  // which agent process of the trial this is: from 0 as in a trace.Call, but from 1 in the output
	places  map[callKey]*place
	taken   map[string]bool // the ids of calls, as written
}

// event adds one event to the trajectory. It leaves out the lines that keepcut did not understand.
func (w *writer) event(e trace.Event) {
	switch {
	case e.Call != nil:
		w.call(e.Call)
	case e.Kind == trace.Prompted:
		w.nextStage(step{Source: fromUser, Message: e.Text})
	case e.Text == "":
	case e.Kind == trace.Text:
		w.root.reply().Message = e.Text
		w.said = true
	case e.Kind == trace.Thinking:
		s := w.root.reply()
		if s.Reasoning != "" {
			s.Reasoning += "\n\n"
		}
		s.Reasoning += e.Text
	case e.Kind == trace.Notice:
		w.root.add(step{Source: fromSystem, Message: e.Text})
	}
}

// nextStage adds the opening step of a new process, which has seen none of the steps so far.
func (w *writer) nextStage(opening step) {
	w.stage++
	w.said = false
	opening.Extra.Keepcut.Stage = w.stage + 1
	w.root.add(opening)
}

func (w *writer) call(c *trace.Call) {
	if c.Stage > w.stage { // the trace is bounded, or lacks the stage's prompt
		w.stage = c.Stage - 1 // nextStage adds the 1 back
		w.nextStage(step{Source: fromSystem, Message: promptNotStored})
	}
	out := call{ID: c.ID, Function: c.Tool, Arguments: c.Input}
	for n := len(w.taken) + 1; out.ID == "" || w.taken[out.ID]; n++ {
		out.ID = fmt.Sprintf("%s-%d", cmp.Or(c.ID, "call"), n)
	}
	w.taken[out.ID] = true
	detail := &out.Extra.Keepcut
	if !bytes.HasPrefix(bytes.TrimSpace(c.Input), []byte("{")) {
		out.Arguments = json.RawMessage("{}")
		detail.Input = c.Input
	}
	detail.Check = c.Check
	if c.Stage > 0 {
		detail.Stage = c.Stage + 1
	}
	in := w.root
	if parent := w.places[callKey{c.Stage, c.Parent}]; parent != nil && c.Parent != "" {
		in = parent.subagentTrajectory()
	} else {
		detail.Parent = c.Parent
	}
	s := in.open()
	s.Calls = []call{out}
	w.places[callKey{c.Stage, c.ID}] = &place{in: in, step: s.ID - 1}
	if r := c.Result; r != nil {
		answer := result{CallID: out.ID}
		answer.Extra.Keepcut = resultDetail{Status: r.Status, Code: r.Code, Exit: r.Exit, DataHidden: r.DataHidden}
		if !w.bounded {
			answer.Content = &r.Text
		}
		s.Observation.Results = []result{answer}
	}
}

// subagentTrajectory returns the trajectory of the subagent that the call at p started. The first use creates and embeds it.
func (p *place) subagentTrajectory() *Trajectory {
	if p.subagent != nil {
		return p.subagent
	}
	s := &p.in.Steps[p.step]
	// A subagent may be another model than its parent, and the trace does not say.
	p.subagent = &Trajectory{
		SchemaVersion: Version,
		SessionID:     p.in.SessionID,
		ID:            fmt.Sprintf("%s/%d", p.in.ID, len(p.in.Subagents)+1),
		Agent:         agent{Name: p.in.Agent.Name, Version: p.in.Agent.Version},
	}
	var input struct{ Prompt string }
	if json.Unmarshal(s.Calls[0].Arguments, &input) == nil && input.Prompt != "" {
		p.subagent.add(step{Source: fromUser, Message: input.Prompt})
	}
	if s.Observation.Results == nil {
		s.Observation.Results = []result{{CallID: s.Calls[0].ID}}
	}
	s.Observation.Results[0].Subagents = []reference{{p.subagent.ID}}
	p.in.Subagents = append(p.in.Subagents, p.subagent)
	return p.subagent
}
