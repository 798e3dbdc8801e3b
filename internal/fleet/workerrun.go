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
type workerRun struct {
	worker   *workerProcess
	runRef   runRef
	runDepot runDepot
	// users and used are under the crew's lock.
	users int
	used  time.Time
	// inStock means that the store has been seen to have the run.
	storeChecked atomic.Bool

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
	backoffs map[string]backoff
	// said is the refusal that was logged last.
	said string
}

var errOtherStore = errors.New("its store does not have the run; give every worker the same --store")

// stocked returns an error unless this worker's store is the run's.
func (run *workerRun) checkStore(ctx context.Context) error {
	if run.storeChecked.Load() {
		return nil
	}
	_, err := run.runDepot.depot.Get(ctx, run.runDepot.key("run"))
	run.storeChecked.Store(err == nil)
	if errors.Is(err, fs.ErrNotExist) {
		return errOtherStore
	}
	return err
}

// unpack makes the plan, if it has not been made. The caller holds s.mu.
func (run *workerRun) unpack(ctx context.Context) (err error) {
	if run.plan != nil {
		return nil
	}
	switch err := run.runDepot.unpack(ctx, "inputs", run.runRef.Inputs, &run.parcel); {
	case errors.Is(err, fs.ErrNotExist):
		return workerError{errOtherStore}
	case err != nil:
		return workerError{err}
	}
	if run.home == nil {
		root, err := workspace.Root(run.worker.host["HOME"])
		if err == nil {
			run.home, err = workspace.Acquire(root)
		}
		if err != nil {
			return err
		}
	}
	var hidden []string
	if folder, ok := run.worker.depot.(depot.Folder); ok {
		hidden = append(hidden, folder.Dir)
	}
	err = run.home.Wipe()
	if err == nil {
		run.plan, run.search, err = run.parcel.Open(ctx, run.worker.host, run.home.Work, hidden...)
	}
	run.parcel.Files = nil // they are on disk now
	return err
}

// ready does all that comes before a run's first trial on a machine.
func (run *workerRun) ready(ctx context.Context) error {
	run.mu.Lock()
	defer run.mu.Unlock()
	if err := run.unpack(ctx); err != nil {
		return err
	}
	if err := run.checkCLIs(ctx); err != nil {
		return workerError{err}
	}
	if run.idle != nil {
		return nil
	}
	if run.fault != nil && time.Since(run.failed) < time.Minute {
		return run.fault
	}
	var err error
	if run.lab == nil {
		run.lab, err = run.plan.OpenLab(run.worker.jobs)
	}
	if err == nil {
		err = run.lab.Prepare(ctx)
	}
	if err == nil {
		err = run.lab.RefuseTwinModels(ctx)
	}
	if err == nil {
		err = run.lab.ProveGuard(ctx)
	}
	if err == nil {
		_, err = fidelity.Prove(ctx, run.plan, run.lab) // a worker has nobody to warn
	}
	if err == nil {
		err = run.runDepot.depot.Put(ctx, run.runDepot.key("ready", string(run.runRef.Inputs)), nil)
	}
	if err != nil && ctx.Err() == nil {
		run.fault, run.failed = err, time.Now()
	}
	if err != nil {
		return err
	}
	run.gate = plan.NewJudgeGate(run.lab)
	run.lab.Runner.Store = run
	run.idle = make(chan int, run.worker.jobs)
	for slot := range run.worker.jobs {
		run.idle <- slot
	}
	return nil
}

// fits checks that this machine's CLIs are the run's, and again whenever one has been replaced.
func (run *workerRun) checkCLIs(ctx context.Context) error {
	programs := "in use:"
	for _, h := range run.plan.InUse {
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
	if programs == run.programs {
		return run.compareVersions()
	}
	for i := range run.plan.Stored.Harnesses {
		run.plan.Stored.Harnesses[i].Version = ""
	}
	if err := run.plan.FindPrograms(ctx); err != nil {
		return err
	}
	run.programs = programs
	return run.compareVersions()
}

func (run *workerRun) compareVersions() error {
	for i, want := range run.parcel.Plan.Harnesses {
		if have := run.plan.Stored.Harnesses[i]; have != want {
			return fmt.Errorf("it has %s %s, and the run is on %s", have.Name, have.Version, want.Version)
		}
	}
	return nil
}

func (run *workerRun) spec(a trialInput) (t spec.Spec) {
	run.mu.Lock()
	defer run.mu.Unlock()
	if run.search != nil {
		t = run.search.Spec(a.Order, unpackBits(a.Kept, len(run.search.Units)))
	} else {
		t = run.plan.Spec(a.Order)
	}
	t.CostCap = a.CostCap
	t.JudgeCap = a.JudgeCap
	return t
}

func (run *workerRun) close() {
	if run.lab != nil {
		run.lab.Close()
	}
	if run.home != nil {
		_ = run.home.Close() // what it cannot wipe, its next user does
	}
}

// persist repeats a write that has been paid for, through a short outage of the store.
func retryWrite(write func(context.Context) error) (err error) {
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
func (run *workerRun) Put(data []byte) (digest spec.Digest, err error) {
	err = retryWrite(func(ctx context.Context) error {
		digest, err = run.runDepot.put(ctx, "blobs", data)
		return err
	})
	return digest, err
}

// Workspace implements trial.Store.
func (run *workerRun) Workspace(id int) (dir, name string, err error) {
	dir = filepath.Join(run.home.Temp, strconv.Itoa(id))
	return dir, dir, process.RemoveAll(dir)
}

// Owe implements trial.Store. A plan with a cleanup is never packed.
func (*workerRun) Owe(spec.Debt) error { return errors.ErrUnsupported }

// Settled implements trial.Store.
func (*workerRun) Settled(int) error { return errors.ErrUnsupported }
