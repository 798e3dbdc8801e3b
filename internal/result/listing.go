package result

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/store"
)

// A Listing is the runs in a folder.
type Listing struct {
	Schema int    `json:"schema"`
	Dir    string `json:"dir"`
	// Runs has the newest first.
	Runs       []Listed     `json:"runs"`
	Unreadable []Unreadable `json:"unreadable"`
}

// Listed is the head of a run's Document.
type Listed struct {
	Run       string    `json:"run"`
	Dir       string    `json:"dir"`
	Created   time.Time `json:"created"`
	Command   string    `json:"command"`
	Label     string    `json:"label,omitempty"`
	Agents    []Agent   `json:"agents"`
	Trials    int       `json:"trials"`
	Planned   int       `json:"planned,omitempty"`
	Complete  bool      `json:"complete"`
	Rehearsed bool      `json:"rehearsed"`
	Regraded  string    `json:"regraded,omitempty"`
	Spend     *float64  `json:"spend_usd"`
}

// An Unreadable is a run that is damaged, or in a newer format.
type Unreadable struct {
	Run   string `json:"run"`
	Dir   string `json:"dir"`
	Error string `json:"error"`
}

// List reads the runs under root, which need not exist.
func List(root string) (*Listing, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l := &Listing{Schema: spec.Schema, Dir: root, Runs: []Listed{}, Unreadable: []Unreadable{}}
	runs := make([]Listed, len(entries))
	errs := make([]error, len(entries))
	var readers sync.WaitGroup
	for first, step := 0, runtime.GOMAXPROCS(0); first < step; first++ {
		readers.Go(func() {
			for i := first; i < len(entries); i += step {
				runs[i], errs[i] = listed(filepath.Join(root, entries[i].Name()))
			}
		})
	}
	readers.Wait()
	for i, e := range slices.Backward(entries) {
		dir := filepath.Join(root, e.Name())
		_, noPlan := os.Lstat(filepath.Join(dir, "plan.json"))
		switch {
		case errs[i] == nil:
			l.Runs = append(l.Runs, runs[i])
		case noPlan == nil || store.IsRun(dir) || errors.Is(noPlan, fs.ErrPermission):
			l.Unreadable = append(l.Unreadable, Unreadable{e.Name(), dir, errs[i].Error()})
		}
	}
	slices.SortStableFunc(l.Runs, func(a, b Listed) int { return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(b.Run, a.Run)) })
	return l, nil
}

func listed(dir string) (Listed, error) {
	run, err := store.Open(dir)
	if err != nil {
		return Listed{}, err
	}
	d, err := Build(run)
	if err != nil {
		return Listed{}, err
	}
	if d.Ablation != nil {
		d.Planned = 0
	}
	return Listed{
		d.Run,
		d.Dir,
		d.Created,
		d.Command,
		d.Label,
		d.Agents,
		d.Trials,
		d.Planned,
		d.Complete,
		d.Rehearsed,
		d.Regraded,
		d.Spend,
	}, nil
}
