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
	"github.com/keepcut/keepcut/internal/fleet/parcel"
	"github.com/keepcut/keepcut/internal/plan"
	"github.com/keepcut/keepcut/internal/run/lab"
	"github.com/keepcut/keepcut/internal/run/preflight"
	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/workspace"
)

// A workerRun is one run as a worker holds it: the unpacked project, and the lab that runs its trials.
type workerRun struct {
	worker   *workerProcess
	runRef   runRef
	runDepot runDepot
	// users counts the activities that are using the run, and used is when the last one finished. worker.mu guards both.
	users int
	used  time.Time
	// storeChecked is true once the run has been found in this worker's store.
	storeChecked atomic.Bool

	mu sync.Mutex
	// home is the slot (a locked working folder) that holds the unpacked project. A slot is hidden from trials, and is
	// wiped however the worker ends.
	home   *workspace.Slot
	parcel parcel.Parcel
	plan   *plan.Plan
	search *plan.Ablation
	lab    *lab.Lab
	gate   *lab.JudgeGate
	// idle holds the indexes of the lab's free slots. It is nil until the lab is ready.
	idle chan int
	// programs holds the paths, sizes and modification times of the CLIs when their versions were last read.
	programs string
	// fault is the error from the last try at preparing the lab, and failed is the time of that try.
	fault  error
	failed time.Time
	// backoffs is keyed by harness name.
	backoffs map[string]backoff
	// lastRefusal is the refusal that was logged last, so that repeats are not logged.
	lastRefusal string
}

var errOtherStore = errors.New("its store does not have the run; give every worker the same --store")

// checkStore returns an error unless this worker's store holds the run.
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

// unpack fetches the run's parcel and rebuilds the plan from it, unless that has been done. The caller holds run.mu.
func (run *workerRun) unpack(ctx context.Context) (err error) {
	if run.plan != nil {
		return nil
	}
	err = run.runDepot.unpack(ctx, "inputs", run.runRef.Inputs, &run.parcel)
	switch {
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
	run.parcel.Files = nil // the files are on disk now
	return err
}

// ready prepares this machine for the run's trials, unless that has been done. A failed preparation is tried again after a minute.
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
		run.lab, err = lab.OpenFor(run.plan, run.worker.jobs)
	}
	if err == nil {
		_, err = preflight.Run(ctx, run.plan, run.lab) // a worker has no user to show warnings to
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
	run.gate = lab.NewJudgeGate(run.lab)
	run.lab.Runner.Store = run
	run.idle = make(chan int, run.worker.jobs)
	for slot := range run.worker.jobs {
		run.idle <- slot
	}
	return nil
}

// checkCLIs checks that this machine's agent CLIs have the versions that the run wants. The
// versions are read again only when an executable has changed.
func (run *workerRun) checkCLIs(ctx context.Context) error {
	programs := "in use:" // never empty, so the first call always differs from run.programs
	for _, h := range run.plan.Project.InUse {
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

// spec rebuilds a trial's full specification from the few fields that travelled through Temporal.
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
		_ = run.home.Close() // the slot's next user wipes whatever is left
	}
}

// retryWrite retries a write through a short outage of the store. It is for results that have already been paid for.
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

// Owe implements trial.Store. It is never called, because a plan with a cleanup cannot be sent to a fleet.
func (*workerRun) Owe(spec.Debt) error { return errors.ErrUnsupported }

// Settled implements trial.Store.
func (*workerRun) Settled(int) error { return errors.ErrUnsupported }
