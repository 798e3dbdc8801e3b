package fleetcli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/cli"
	"github.com/keepcut/keepcut/internal/conduct"
	"github.com/keepcut/keepcut/internal/fleet"
	"github.com/keepcut/keepcut/internal/fleet/parcel"
	"github.com/keepcut/keepcut/internal/harness"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// remote is a conduct.Remote.
type remote struct {
	settings *fleet.Settings
	// fleet is nil until a plan needs the connection. --list never connects.
	fleet *fleet.Fleet

	carry    []string
	versions map[string]string
	detach   bool
	silence  time.Duration
	events   int
	// jobsGiven is true if -j was given.
	jobsGiven bool

	parcel *parcel.Parcel
	capped map[string]bool
}

func (p *program) trialCommands() []*cobra.Command {
	r := &remote{settings: &p.settings, versions: map[string]string{}}
	run, ablate, certify := p.TrialCommands(r)
	run.Example = "  keepcut-fleet run --list\n  keepcut-fleet run --runs 20 --budget 500 --detach"
	ablate.Example = "  keepcut-fleet ablate --budget 400 -j 40"
	certify.Example = "  keepcut-fleet certify --against main --budget 100"
	for _, cmd := range []*cobra.Command{run, ablate, certify} {
		flags := cmd.Flags()
		jobs := flags.Lookup("jobs")
		jobs.Usage = "run `N` trials at once in the whole fleet (default: as many as its workers take)"
		jobs.DefValue = ""
		flags.BoolVar(&r.detach, "detach", false, "print the run's id and leave it running")
		flags.StringSliceVar(&r.carry, "carry", nil, "also send these `files` and folders, such as the modules of your own command")
		flags.StringToStringVar(
			&r.versions,
			"cli-version",
			r.versions,
			"use only workers with this `HARNESS=VERSION` (default: what most of them have)",
		)
		flags.DurationVar(&r.silence, "heartbeat-timeout", time.Minute, "a worker that is silent for this `time` has lost its trials")
		flags.IntVar(
			&r.events,
			"history-events",
			0,
			"go on in a new workflow after `N` events, for a server with low limits (default: 4000, and 8 for each job)",
		)
		cli.ForgetOnResume(flags, "detach", "carry", "cli-version", "heartbeat-timeout", "history-events")
		cmd.PreRunE = func(*cobra.Command, []string) error {
			r.jobsGiven = jobs.Changed
			if r.silence < time.Second {
				return errors.New("--heartbeat-timeout: give a second or more")
			}
			if r.events != 0 && (r.events < 20 || r.events > 20_000) {
				return errors.New("--history-events: give a number from 20 to 20000")
			}
			return nil
		}
	}
	return []*cobra.Command{run, ablate, certify}
}

func (r *remote) FindWorkers(ctx context.Context, p *plan.Plan, resumed *store.Run, l *experiment.Limits) (err error) {
	for name := range r.versions {
		if !slices.ContainsFunc(p.Project.InUse, func(h *harness.Harness) bool { return h.Name == name && h.Install != "" }) {
			return fmt.Errorf("--cli-version: the run uses no agent CLI called %q; write it as in claude=2.1.358", name)
		}
	}
	if r.fleet, err = r.settings.Connect(ctx, io.Discard); err != nil {
		return err
	}
	if err := r.fleet.NeedStore(); err != nil {
		return err
	}
	wanted := map[string]string{}
	if resumed != nil {
		for _, h := range resumed.Plan.Harnesses {
			wanted[h.Name] = h.Version
		}
	}
	maps.Copy(wanted, r.versions)
	if !r.jobsGiven {
		l.Jobs = 0
	}
	return r.fleet.MatchWorkers(ctx, p, wanted, l)
}

func (r *remote) Collect(ctx context.Context, run *store.Writer) error {
	return r.fleet.Collect(ctx, run)
}

func (r *remote) Pack(ctx context.Context, p *plan.Plan, search *plan.Ablation) (err error) {
	r.capped = map[string]bool{}
	for _, h := range p.Project.InUse {
		r.capped[h.Name] = h.Capped
	}
	if r.parcel, err = parcel.Pack(ctx, p, search, r.carry); err != nil {
		return err
	}
	p.Notes = append(p.Notes, plan.Fact{Label: "sends", Text: fmt.Sprintf("%s, of %s, to the store; they are deleted when the run ends",
		term.Count(len(r.parcel.Files), "file"), term.Count(r.parcel.Files.Bytes(), "byte"))})
	return r.fleet.CheckParcel(r.parcel)
}

func (r *remote) Submit(ctx context.Context, run *store.Writer, problem *ablate.Problem, documents []string, unjudged []spec.Record,
	l experiment.Limits) (bool, error) {
	return !r.detach, r.fleet.Submit(ctx, fleet.Submission{
		Run: run, Parcel: r.parcel, Problem: problem, Documents: documents, Unjudged: unjudged,
		Limits: l, Capped: r.capped, Silence: r.silence, Events: r.events,
	})
}

func (r *remote) Follow(ctx context.Context, run *store.Writer, progress *conduct.Progress) (stopped, err error) {
	return r.fleet.Follow(ctx, run, progress)
}
