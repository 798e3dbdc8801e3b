package conduct

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/base/term"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/run/experiment"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
	"github.com/keepcut/keepcut/internal/strategy/ablate"
)

// A Remote runs the trials of run and ablate on other machines. Only keepcut-fleet links an implementation.
type Remote interface {
	// FindWorkers checks that workers can run the plan. It sets the versions of the plan's agent CLIs, and the number of jobs.
	// If resumed is not nil, the workers must have that run's versions.
	FindWorkers(ctx context.Context, p *plan.Plan, resumed *store.Run, l *experiment.Limits) error
	// Collect fetches the trials that a resumed run's folder lacks.
	Collect(context.Context, *store.Writer) error
	// Pack gathers the files that the workers need. search is set only when the plan is an ablation.
	Pack(ctx context.Context, p *plan.Plan, search *plan.Ablation) error
	// Submit starts what was packed, and reports whether the user wants to follow the run.
	// The unjudged trials are not run again, although they ended in error.
	Submit(ctx context.Context, run *store.Writer, problem *ablate.Problem, documents []string, unjudged []spec.Record,
		l experiment.Limits) (follow bool, err error)
	// Follow copies trials into the run's folder until the run ends. stopped is the reason why the run stopped early, or nil.
	Follow(context.Context, *store.Writer, *Progress) (stopped, err error)
}

// Attach follows a run on o.Remote into its folder, and ends as Run or Ablate would have.
func Attach(ctx context.Context, c Console, run *store.Writer, o Options) error {
	s := &session{Console: c, options: o, run: run}
	return s.follow(ctx)
}

// onFleetFile is a marker in a run's folder. While it exists, the folder may lack trials that workers have run.
const onFleetFile = "on-the-fleet"

// checkNotOnFleet refuses to resume a run locally while workers may be running it.
func checkNotOnFleet(run *store.Run) error {
	if _, err := os.Stat(filepath.Join(run.Dir, onFleetFile)); err == nil {
		return fmt.Errorf("the run %s was handed to a fleet, and trials would be paid for twice; first run keepcut-fleet attach %[1]s",
			run.Plan.Run)
	}
	return nil
}

// A detachedRun is the JSON of a run that was submitted and not followed.
type detachedRun struct {
	Schema int    `json:"schema"`
	Run    string `json:"run"`
	Dir    string `json:"dir"`
}

// submit hands the run to the fleet, and follows it unless the user asked to detach.
func (s *session) submit(ctx context.Context) error {
	if s.reusable != nil {
		if err := s.copyReused(); err != nil {
			return err
		}
	}
	var problem *ablate.Problem
	if s.search != nil {
		problem = &s.search.ablation.Problem
	}
	if err := s.run.SaveText(onFleetFile, nil); err != nil {
		return err
	}
	documents := slices.Collect(maps.Keys(s.documents()))
	follow, err := s.options.Remote.Submit(ctx, s.run, problem, documents, s.unjudged, s.options.Limits)
	if err != nil {
		return fmt.Errorf("%w\n%s tries again", err, resumeCommand(&s.run.Run, s.options))
	}
	if follow {
		return s.follow(ctx)
	}
	if s.options.JSON {
		return term.JSON(s.Stdout, detachedRun{Schema: s.run.Plan.Schema, Run: s.run.Plan.Run, Dir: s.run.Dir})
	}
	fmt.Fprintln(s.Stderr, "\n"+s.detachedNote())
	_, err = fmt.Fprintln(s.Stdout, s.run.Plan.Run)
	return err
}

func (s *session) detachedNote() string {
	const note = "The run goes on without this command. keepcut-fleet attach %[1]s follows it, and keepcut-fleet cancel %[1]s ends it."
	return fmt.Sprintf(note, shell.Quote(s.run.Plan.Run))
}

// follow shows the progress of a run on the fleet, and finishes the run when it ends.
func (s *session) follow(ctx context.Context) error {
	fmt.Fprintf(s.Stderr, "\nFollowing %s. Ctrl-C leaves it running.\n", term.Plain(s.run.Plan.Run))
	if err := s.run.SaveText(onFleetFile, nil); err != nil {
		return err
	}
	progress := NewProgress(s.Stderr, s.Log, s.run.Plan)
	stopped, err := s.options.Remote.Follow(ctx, s.run, progress)
	progress.Close()
	if err != nil {
		fmt.Fprintln(s.Stderr, term.Plain(s.detachedNote()))
		return IncompleteError{err}
	}
	removeErr := os.Remove(filepath.Join(s.run.Dir, onFleetFile))
	return s.finish(errors.Join(stopped, removeErr))
}
