package conversations

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// A transcript collects one conversation from all its logs. It implements harness.Transcript.
type transcript struct {
	session    harness.Session
	described  bool // a reader has called Session
	now        time.Time
	start, end time.Time

	steps    []*step
	requests []*trace.Request
	loads    []load
	gaps     []trace.Gap

	slashCommands []string

	stepsByID    map[string]*step
	requestsByID map[string]*trace.Request
	results      map[string]*trace.Result // by the id of the call
	startedBy    map[string]string        // the id of a call, by the id of the subagent that it started
}

// A step is a text of the model, or one call of the CLI's.
type step struct {
	id    string
	time  time.Time
	text  string
	calls []trace.Call
}

// A load is a file of instructions, and the time at which it was loaded.
type load struct {
	file trace.Loaded
	time time.Time
}

func newTranscript() *transcript {
	return &transcript{
		stepsByID:    map[string]*step{},
		requestsByID: map[string]*trace.Request{},
		results:      map[string]*trace.Result{},
		startedBy:    map[string]string{},
	}
}

func (t *transcript) Session(session harness.Session) {
	t.described = true
	known := &t.session
	known.ID = cmp.Or(known.ID, session.ID)
	known.Parent = cmp.Or(known.Parent, session.Parent)
	known.Folder = cmp.Or(known.Folder, session.Folder)
	known.Branch = cmp.Or(known.Branch, session.Branch)
	known.Commit = cmp.Or(known.Commit, session.Commit)
	known.Version = cmp.Or(known.Version, session.Version)
	known.RecordsInstructions = known.RecordsInstructions || session.RecordsInstructions
	known.RecordsSlashCommands = known.RecordsSlashCommands || session.RecordsSlashCommands
}

func (t *transcript) At(now time.Time) {
	if now.IsZero() {
		return
	}
	t.now = now.UTC()
	if t.start.IsZero() || now.Before(t.start) {
		t.start = t.now
	}
	if now.After(t.end) {
		t.end = t.now
	}
}

// addStep adds a step, and reports whether its id is new.
func (t *transcript) addStep(id, text string) bool {
	if t.stepsByID[id] != nil {
		return false
	}
	added := &step{id: id, time: t.now, text: text}
	t.stepsByID[id] = added
	t.steps = append(t.steps, added)
	return true
}

func (t *transcript) Said(id, text string) { t.addStep("text "+id, text) }

func (t *transcript) Call(id, _ string) bool { return t.addStep(id, "") }

func (t *transcript) Arguments(id string, calls ...trace.Call) {
	t.addStep(id, "")
	for i := range calls {
		calls[i].Input = bytes.Clone(calls[i].Input) // it may share the memory of the reader's line
	}
	t.stepsByID[id].calls = calls
}

func (t *transcript) Result(id string, result trace.Result) bool {
	if t.results[id] != nil {
		return false
	}
	t.results[id] = &result
	return true
}

// Added ignores what a hook added, as a trial's trace does.
func (t *transcript) Added(_, _ string) {}

func (t *transcript) Delegated(call, subagent string) {
	if subagent != "" && t.startedBy[subagent] == "" {
		t.startedBy[subagent] = call
	}
}

func (t *transcript) Request(request trace.Request) {
	known := t.requestsByID[request.ID]
	if known == nil {
		request.Time = t.now
		t.requestsByID[request.ID] = &request
		t.requests = append(t.requests, &request)
		return
	}
	if request.Usage.Output >= known.Usage.Output && request.Usage.Context() > 0 {
		known.Usage = request.Usage
		known.HourCacheWrite = request.HourCacheWrite
	}
}

func (t *transcript) Loaded(file trace.Loaded) {
	if !slices.ContainsFunc(t.loads, func(known load) bool { return known.file == file }) {
		t.loads = append(t.loads, load{file: file, time: t.now})
	}
}

func (t *transcript) SlashCommand(name string) { t.slashCommands = append(t.slashCommands, name) }

func (t *transcript) Miss(gap trace.Gap) {
	if !slices.Contains(t.gaps, gap) {
		t.gaps = append(t.gaps, gap)
	}
}

// trace returns the conversation, with the events of all its logs in the order of their times.
func (t *transcript) trace(main *head) *trace.Trace {
	slices.SortStableFunc(t.steps, func(a, b *step) int { return a.time.Compare(b.time) })
	slices.SortStableFunc(t.requests, func(a, b *trace.Request) int { return a.Time.Compare(b.Time) })
	slices.SortStableFunc(t.loads, func(a, b load) int { return a.time.Compare(b.time) })
	out := &trace.Trace{Saved: &trace.Saved{
		ID:                  cmp.Or(t.session.ID, main.source.file),
		Harness:             main.harness,
		File:                main.source.file,
		Folder:              t.session.Folder,
		Branch:              t.session.Branch,
		Commit:              t.session.Commit,
		Start:               t.start,
		End:                 t.end,
		RecordsInstructions: t.session.RecordsInstructions,
	}}
	out.Saved.SlashCommands = t.slashCommands
	out.Saved.RecordsSlashCommands = t.session.RecordsSlashCommands
	out.End = trace.Completed
	out.Gaps = t.gaps
	out.Version = t.session.Version
	t.addEvents(out)
	t.addRequests(out)
	t.addInstructions(out.Saved)
	return out
}

func (t *transcript) addEvents(out *trace.Trace) {
	for _, s := range t.steps {
		if s.text != "" {
			out.Say(trace.Text, s.text)
			out.Reply = s.text
		}
		for _, call := range s.calls {
			call.Parent = cmp.Or(t.startedBy[call.Parent], call.Parent)
			if result := t.results[s.id]; result != nil {
				call.Result = new(*result) // one result may answer several calls
			}
			if call.Result != nil && call.Tool != trace.Bash {
				call.Result.Exit = nil
			}
			out.Add(call)
		}
	}
}

// addRequests also sets the trace's usage, its turns, and its model, which is the one that gave the most replies.
func (t *transcript) addRequests(out *trace.Trace) {
	out.Usage = &trace.Usage{}
	repliesByModel := map[string]int{}
	for _, request := range t.requests {
		out.Saved.Requests = append(out.Saved.Requests, *request)
		out.Usage.Add(request.Usage)
		if request.Subagent {
			continue
		}
		out.Turns++
		out.Usage.First = cmp.Or(out.Usage.First, request.Usage.Context())
		repliesByModel[request.Model]++
		if repliesByModel[request.Model] > repliesByModel[out.Model] {
			out.Model = request.Model
		}
	}
}

func (t *transcript) addInstructions(saved *trace.Saved) {
	before := 0
	for _, loaded := range t.loads {
		for before < len(t.requests) && !t.requests[before].Time.After(loaded.time) {
			before++
		}
		loaded.file.After = before
		saved.Instructions = append(saved.Instructions, loaded.file)
	}
}
