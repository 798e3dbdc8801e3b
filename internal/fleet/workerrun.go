package fleet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/keepcut/keepcut/internal/base/process"
	"github.com/keepcut/keepcut/internal/fleet/depot"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/run/fidelity"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A site is a run's project, unpacked on a worker, with the lab that runs its trials.
type site struct {
	crew   *crew
	ticket ticket
	shelf  shelf
	// users and used are under the crew's lock.
	users int
	used  time.Time
	// inStock means that the store has been seen to have the run.
	inStock atomic.Bool

	mu sync.Mutex
	// home holds the project. As a slot it is hidden from trials, and is wiped however the worker ends.
	home   *workspace.Slot
	parcel plan.Parcel
	plan   *plan.Plan
	search *plan.Ablation
	lab    *plan.Lab
	gate   *plan.JudgeGate
	// idle holds the lab's free workers.
	idle chan int
	// programs identifies the CLIs whose versions were last found to be the run's.
	programs string
	// fault is why the lab could not be made ready, and failed when that was.
	fault  error
	failed time.Time
	// doubts are by harness.
	doubts map[string]doubt
	// said is the refusal that was logged last.
	said string
}

var errOtherStore = errors.New("its store does not have the run; give every worker the same --store")

// stocked returns an error unless this worker's store is the run's.
func (s *site) stocked(ctx context.Context) error {
	if s.inStock.Load() {
		return nil
	}
	_, err := s.shelf.depot.Get(ctx, s.shelf.key("run"))
	s.inStock.Store(err == nil)
	if errors.Is(err, fs.ErrNotExist) {
		return errOtherStore
	}
	return err
}

// unpack makes the plan, if it has not been made. The caller holds s.mu.
func (s *site) unpack(ctx context.Context) (err error) {
	if s.plan != nil {
		return nil
	}
	switch err := s.shelf.unpack(ctx, "inputs", s.ticket.Inputs, &s.parcel); {
	case errors.Is(err, fs.ErrNotExist):
		return misfit{errOtherStore}
	case err != nil:
		return misfit{err}
	}
	if s.home == nil {
		root, err := workspace.Root(s.crew.host["HOME"])
		if err == nil {
			s.home, err = workspace.Acquire(root)
		}
		if err != nil {
			return err
		}
	}
	var hidden []string
	if folder, ok := s.crew.depot.(depot.Folder); ok {
		hidden = append(hidden, folder.Dir)
	}
	err = s.home.Wipe()
	if err == nil {
		s.plan, s.search, err = s.parcel.Open(ctx, s.crew.host, s.home.Work, hidden...)
	}
	s.parcel.Files = nil // they are on disk now
	return err
}

// ready does all that comes before a run's first trial on a machine.
func (s *site) ready(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.unpack(ctx); err != nil {
		return err
	}
	if err := s.fits(ctx); err != nil {
		return misfit{err}
	}
	if s.idle != nil {
		return nil
	}
	if s.fault != nil && time.Since(s.failed) < time.Minute {
		return s.fault
	}
	var err error
	if s.lab == nil {
		s.lab, err = s.plan.OpenLab(s.crew.jobs)
	}
	if err == nil {
		err = s.lab.Prepare(ctx)
	}
	if err == nil {
		err = s.lab.RefuseTwinModels(ctx)
	}
	if err == nil {
		err = s.lab.ProveGuard(ctx)
	}
	if err == nil {
		_, err = fidelity.Prove(ctx, s.plan, s.lab) // a worker has nobody to warn
	}
	if err == nil {
		err = s.shelf.depot.Put(ctx, s.shelf.key("ready", string(s.ticket.Inputs)), nil)
	}
	if err != nil && ctx.Err() == nil {
		s.fault, s.failed = err, time.Now()
	}
	if err != nil {
		return err
	}
	s.gate = plan.NewJudgeGate(s.lab)
	s.lab.Runner.Store = s
	s.idle = make(chan int, s.crew.jobs)
	for worker := range s.crew.jobs {
		s.idle <- worker
	}
	return nil
}

// fits checks that this machine's CLIs are the run's, and again whenever one has been replaced.
func (s *site) fits(ctx context.Context) error {
	programs := "in use:"
	for _, h := range s.plan.InUse {
		if h.Play != nil {
			continue
		}
		path, err := h.Path()
		if err != nil {
			return err
		}
		if info, err := os.Stat(path); err == nil {
			programs += fmt.Sprint(path, info.Size(), info.ModTime())
		}
	}
	if programs == s.programs {
		return s.mismatch()
	}
	for i := range s.plan.Stored.Harnesses {
		s.plan.Stored.Harnesses[i].Version = ""
	}
	if err := s.plan.FindPrograms(ctx); err != nil {
		return err
	}
	s.programs = programs
	return s.mismatch()
}

func (s *site) mismatch() error {
	for i, want := range s.parcel.Plan.Harnesses {
		if have := s.plan.Stored.Harnesses[i]; have != want {
			return fmt.Errorf("it has %s %s, and the run is on %s", have.Name, have.Version, want.Version)
		}
	}
	return nil
}

func (s *site) spec(a assignment) (t spec.Spec) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.search != nil {
		t = s.search.Spec(a.Order, marks(a.Kept, len(s.search.Units)))
	} else {
		t = s.plan.Spec(a.Order)
	}
	t.CostCap = a.CostCap
	t.JudgeCap = a.JudgeCap
	return t
}

func (s *site) close() {
	if s.lab != nil {
		s.lab.Close()
	}
	if s.home != nil {
		_ = s.home.Close() // what it cannot wipe, its next user does
	}
}

// persist repeats a write that has been paid for, through a short outage of the store.
func persist(write func(context.Context) error) (err error) {
	const tries = 8
	for try := range tries {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
		err = write(ctx)
		cancel()
		if err == nil || try == tries-1 {
			break
		}
		time.Sleep(time.Second << try)
	}
	return err
}

// Put implements trial.Store.
func (s *site) Put(data []byte) (digest spec.Digest, err error) {
	err = persist(func(ctx context.Context) error {
		digest, err = s.shelf.put(ctx, "blobs", data)
		return err
	})
	return digest, err
}

// Workspace implements trial.Store.
func (s *site) Workspace(id int) (dir, name string, err error) {
	dir = filepath.Join(s.home.Temp, strconv.Itoa(id))
	return dir, dir, process.RemoveAll(dir)
}

// Owe implements trial.Store. A plan with a cleanup is never packed.
func (*site) Owe(spec.Debt) error { return errors.ErrUnsupported }

// Settled implements trial.Store.
func (*site) Settled(int) error { return errors.ErrUnsupported }
