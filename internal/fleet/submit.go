package fleet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/keepcut/keepcut/internal/base/redact"
	"github.com/keepcut/keepcut/internal/fleet/parcel"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// These limits keep a run within Temporal's. A workflow may have 2,000 pending activities. And after a workflow has stopped
// starting trials, each attempt of the trials still running adds about ten events to its history.
const (
	maxJobs     = 1000
	maxAttempts = 3000
)

// MatchWorkers fits a plan to the fleet's workers. It sets each agent CLI's version to the wanted one, or else to the fleet's
// commonest, and adds a note on how many workers can run the plan. If l.Jobs is 0, it is set to the capacity of those workers.
func (f *Fleet) MatchWorkers(ctx context.Context, p *plan.Plan, wanted map[string]string, l *experiment.Limits) error {
	all, err := f.workers(ctx, f.queue)
	// Wait briefly for workers that have just started: they appear only after reading their CLIs' versions.
	needsVersion := slices.ContainsFunc(p.Project.InUse, func(h *harness.Harness) bool { return h.Install != "" && wanted[h.Name] == "" })
	needsWorkers := needsVersion || l.Jobs == 0
	deadline := time.Now().Add(10 * time.Second)
	for err == nil && all == nil && needsWorkers && time.Now().Before(deadline) {
		time.Sleep(250 * time.Millisecond)
		all, err = f.workers(ctx, f.queue)
	}
	if err != nil {
		return err
	}
	fit := slices.Clone(all) // narrowed to the workers that have the chosen version of every CLI
	for i, h := range p.Project.InUse {
		if h.Install == "" {
			continue
		}
		version := cmp.Or(wanted[h.Name], commonestVersion(fit, h.Name))
		if version == "" {
			return fmt.Errorf(
				"no worker on %s has %s; start one with keepcut-fleet worker, or let the run wait for one with --cli-version %s=VERSION",
				f.queue,
				h.Name,
				h.Name,
			)
		}
		p.Stored.Harnesses[i].Version = version
		fit = slices.DeleteFunc(fit, func(m workerInfo) bool { return m.CLIs[h.Name] != version })
	}
	room := 0
	for _, m := range fit {
		room += m.Jobs
	}
	jobLimit := min(maxJobs, maxAttempts/(l.Retries+1))
	l.Jobs = cmp.Or(l.Jobs, max(min(room, jobLimit), 1))
	if l.Jobs > jobLimit {
		return fmt.Errorf(
			"-j: with %d retries a run can have %d trials at once, which keeps its history within the server's limits; "+
				"lower one of them, or split the cases between runs",
			l.Retries,
			jobLimit,
		)
	}
	note := fmt.Sprintf(
		"%s at %s: %d of its workers can run this, with room for %d; at most %d at once",
		f.queue,
		f.address,
		len(fit),
		room,
		l.Jobs,
	)
	if len(fit) < len(all) {
		note += fmt.Sprintf(". Left out, for another version of a CLI: %d", len(all)-len(fit))
	}
	p.Notes = append(p.Notes, plan.Fact{Label: "fleet", Text: note})
	if len(fit) == 0 {
		p.Warnf(
			"no worker can run this now, so the run will wait for one; a worker must be this very version of keepcut-fleet, with the same --queue",
		)
	}
	return nil
}

// commonestVersion returns the version of a CLI whose workers can run the most jobs. A tie goes to the newer version.
func commonestVersion(workers []workerInfo, cli string) (best string) {
	room := map[string]int{}
	for _, m := range workers {
		if version := m.CLIs[cli]; version != "" {
			room[version] += m.Jobs
		}
	}
	for version, n := range room {
		if n > room[best] || n == room[best] && harness.Older(best, version) {
			best = version
		}
	}
	return best
}

// CheckParcel returns an error if a file in the parcel contains a credential for the Temporal server or the store.
func (f *Fleet) CheckParcel(parcel *parcel.Parcel) (err error) {
	exact := redact.New(redact.Likely(f.secrets)...).Exact()
	for dir, files := range map[string]spec.Tree{parcel.Options.Dir: parcel.Files, "": parcel.Earlier} {
		for _, name := range files.Paths() {
			if data := files[name].Data; !bytes.Equal(exact.Bytes(data), data) {
				shown, _ := filepath.Rel(dir, name) // both are relative
				err = errors.Join(
					err,
					fmt.Errorf("%s holds a key to the Temporal server or the store, and would be sent to the workers; take it out", shown),
				)
			}
		}
	}
	return err
}

// A Submission is a run for a fleet to start or resume.
type Submission struct {
	Run    *store.Writer
	Parcel *parcel.Parcel
	// Problem is set only for an ablation. Documents names the files that are stored beside the run's plan.
	Problem   *ablate.Problem
	Documents []string
	Limits    experiment.Limits
	Capped    map[string]bool
	// Unjudged lists the trials that lack only a judge's verdict, and so are not run again.
	Unjudged []spec.Record
	// Silence is the heartbeat timeout. Events is the length of Temporal's history at which the run moves on to a new workflow.
	// If Events is 0, a default is used.
	Silence time.Duration
	Events  int
}

func workflowID(run string) string { return "keepcut/" + run }

// Submit uploads the run's inputs and any of its records that the depot lacks, and starts the workflow.
func (f *Fleet) Submit(ctx context.Context, s Submission) (err error) {
	p := s.Run.Plan
	stored := runDepot{f.depot, p.Run}
	in := workflowInput{
		runRef: runRef{
			Run: p.Run,
		},
		Plan:    spec.Plan{Seed: p.Seed, Rehearsed: p.Rehearsed},
		Problem: withoutText(s.Problem),
		Limits:  s.Limits,
		Capped:  s.Capped,
		Silence: s.Silence,
		Events:  cmp.Or(s.Events, 4000+8*s.Limits.Jobs),
	}
	if s.Problem == nil {
		in.Plan.Rows = p.Rows
		for _, arm := range p.Arms {
			in.Plan.Arms = append(in.Plan.Arms, spec.PlannedArm{Name: arm.Name})
		}
	}
	// Someone else may have resumed the run while this user was reading the plan.
	if err := f.Collect(ctx, s.Run); err != nil {
		return err
	}
	if in.History, err = experiment.ReadHistory(&s.Run.Run, s.Problem != nil); err != nil {
		return err
	}
	for _, record := range s.Unjudged {
		in.History.Keep(record, false)
	}
	const payload = 3 << 19 // 1.5 MiB of the server's limit of 2 MB, which leaves room for an ablation's outcomes
	if data, _ := json.Marshal(in); len(data) > payload {
		return fmt.Errorf(
			"the names of this plan's cases and units take %d bytes, and a workflow may start with %d; split the cases between runs",
			len(data),
			payload,
		)
	}
	if in.Segment, err = stored.publish(ctx, s); err != nil {
		return err
	}
	in.Inputs, err = stored.pack(ctx, "inputs", s.Parcel)
	if err != nil {
		return err
	}
	if err := f.depot.Put(ctx, stored.key("open", string(in.Inputs)), nil); err != nil {
		return err
	}
	return f.start(ctx, in)
}

func (f *Fleet) start(ctx context.Context, in workflowInput) error {
	// Ignore cancellation: after an interrupted request, nobody could tell whether the run has started.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	_, err := f.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: workflowID(in.Run), TaskQueue: f.queue, WorkflowExecutionErrorWhenAlreadyStarted: true,
		WorkflowTaskTimeout: 30 * time.Second, // a task may have a long search to replay
		Memo:                map[string]any{"store": f.place, "inputs": in.Inputs},
	}, workflowName, in)
	if _, twice := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); twice {
		return stillRunning(in.Run)
	}
	if err == nil {
		return nil
	}
	if state, askErr := f.describe(ctx, in.Run); askErr == nil && !state.running {
		err = errors.Join(err, runDepot{f.depot, in.Run}.deleteInputs(ctx, in.Inputs))
	}
	return f.explain(err)
}

func stillRunning(run string) error {
	return fmt.Errorf("the run %s is still going on the fleet; follow it with keepcut-fleet attach, or end it with keepcut-fleet cancel", run)
}

// deleteInputs deletes a run's parcel and its markers, which tells workers to delete their copies too.
func (s runDepot) deleteInputs(ctx context.Context, inputs spec.Digest) (err error) {
	for _, kind := range []string{"inputs", "open", "ready"} {
		err = errors.Join(err, s.depot.Delete(ctx, s.key(kind, string(inputs))))
	}
	return err
}

// publish writes the run's header, and a segment with the lines that only the local folder has: trials that were
// reused, or were run on this machine. It returns the number of the next segment.
func (s runDepot) publish(ctx context.Context, sub Submission) (int, error) {
	h := runHeader{Plan: sub.Run.Plan, Documents: map[string]json.RawMessage{}}
	for _, name := range sub.Documents {
		var document json.RawMessage
		if err := sub.Run.Load(name, &document); err != nil {
			return 0, err
		}
		h.Documents[name] = document
	}
	r, err := s.reader(sub.Run)
	if err == nil {
		_, err = r.catchUp(ctx)
	}
	if err != nil {
		return 0, err
	}
	seg := segment{Schema: spec.Schema, Status: r.status}
	seg.Status.Planned = sub.Run.Plan.Trials()
	seg.Status.Rehearsed = sub.Run.Plan.Rehearsed
	// r.read now counts the lines that the depot has. Any further lines in the folder go into the new segment.
	var entries, records int
	err = sub.Run.Lines(func(e store.Entry) error {
		entries++
		if entries > r.read.entries {
			seg.Lines = append(seg.Lines, line{Entry: &e})
		}
		return nil
	}, func(record spec.Record) (err error) {
		records++
		if records <= r.read.records {
			return nil
		}
		record.Workspace = ""
		seg.Lines = append(seg.Lines, line{Record: &record, Done: records})
		for _, digest := range blobsOf(record) {
			data, readErr := sub.Run.RawBlob(digest)
			err = errors.Join(err, readErr)
			if err == nil {
				_, err = s.put(ctx, "blobs", data)
			}
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	if err := s.save(ctx, h, "run"); err != nil {
		return 0, err
	}
	return r.next + 1, s.save(ctx, seg, "journal", segmentName(r.next))
}

func blobsOf(r spec.Record) []spec.Digest {
	return slices.DeleteFunc([]spec.Digest{r.Trace, r.Changes}, func(d spec.Digest) bool { return d == "" })
}

// withoutText returns a problem without the wording of its rule graders' conditions, which a workflow's history must not hold.
// No decision depends on that wording. problem may be nil.
func withoutText(problem *ablate.Problem) *ablate.Problem {
	if problem == nil {
		return nil
	}
	bare := *problem
	bare.Rules = slices.Clone(problem.Rules)
	for i := range bare.Rules {
		bare.Rules[i].AppliesWhen = ""
	}
	return &bare
}
